"""What can be scored without looking at the screen or the instruction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clickwise.steps import Action, Point, Prediction, Step


def best_fixed_points(steps: Sequence[Step], tag: str) -> list[Step]:
    """Click one point for each value of the tag: the one in the most of its target boxes.

    The points are chosen with these very labels in view, so no fixed point scores higher.
    """
    groups = defaultdict(list)
    for step in steps:
        groups[step.tags[tag]].append(step)
    clicks = {name: Action("click", (_deepest_point(group),)) for name, group in groups.items()}
    return [replace(step, prediction=Prediction(action=clicks[step.tags[tag]])) for step in steps]


def _deepest_point(steps: list[Step]) -> Point:
    """Where boxes overlap most, the overlap starts at one's left edge and one's top edge."""
    left, top, right, bottom = np.array([t.bounds for step in steps for t in step.targets]).T
    across = (left <= left[:, None]) & (left[:, None] <= right)  # [candidate x, box]
    down = (top <= top[:, None]) & (top[:, None] <= bottom)  # [candidate y, box]
    depth = across.astype(float) @ down.T
    x, y = np.unravel_index(depth.argmax(), depth.shape)
    return float(left[x]), float(top[y])
