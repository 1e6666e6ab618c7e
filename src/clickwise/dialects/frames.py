"""The coordinate frames that models answer in."""

import math
from dataclasses import dataclass
from typing import Protocol

from clickwise.steps import Size


@dataclass(frozen=True)
class View:
    """How a model saw a screenshot."""

    screen: Size
    seen: Size  # after the model's own resize
    window: tuple[float, float] = (28, 28)  # what one visual token covers, in screenshot pixels


class Frame(Protocol):
    digits: int
    description: str

    def extent(self, view: View) -> Size:
        """What the screenshot's width and height are in this frame."""

    def assume_view(self, screen: Size, max_pixels: int | None) -> View:
        """The view of a model that is not at hand."""


class Thousandths:
    digits = 3
    description = "thousandths of the width and height"

    def extent(self, view: View) -> Size:
        return 1000, 1000

    def assume_view(self, screen: Size, max_pixels: int | None) -> View:
        return View(screen, screen)


class ResizedPixels:
    """Pixels of the image after Qwen2.5-VL's resize, the frame that it was pretrained in."""

    digits = 4
    description = "pixels"

    def extent(self, view: View) -> Size:
        return view.seen

    def assume_view(self, screen: Size, max_pixels: int | None) -> View:
        return View(screen, smart_resize(screen, 28, 3136, max_pixels or 12_845_056))


def smart_resize(size: Size, unit: int, min_pixels: int, max_pixels: int) -> Size:
    """The Qwen-VL rule: sides are multiples of `unit`, and the area is within the limits."""
    width, height = (round(side / unit) * unit for side in size)
    if width * height > max_pixels:
        shrink = math.sqrt(math.prod(size) / max_pixels)
        width, height = (max(1, math.floor(side / shrink / unit)) * unit for side in size)
    elif width * height < min_pixels:
        grow = math.sqrt(min_pixels / math.prod(size))
        width, height = (math.ceil(side * grow / unit) * unit for side in size)
    return width, height
