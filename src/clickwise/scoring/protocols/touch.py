"""What the protocols for phones share."""

import math

from clickwise.steps import Action, Size, Step, swipe

REACH = 0.14  # of the screen, from Android in the Wild
PRESSES = ("click", "long_press", "double_click", "right_click", "hover")


def gesture(step: Step) -> Action | None:
    """The prediction, with a finger's drag as the scroll that it makes."""
    action = step.predicted
    if action and action.type == "drag" and len(action.points) == 2 and step.action.type != "drag":
        return swipe(*action.points)
    return action


def apart(step: Step, action: Action, size: Size | None = None) -> float:
    """From the gold point, with each axis divided by its own side of the screen, or of `size`."""
    if not action.points or not step.action.points:
        return math.inf
    (x, y), (gold_x, gold_y) = action.points[0], step.action.points[0]
    width, height = size or step.screenshot.size
    # Rounded, so that a point exactly on a limit is not moved off it by the arithmetic.
    return round(math.hypot((x - gold_x) / width, (y - gold_y) / height), 12)
