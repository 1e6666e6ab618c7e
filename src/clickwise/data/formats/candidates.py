"""What the readers that list a screen's elements on request share."""

from collections.abc import Iterable

from clickwise.errors import choose
from clickwise.steps import Box, Element, Size
from clickwise.steps.geometry import shared_area

MAX_NAME = 200  # characters


def asked_for(option: str) -> bool:
    return choose("candidates option", option, {"no": False, "yes": True})


def shows(box: Box, screen: Size) -> bool:
    """Whether some of its area is on the screen. An empty or reversed box has none."""
    return shared_area(box, (0, 0, *screen)) > 0


def as_name(*texts: str | None) -> str | None:
    """The first that is not blank, on one line and fit to be stored."""
    lines = (" ".join((text or "").split()) for text in texts)
    line = next(filter(None, lines), "")[:MAX_NAME].rstrip()
    return line.encode(errors="replace").decode() or None  # JSON can hold half of a character


def in_reading_order(elements: Iterable[Element]) -> tuple[Element, ...]:
    """Each once, and in an order that does not tell which is the target."""

    def place(each: Element) -> tuple[object, ...]:
        left, top, right, bottom = each.box
        return top, left, bottom, right, each.role or "", each.name or "", each.label or ""

    return tuple(sorted(set(elements), key=place))
