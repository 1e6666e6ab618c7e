"""Points and regions."""

from collections.abc import Callable, Iterator
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.dataclasses import dataclass

CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def _ordered(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if box[0] > box[2] or box[1] > box[3]:
        raise ValueError(f"{list(box)} has its corners reversed; write [left, top, right, bottom]")
    return box


Point = tuple[float, float]
Size = tuple[int, int]  # width, height
Box = Annotated[tuple[float, float, float, float], AfterValidator(_ordered)]

# From four numbers and the screenshot's size to corners in pixels.
BOX_LAYOUTS: dict[str, Callable[..., tuple[float, float, float, float]]] = {
    "xyxy": lambda x1, y1, x2, y2, size: (x1, y1, x2, y2),
    "xywh": lambda x, y, width, height, size: (x, y, x + width, y + height),
    "fractions": lambda x1, y1, x2, y2, size: (
        x1 * size[0],
        y1 * size[1],
        x2 * size[0],
        y2 * size[1],
    ),
}


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def shared_area(first: Box, second: Box) -> float:
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    return max(0, width) * max(0, height)


def likeness(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared and shared / (area(first) + area(second) - shared)


@dataclass(frozen=True, config=CHECKED)
class Region:
    """A box or a polygon. With `rank` n it is for an action's nth point; `banned`, for none."""

    box: Box | None = None
    polygon: Annotated[tuple[Point, ...], Field(min_length=3)] | None = None
    rank: Annotated[int, Field(ge=1)] | None = None
    banned: bool = False

    def __post_init__(self) -> None:
        if (self.box is None) == (self.polygon is None):
            raise ValueError("give a target either a 'box' or a 'polygon'")

    @property
    def corners(self) -> tuple[Point, ...]:
        if self.box is None:
            return self.polygon or ()
        left, top, right, bottom = self.box
        return (left, top), (right, top), (right, bottom), (left, bottom)

    @property
    def bounds(self) -> Box:
        xs, ys = zip(*self.corners, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def centre(self) -> Point:
        """The middle of the bounds or, if a polygon bends around that, a point level with it."""
        left, top, right, bottom = self.bounds
        x, y = (left + right) / 2, (top + bottom) / 2
        if self.contains((x, y)):
            return x, y
        crossings = sorted(self._crossings(y))
        spans = zip(crossings[::2], crossings[1::2], strict=True)
        return sum(max(spans, key=lambda span: span[1] - span[0], default=(x, x))) / 2, y

    def shows_on(self, screen: Size) -> bool:
        """Whether any part of its bounds is on the screen."""
        left, top, right, bottom = self.bounds
        return left <= screen[0] and top <= screen[1] and right >= 0 and bottom >= 0

    def scaled(self, factor: float) -> "Region":
        """Its bounds, grown or shrunk about their centre."""
        left, top, right, bottom = self.bounds
        across, down = (factor - 1) * (right - left) / 2, (factor - 1) * (bottom - top) / 2
        return Region((left - across, top - down, right + across, bottom + down))

    def contains(self, point: Point) -> bool:
        """Whether the point is inside or on the edge."""
        x, y = point
        if self.box is not None:
            return self.box[0] <= x <= self.box[2] and self.box[1] <= y <= self.box[3]
        for (x1, y1), (x2, y2) in self._edges():
            in_line = abs((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) < 1e-9
            if in_line and min(x1, x2) <= x <= max(x1, x2) and min(y1, y2) <= y <= max(y1, y2):
                return True
        return sum(crossing > x for crossing in self._crossings(y)) % 2 == 1

    def _edges(self) -> Iterator[tuple[Point, Point]]:
        corners = self.corners
        return zip(corners, corners[1:] + corners[:1], strict=True)

    def _crossings(self, y: float) -> Iterator[float]:
        """The x of each place where the outline crosses a horizontal line."""
        for (x1, y1), (x2, y2) in self._edges():
            if (y1 > y) != (y2 > y):
                yield x1 + (y - y1) * (x2 - x1) / (y2 - y1)
