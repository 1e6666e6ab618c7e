"""Which elements a gold action touches, and which lie within another."""

from collections.abc import Sequence

from clickwise.steps import Box, Element, Point, Step
from clickwise.steps.geometry import area, likeness, shared_area


def gold_points(step: Step) -> list[Point]:
    """Every point of a script, since its one reply is explained by its one list."""
    actions = (step.action, *step.then) if step.script else (step.action,)
    return [point for action in actions if action.type != "scroll" for point in action.points]


def touched(step: Step, point: Point, elements: Sequence[Element]) -> Element | None:
    """Of the elements under a point, the one most like its target, or else the smallest."""
    targets = [each.bounds for each in step.targets if not each.banned and each.contains(point)]

    def fit(element: Element) -> tuple[float, float]:
        return max((likeness(element.box, box) for box in targets), default=0), -area(element.box)

    return max((each for each in elements if each.contains(point)), key=fit, default=None)


def within(inner: Box, outer: Box) -> bool:
    """Nearly all of it, since a detected box is a little loose."""
    return shared_area(inner, outer) >= 0.7 * area(inner) > 0


def text_within(box: Box, elements: Sequence[Element]) -> str | None:
    texts = (each.name for each in elements if each.name and within(each.box, box))
    return " ".join(dict.fromkeys(texts)) or None
