"""Key elements by rule, from the gold action and the elements' own names."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from clickwise.annotation.selectors import Screen, Selection, Unlabelled
from clickwise.annotation.touch import gold_points, touched
from clickwise.steps import Element, Step

NAME = "offline"

_QUOTED = re.compile(r'"([^"]{1,200})"|“([^”]{1,200})”')
_LABEL_REACH = 2  # how far a label may be from its element, in heights of that label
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
    chosen: dict[Element, Element] = {}

    def choose(element: Element, usage: str, label: str | None = None) -> None:
        function = _function(replace(element, label=element.label or label))
        chosen.setdefault(element, replace(element, function=function, usage=usage, selector=NAME))

    for point in gold_points(step):
        if target := touched(step, point, elements):
            label = _label_of(target, elements)
            action = next(each for each in (step.action, *step.then) if point in each.points)
            choose(target, _USAGES.get(action.type, "click it"), _text(label) if label else None)
            if label:
                choose(label, "read it")
    for element in _quoted(step, elements, {_folded(_text(each)) for each in chosen}):
        choose(element, "use it later")
    return tuple(chosen.values())


def _function(element: Element) -> str:
    names = dict.fromkeys(filter(None, (_text(element), element.label)))
    return " ".join([*names, element.role or ("" if names else "element")]).strip()


def _label_of(target: Element, elements: Sequence[Element]) -> Element | None:
    """The element that shows its label or, if it has no text at all, the text nearest to it."""
    texts = [each for each in elements if each != target and _text(each)]
    if target.label:
        texts = [each for each in texts if _folded(_text(each)) == _folded(target.label)]
    elif _text(target):
        return None
    else:
        texts = [
            each
            for each in texts
            if each.role in ("text", "label")
            and _gap(each, target) <= _LABEL_REACH * (each.box[3] - each.box[1])
        ]
    return min(texts, key=lambda each: _gap(each, target), default=None)


def _quoted(step: Step, elements: Sequence[Element], known: set[str]) -> Iterator[Element]:
    """A name that several elements have, or that is only the text to enter, picks none."""
    names = {_folded(quote[1] or quote[2]): None for quote in _QUOTED.finditer(step.instruction)}
    for name in names:
        bearers = [each for each in elements if _folded(_text(each)) == name]
        if len(bearers) == 1 and name not in {"", _folded(step.action.argument), *known}:
            yield bearers[0]


def _gap(first: Element, second: Element) -> float:
    (a, b, c, d), (e, f, g, h) = first.box, second.box
    return math.hypot(max(e - c, a - g, 0), max(f - d, b - h, 0))


def _text(element: Element) -> str | None:
    return element.name or element.function


def _folded(text: str | None) -> str:
    return " ".join((text or "").casefold().split())
