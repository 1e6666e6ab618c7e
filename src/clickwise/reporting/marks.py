"""An action, and the key elements that explain it, drawn on their screenshot."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from clickwise.steps import Action, Element, Region, Screenshot

_RED, _BLUE = "#e11d48", "#2563eb"


def mark_action(
    screenshot: Screenshot, action: Action | None, elements: Sequence[Element] = ()
) -> Image.Image:
    """Elements are numbered from 1, as the command line lists them."""
    image = screenshot.pixels()
    draw = ImageDraw.Draw(image)
    radius = max(8, max(image.size) // 70)
    for number, element in enumerate(elements, 1):
        if not Region(element.box).shows_on(image.size):
            continue
        (x, y), reach = element.centre, 1.6 * radius
        draw.rectangle((x - reach, y - reach, x + reach, y + reach), None, _BLUE, radius // 4)
        font = ImageFont.load_default(2 * radius)
        place = x + reach + radius / 2, y
        draw.text(place, str(number), _BLUE, font, "lm", stroke_width=2, stroke_fill="white")
    points = action.points if action else ()
    if len(points) > 1:
        draw.line(points, _RED, width=radius // 4)
    for point in points:
        draw.circle(point, radius + 1, outline="white", width=radius // 4 + 2)
        draw.circle(point, radius, outline=_RED, width=radius // 4)
        draw.circle(point, radius // 4, fill=_RED)
    return image
