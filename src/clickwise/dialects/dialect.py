"""A dialect: a family's grammar, in a coordinate frame, with its prompts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from pydantic import ValidationError

from clickwise.dialects.frames import QWEN2_RESIZE, RESIZED, Frame, Resize, View, shrunk
from clickwise.dialects.grammars import native, uiloop
from clickwise.dialects.grammars.scanning import Parsed, after_reasoning, is_only_a_point, point_in
from clickwise.dialects.prompts import Purpose, built_in_template
from clickwise.errors import InputError, explain
from clickwise.steps import ACTION_FORMS, Action, Element, Point, Query, Size, Step, swipe

MAX_REPLY_CHARACTERS = 100_000
_REFUSAL = "(If it is not on the screen, give the point (-1, -1).)"
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # a lone surrogate, which no file can hold


@dataclass(frozen=True)
class Reply:
    """A model's text, read once for both evaluation and rewards."""

    text: str
    view: View
    action: Action | None  # read generously, in screenshot pixels
    error: str | None = None  # why the text is not strictly in the dialect's form
    then: tuple[Action, ...] = ()  # any later actions
    elements: tuple[Element, ...] | None = None  # the key ones, where the dialect lists them

    @property
    def well_formed(self) -> bool:
        return self.action is not None and self.error is None


class Grammar(Protocol):
    def write(self, actions: Sequence[Action], frame: Frame) -> str: ...

    def read(self, text: str, frame: Frame) -> Parsed:
        """No actions if the text has none of its syntax; a ValueError if it has, but broken."""


@dataclass(frozen=True)
class Dialect:
    grammar: Grammar
    frame: Frame
    prompts: tuple[str, str]  # its files in templates/: for acting, and for pointing alone
    resize: Resize | None = None  # None where the dialect belongs to no one family
    reply_tokens: int = 512  # room for the reasoning that the family writes
    bare_points: bool = False  # whether a point alone is a well-formed click
    arguments: bool = True  # whether a well-formed action has its text or direction
    y_first: bool = False

    @property
    def lists_elements(self) -> bool:
        return self.grammar is uiloop

    @property
    def pads_digits(self) -> bool:
        return self.grammar in (native, uiloop)

    def spell(self, value: float) -> str:
        """A coordinate as this dialect's replies have it."""
        return native.spell(value, self.frame) if self.pads_digits else self.frame.spell(value)

    def template(self, purpose: Purpose = "act") -> str:
        text = built_in_template(self.prompts[purpose != "act"])
        if purpose == "point or refuse" and "refuse()" not in text:
            text = text.replace("{instruction}", f"{{instruction}} {_REFUSAL}")
        digits = str(self.frame.digits + self.frame.decimals)
        return text.replace("{frame}", self.frame.description).replace("{digits}", digits)

    def assume_view(self, screen: Size, max_pixels: int | None) -> View:
        """The view of a model that is not at hand."""
        resize = self.resize or (QWEN2_RESIZE if self.frame is RESIZED else shrunk)
        return View(screen, resize(screen, max_pixels))

    def to_model(self, point: Point, view: View) -> Point:
        (width, height), (across, down) = view.screen, self.frame.extent(view)
        x, y = point[0] * across / width, point[1] * down / height
        return (y, x) if self.y_first else (x, y)

    def to_screen(self, point: Point, view: View) -> Point:
        (width, height), (across, down) = view.screen, self.frame.extent(view)
        x, y = point[::-1] if self.y_first else point
        return x * width / across, y * height / down

    def write(self, action: Action, view: View, then: Sequence[Action] = ()) -> str:
        """The reply that a perfect model would give."""
        actions = [_moved(each, self.to_model, view) for each in (action, *then)]
        return self.grammar.write(actions, self.frame)

    def read(self, text: str, view: View, script: bool = False) -> Reply:
        """What any text means. Only a `script` is well formed with several actions."""
        try:
            parsed = self._parse(text)
            action, *then = (self._on_screen(each, view) for each in parsed.actions)
            elements = _placed(parsed.elements, self.to_screen, view)
        except ValidationError as error:
            return Reply(text, view, None, explain(error, ()))
        except ValueError as error:
            return Reply(text, view, None, str(error))
        if len(action.points) not in ACTION_FORMS[action.type].points and action.takes_points:
            return Reply(text, view, None, action.fault)
        faults = [parsed.error]
        if self.arguments:
            faults += (each.without_stray_points().fault for each in (action, *then))
        if then and not script:
            faults.append("there is more than one action")
        return Reply(text, view, action, next(filter(None, faults), None), tuple(then), elements)

    def target(self, step: Step, view: View) -> str:
        """The right reply to a step."""
        if step.is_question:
            return step.action.text or ""
        answer = self.write(step.action, view, step.then if step.script else ())
        if not self.lists_elements:
            return answer
        if step.elements is None:
            raise InputError("this dialect lists key elements; add them with clickwise annotate")
        return (
            uiloop.listing(_placed(step.elements, self.to_model, view) or (), self.frame) + answer
        )

    def reply(self, query: Query, text: str, view: View) -> Reply:
        """What a text means as the reply to a query. A question's is plain text."""
        reply = self.read(text, view, query.script)
        if not query.is_question or (reply.well_formed and _is_answer(reply.action)):
            return reply
        answer = after_reasoning(text).strip()[:MAX_REPLY_CHARACTERS]
        if not answer or _HALF_CHARACTER.search(answer):
            return Reply(text, view, None, "there is no answer")
        return Reply(text, view, Action("answer", text=answer))

    def _parse(self, text: str) -> Parsed:
        if len(text) > MAX_REPLY_CHARACTERS:
            raise ValueError(f"over {MAX_REPLY_CHARACTERS:,} characters")
        if (parsed := self.grammar.read(text, self.frame)).actions:
            return parsed
        if not (point := point_in(after_reasoning(text))):
            raise ValueError("no action or point found")
        strict = self.bare_points and is_only_a_point(text)
        return Parsed([Action("click", (point,))], None if strict else "no action is named")

    def _on_screen(self, action: Action, view: View) -> Action:
        _require_whole(action.text)
        action = _moved(action, self.to_screen, view)
        is_swipe = action.type == "scroll" and len(action.points) == 2
        return swipe(*action.points) if is_swipe else action


def _moved(action: Action, move: Callable[[Point, View], Point], view: View) -> Action:
    points = tuple(move(point, view) for point in action.points)
    return Action(action.type, points, action.text, action.direction)


def _placed(
    elements: Sequence[Element] | None, move: Callable[[Point, View], Point], view: View
) -> tuple[Element, ...] | None:
    if elements is None:
        return None
    for each in elements:
        _require_whole(each.function, each.usage)
    return tuple(
        replace(each, box=(*move(each.box[:2], view), *move(each.box[2:], view)))
        for each in elements
    )


def _require_whole(*texts: str | None) -> None:
    if _HALF_CHARACTER.search("".join(filter(None, texts))):
        raise ValueError("the text holds half of a character")


def _is_answer(action: Action | None) -> bool:
    return action is not None and action.type == "answer"
