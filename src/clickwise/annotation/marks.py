"""A screenshot with a numbered box on each element, for a selector to look at."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from clickwise.steps import Box, Screenshot

_COLOURS = ("#dc2626", "#1d4ed8", "#15803d", "#9333ea", "#c2410c", "#0f766e")


@dataclass(frozen=True)
class Marked(Screenshot):
    """Drawn only when its pixels are needed, so a request that is not sent costs nothing."""

    boxes: tuple[Box, ...] = ()  # numbered from 1
    plain: str = ""  # the digest of the screenshot without them

    @classmethod
    def on(cls, screenshot: Screenshot, boxes: tuple[Box, ...]) -> "Marked":
        return cls(screenshot.size, screenshot.source, boxes, screenshot.digest)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.plain} {self.boxes}".encode()).hexdigest()[:32]

    def pixels(self) -> Image.Image:
        image = super().pixels()
        draw, size = ImageDraw.Draw(image), max(12, min(self.size) // 64)
        font = ImageFont.load_default(size)
        colours = [_COLOURS[number % len(_COLOURS)] for number in range(len(self.boxes))]
        for box, colour in zip(self.boxes, colours, strict=True):
            draw.rectangle(box, outline=colour, width=max(1, size // 10))
        taken = np.array(self.boxes)
        for number, (box, colour) in enumerate(zip(self.boxes, colours, strict=True), 1):
            tag = self._freest_place(box, font.getlength(str(number)) + 4, size + 1, taken)
            taken = np.vstack([taken, *[tag] * 4])  # covering a number is worse than an element
            draw.rectangle(tag, fill=colour)
            draw.text((tag[0] + 2, tag[1] - 1), str(number), "white", font)
        return image

    def _freest_place(self, box: Box, width: float, height: float, taken: np.ndarray) -> Box:
        """Above, before, below or after the box, wherever a tag hides least."""
        left, top, right, bottom = box
        corners = ((left, top - height), (left - width, top), (left, bottom), (right, top))
        places = [
            (x, y, x + width, y + height)
            for wanted_x, wanted_y in corners
            for x in [max(0, min(wanted_x, self.size[0] - width))]
            for y in [max(0, min(wanted_y, self.size[1] - height))]
        ]
        tags = np.array(places)[:, None]  # [place, 1, edge], against [taken, edge]
        sides = np.minimum(tags[..., 2:], taken[:, 2:]) - np.maximum(tags[..., :2], taken[:, :2])
        return places[sides.clip(0).prod(axis=2).sum(axis=1).argmin()]
