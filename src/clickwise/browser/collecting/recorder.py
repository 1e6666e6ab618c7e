"""A Playwright script's actions, as episodes."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from playwright.sync_api import Error, Locator, Page, Request

from clickwise.browser.collecting.coverage import Coverage
from clickwise.browser.collecting.labelling import aimed_step
from clickwise.browser.collecting.screens import Screen, look
from clickwise.browser.collecting.targets import Target, targets
from clickwise.browser.collecting.wording import instruction
from clickwise.browser.controls import Control
from clickwise.browser.scripts import script
from clickwise.browser.secrets import PASSWORD, SECRET_NAME, Secrets
from clickwise.browser.tab import LONGEST_REQUEST, QUIET
from clickwise.steps import Action, Box, Point, Step
from clickwise.steps.geometry import likeness


@dataclass
class Recorder:
    """An episode ends when its browser context closes, or when the next one is begun."""

    folder: Path  # for the screenshots
    goal: str | None = None
    steps: list[Step] = field(default_factory=list)  # of the episodes that have ended
    screens: list[Screen] = field(default_factory=list)
    page: Page | None = None  # that was acted on last
    coverage: Coverage | None = None  # once its steps are written
    _loading: set[Request] = field(default_factory=set)
    _open: list[Step] = field(default_factory=list)
    secrets: Secrets = field(default_factory=Secrets, repr=False)

    def begin(self, goal: str | None = None) -> None:
        """With no goal, an episode's instruction is the list of its actions in words."""
        self.end()
        self.goal = goal

    def end(self) -> None:
        if self._open and self.page:
            with suppress(Error):
                end = time.monotonic() + LONGEST_REQUEST
                while self._loading and time.monotonic() < end:
                    self.page.wait_for_timeout(20)
                self.on_page(self.page, Action("done"))
        steps, self._open = self._open, []
        if steps and steps[-1].action.type == "done":
            goal = self.goal or ". ".join(each.instruction for each in steps[:-1])
            name, done = uuid.uuid4().hex[:12], [str(each.action) for each in steps]
            self.steps += (
                replace(
                    step, instruction=goal, history=tuple(done[:i]), episode=name, id=f"{name}-{i}"
                )
                for i, step in enumerate(steps)
            )

    def abandon(self) -> None:
        """An episode that went wrong teaches nothing."""
        self._open = []

    def finished(self) -> list[Step]:
        return [self.secrets.hidden_in(step) for step in self.steps]

    def on_page(self, page: Page, action: Action) -> None:
        """An action that is aimed at no element. Its points are in CSS pixels."""
        if screen := self._look(page):
            ratio = page.evaluate("devicePixelRatio")
            action = replace(action, points=tuple((x * ratio, y * ratio) for x, y in action.points))
            if action.type == "type":
                action = self._safe(action, page.locator("[type=password]:focus").count() > 0)
            text, tags = instruction(action, None, Random(0)), {"page": screen.page}
            self._open.append(Step(screen.screenshot, text, action, tags=tags))

    def on_element(
        self,
        locator: Locator,
        action: Action,
        timeout: float | None,
        offset: Point | None,
        forced: bool,
    ) -> None:
        """An action on an element, after any scroll that it needs. `offset` is from its corner."""
        page = locator.page
        locator.wait_for(timeout=timeout)
        height, top = page.evaluate("innerHeight"), _box(locator, 1)[1]
        if not 0 <= top < height - 10:
            self.on_page(page, Action("scroll", direction="up" if top < 0 else "down"))
        locator.scroll_into_view_if_needed(timeout=timeout)
        if action.type == "type":
            action = self._safe(action, locator.get_attribute("type") == "password")
        elif action.type != "select" and not forced:
            locator.hover(trial=True, timeout=timeout)  # waits until nothing covers it
        if not (screen := self._look(page)):
            return
        box = _box(locator, ratio := page.evaluate("devicePixelRatio"))
        if offset:
            x, y = (box[i] + offset[i] * ratio for i in (0, 1))
            box = (x - 4 * ratio, y - 4 * ratio, x + 4 * ratio, y + 4 * ratio)
        target = _unnamed(box) if offset else _target_at(screen, box)
        action = replace(action, points=(target.control.element.centre,))
        text = instruction(action, target.control if target.indices else None, Random(0))
        self._open.append(aimed_step(screen, text, action, target))

    @contextmanager
    def unrecorded_if_failing(self) -> Iterator[None]:
        """The script may well catch the error, and go on."""
        episode, count = self._open, len(self._open)
        try:
            yield
        except Error:
            kept = count if self._open is episode else 0  # the call may have begun another
            del self._open[kept:]
            raise

    def turn_to(self, page: Page) -> None:
        if self.page and self.page.context != page.context:
            self.end()
        if page != self.page:
            self._loading = loading = set()
            page.on("request", lambda request: loading.add(request))
            page.on("requestfinished", lambda request: loading.discard(request))
            page.on("requestfailed", lambda request: loading.discard(request))
        self.page = page

    def _look(self, page: Page) -> Screen | None:
        for _attempt in range(3):
            with suppress(Error):  # a navigation came between
                page.wait_for_load_state("domcontentloaded")
                page.evaluate(script("quiet"), QUIET)
                if screen := look(page, self.secrets, self.folder):
                    self.screens.append(screen)
                    return screen
        return None

    def _safe(self, action: Action, is_password: bool) -> Action:
        text = action.text or ""
        for name, value in os.environ.items():
            is_typed = value == text or (len(value) >= 8 and value in text)
            if is_typed and SECRET_NAME.search(name) and name.isidentifier():
                self.secrets.add(value, f"${{{name}}}")
        if not is_password or not text:
            return action
        if any(each.action.text == text for each in self._open):
            self.secrets.allow(text)
        self.secrets.add(text)
        return replace(
            action, text=self.secrets.hidden(text) if self.secrets.are_in(text) else PASSWORD
        )


def _box(locator: Locator, ratio: float) -> Box:
    if not (found := locator.bounding_box()):
        raise Error("the element is not drawn")
    x, y, width, height = found["x"], found["y"], found["width"], found["height"]
    return x * ratio, y * ratio, (x + width) * ratio, (y + height) * ratio


def _target_at(screen: Screen, box: Box) -> Target:
    """The named control that the element is or is in, or else only its box."""
    width, height = screen.screenshot.size
    box = (max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height))
    if box[0] >= box[2] or box[1] >= box[3]:
        raise Error("the element is outside the window")
    for target in targets(screen.controls)[0]:
        for own in target.control.boxes:
            inside = all(own[i] - 1 <= box[i] and box[i + 2] <= own[i + 2] + 1 for i in (0, 1))
            if inside or likeness(own, box) > 0.7:
                return target
    return _unnamed(box)


def _unnamed(box: Box) -> Target:
    return Target(Control("element", "", (box,)), ())
