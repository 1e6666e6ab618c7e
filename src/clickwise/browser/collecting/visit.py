"""One page or open menu, seen in every viewport and at several scroll positions."""

import mimetypes
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from clickwise.browser.addresses import (
    is_deliberate,
    looks_destructive,
    matches,
    origin,
    page_of,
    path_of,
)
from clickwise.browser.chromium import Chromium, PageError
from clickwise.browser.collecting.screens import Screen, look
from clickwise.browser.controls import Survey, only_main_matters, surveys
from clickwise.browser.guard import Guard, ReadOnly
from clickwise.browser.scripts import script
from clickwise.browser.secrets import Secrets
from clickwise.browser.tab import Profile, Tab, open_tab
from clickwise.browser.viewport import SCROLL_SHARE

DESTRUCTIVE = "they may sign out or change something"

_MOST_POSITIONS = 5
_FILES = ("image", "audio", "video", "font", "pdf", "zip", "csv", "json", "vnd.", "x-tar")

Mark = tuple[str, str]  # a control's role and name


class Route(NamedTuple):
    url: str
    clicks: tuple[Mark, ...] = ()  # that lead on from there


@dataclass
class Visit:
    """An address on the route's own origin is only a path, since a folder's port changes."""

    name: str  # its route, as it may be written down
    screens: list[Screen] = field(default_factory=list)
    links: dict[str, Mark] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why each other link is not followed
    clickable: list[tuple[str, Mark]] = field(default_factory=list)  # an "opener" or a "route"
    blocked: Counter[str] = field(default_factory=Counter)
    is_page: bool = False  # and not only another state of the page that it started from
    failure: str | None = None
    has_tokens: bool = False  # in its links, so that it may not be written down


@dataclass(frozen=True)
class Visitor:
    rule: ReadOnly
    profiles: tuple[Profile, ...]
    folder: Path  # for the screenshots

    def visit(self, route: Route, chromium: Chromium) -> Visit:
        visit, guard, secrets = Visit(""), Guard(self.rule), Secrets()
        try:
            for profile in self.profiles:
                with open_tab(chromium, profile, guard, secrets) as tab:
                    self._explore(tab, route, secrets, visit)
                if visit.screens and not any(map(_has_news, visit.screens)):
                    break  # the click did nothing
        except PageError as error:
            visit.failure = secrets.hidden(str(error))
        for request, count in guard.blocked.items():
            visit.blocked[secrets.hidden(request)] += count
        steps = [path_of(route.url), *(name for _, name in route.clicks)]
        visit.name = secrets.redacted(" > ".join(steps))
        visit.has_tokens = not all(map(secrets.is_public, visit.links))
        return visit

    def _explore(self, tab: Tab, route: Route, secrets: Secrets, visit: Visit) -> None:
        tab.go(route.url)
        before: Screen | None = None
        for mark in route.clicks:
            if not (before := self._click(tab, mark, secrets)):
                return  # this viewport has no such control
        if tab.status >= 400:
            raise PageError(f"HTTP {tab.status}")
        if not self.rule.includes(tab.page.url):
            raise PageError("it leads to another origin")
        if tab.barrier() == "verification":
            raise PageError("it asks for human verification")
        is_page = not before or before.page != tab.address()
        visit.is_page |= is_page
        for _position in _scrolled(tab) if is_page else [None]:
            with tab.watched():
                if screen := look(tab.page, secrets, self.folder):
                    visit.screens.append(screen if is_page else _beside(screen, before))
                for survey in surveys(tab.page):
                    with only_main_matters(survey.frame):
                        self._note_ways(survey, route, secrets, visit)

    def _click(self, tab: Tab, mark: Mark, secrets: Secrets) -> Screen | None:
        """The screen as it was before, if the control was there to be clicked."""
        with tab.watched():
            found = (
                survey.handle.evaluate_handle(
                    "(survey, i) => survey.elements[i]", index
                ).as_element()
                for survey in surveys(tab.page)
                for index, control in enumerate(survey.controls)
                if (control.role, control.called) == mark
                and survey.handle.evaluate(script("ways"))["kinds"][index]
            )
            if not (element := next(found, None)):
                return None
        with suppress(PageError), tab.watched():
            element.scroll_into_view_if_needed(timeout=2000)
            before = look(tab.page, secrets, self.folder)
            element.click(timeout=2000, no_wait_after=True)
            tab.settle()
            return before
        return None

    def _note_ways(self, survey: Survey, route: Route, secrets: Secrets, visit: Visit) -> None:
        ways = survey.handle.evaluate(script("ways"))
        for link in (each for each in ways["links"] if origin(each["url"])):
            url = page_of(link["url"])
            if url == page_of(survey.frame.url):
                continue  # a script gives it its meaning, if it has one
            address = path_of(url) if origin(url) == origin(route.url) else url
            if reason := self._objection(url, link):
                visit.skipped[secrets.redacted(address)] = reason
            else:
                visit.links.setdefault(address, ("link", secrets.hidden(link["name"])))
        if not self.rule.includes(survey.frame.evaluate("origin")):
            return
        for control, kind in zip(survey.controls, ways["kinds"], strict=True):
            if kind in ("opener", "route") and (name := control.called):
                way = (kind, (control.role, name))
                is_safe = not (looks_destructive(name) or secrets.are_in(name))
                if is_safe and way not in visit.clickable:
                    visit.clickable.append(way)

    def _objection(self, url: str, link: dict[str, Any]) -> str | None:
        if not self.rule.includes(url):
            return "they leave the starting origin"
        if matches(url, self.rule.skipped):
            return "they match --skip"
        if link["sends"]:  # so a plain link to the same address is another request
            return "they are not for a GET"
        is_risky = link["acts"] or any(map(looks_destructive, (link["words"], path_of(url))))
        if is_risky and not matches(url, filter(is_deliberate, self.rule.allowed)):
            return DESTRUCTIVE
        kind = mimetypes.guess_type(urlsplit(url).path)[0] or ""
        return "they are files" if any(each in kind for each in _FILES) else None


def _scrolled(tab: Tab) -> Iterator[int]:
    """Down the page, as the scroll action would go."""
    for position in range(_MOST_POSITIONS):
        with tab.watched():
            ways = tab.page.evaluate(script("scroll"), position * SCROLL_SHARE)
        if position:
            tab.settle()
        yield position
        if "down" not in ways:
            return


def _has_news(screen: Screen) -> bool:
    return len(screen.known) < len(screen.controls)


def _beside(screen: Screen, before: Screen | None) -> Screen:
    old = {(each.called, each.boxes) for each in before.controls} if before else set()
    same = (i for i, each in enumerate(screen.controls) if (each.called, each.boxes) in old)
    return replace(screen, known=frozenset(same))
