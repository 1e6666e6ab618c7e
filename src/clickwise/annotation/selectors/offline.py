"""Key elements by rule, from the gold action and the elements' own names."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from clickwise.annotation.selectors import Screen, Selection, Unlabelled
from clickwise.annotation.touch import gold_actions, gold_points, touched
from clickwise.steps import Element, Step

NAME = "offline"

_QUOTED = re.compile(r'"([^"]{1,200})"|“([^”]{1,200})”')
_REACH = 1.5  # how far from an element a text is still beside it, in heights of that text
_VAGUE_ROLES = (None, "text", "control")  # which add nothing to a name
_USAGES = {
    "double_click": "double-click it",
    "right_click": "right-click it",
    "long_press": "press and hold it",
    "hover": "point at it",
    "drag": "drag from or to it",
    "type": "type into it",
    "select": "choose from it",
}


class Offline:
    def select(self, screens: Mapping[int, Screen]) -> dict[int, Selection]:
        return {index: _selection(*screen) for index, screen in screens.items()}

    def requests(self, screens: Mapping[int, Screen], undetected: int) -> tuple[int, int]:
        return 0, 0


def _selection(step: Step, elements: Sequence[Element]) -> Selection:
    if step.action.type in ("type", "select") and not gold_points(step):
        return Unlabelled("skipped", "the action has no point, so no rule can tell its field")
    return key_elements(step, elements)


def key_elements(step: Step, elements: Sequence[Element]) -> tuple[Element, ...]:
    """What the action touches, its label, and any other element that the instruction quotes."""
    usages: dict[Element, str] = {}
    for point in gold_points(step):
        if target := touched(step, point, elements):
            action = next(each for each in gold_actions(step) if point in each.points)
            usages.setdefault(target, _USAGES.get(action.type, "click it"))
            shown = (each for each in elements if each != target and _is(_text(each), target.label))
            if label := _nearest(target, shown):
                usages.setdefault(label, "read it")
    for element in _quoted(step, elements, {_folded(_text(each)) for each in usages}):
        usages.setdefault(element, "use it later")
    return tuple(
        replace(each, function=_function(each, elements), usage=usage, selector=NAME)
        for each, usage in usages.items()
    )


def _function(element: Element, elements: Sequence[Element]) -> str:
    """Its names and its role or, where it has no name, the text that it is beside."""
    if names := list(dict.fromkeys(filter(None, (_text(element), element.label)))):
        return " ".join(names + [element.role or ""] * (element.role not in _VAGUE_ROLES))
    near = (
        each
        for each in elements
        if each.role == "text"
        and _text(each)
        and _gap(each, element) <= _REACH * (each.box[3] - each.box[1])
    )
    beside = _nearest(element, near)
    return (element.role or "element") + (f" beside {_text(beside)}" if beside else "")


def _nearest(element: Element, others: Iterable[Element]) -> Element | None:
    return min(others, key=lambda each: _gap(each, element), default=None)


def _is(text: str | None, wanted: str | None) -> bool:
    return bool(wanted) and _folded(text) == _folded(wanted)


def _quoted(step: Step, elements: Sequence[Element], known: set[str]) -> Iterator[Element]:
    """A name that several elements have, or that is only the text to enter, picks none."""
    names = {_folded(quote[1] or quote[2]): None for quote in _QUOTED.finditer(step.instruction)}
    for name in names:
        bearers = [each for each in elements if _is(_text(each), name)]
        if len(bearers) == 1 and name not in {_folded(step.action.argument), *known}:
            yield bearers[0]


def _gap(first: Element, second: Element) -> float:
    (a, b, c, d), (e, f, g, h) = first.box, second.box
    return math.hypot(max(e - c, a - g, 0), max(f - d, b - h, 0))


def _text(element: Element) -> str | None:
    return element.name or element.function


def _folded(text: str | None) -> str:
    return " ".join((text or "").casefold().split())
