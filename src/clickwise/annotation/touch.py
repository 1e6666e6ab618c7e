"""Which elements a gold action touches, and which lie within another."""

from collections.abc import Sequence

from clickwise.steps import Box, Element, Point, Step
from clickwise.steps.geometry import area, likeness, shared_area

_LOOSEST = 10  # times its target's area


def gold_points(step: Step) -> list[Point]:
    """Every point of a script, since its one reply is explained by its one list."""
    actions = (step.action, *step.then) if step.script else (step.action,)
    return [point for action in actions if action.type != "scroll" for point in action.points]


def targets_at(step: Step, point: Point) -> list[Box]:
    return [each.bounds for each in step.targets if not each.banned and each.contains(point)]


def touched(step: Step, point: Point, elements: Sequence[Element]) -> Element | None:
    """Of the elements under a point, the one most like its target, or else the smallest.

    One that is far larger than the target, or else is much of the screen, only holds it.
    """
    targets = targets_at(step, point)
    width, height = step.screenshot.size
    largest = _LOOSEST * max(map(area, targets), default=0) or width * height / 2

    def fit(element: Element) -> tuple[float, float]:
        return max((likeness(element.box, box) for box in targets), default=0), -area(element.box)

    under = (each for each in elements if each.contains(point) and area(each.box) <= largest)
    return max(under, key=fit, default=None)


def within(inner: Box, outer: Box) -> bool:
    """Nearly all of it, since a detected box is a little loose."""
    return shared_area(inner, outer) >= 0.7 * area(inner) > 0


def text_within(box: Box, elements: Sequence[Element]) -> str | None:
    texts = (each.name for each in elements if each.name and within(each.box, box))
    return " ".join(dict.fromkeys(texts)) or None
