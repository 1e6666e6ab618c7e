"""An action drawn on its screenshot."""

from PIL import Image, ImageDraw

from clickwise.steps import Action, Screenshot

_RED = "#e11d48"


def mark_action(screenshot: Screenshot, action: Action | None) -> Image.Image:
    image = screenshot.pixels()
    draw = ImageDraw.Draw(image)
    radius = max(8, max(image.size) // 70)
    points = action.points if action else ()
    if len(points) > 1:
        draw.line(points, _RED, width=radius // 4)
    for point in points:
        draw.circle(point, radius + 1, outline="white", width=radius // 4 + 2)
        draw.circle(point, radius, outline=_RED, width=radius // 4)
        draw.circle(point, radius // 4, fill=_RED)
    return image
