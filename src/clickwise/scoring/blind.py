"""What can be scored without looking at the screen or the instruction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clickwise.steps import Action, Element, Point, Prediction, Step


def best_fixed_points(steps: Sequence[Step], tag: str) -> list[Step]:
    """Click one point for each value of the tag: the one in the most of its target boxes.

    The points are chosen with these very labels in view, so no fixed point scores higher.
    """
    groups = defaultdict(list)
    for step in steps:
        groups[step.tags[tag]].append(step)
    clicks = {name: Action("click", (_deepest_point(group),)) for name, group in groups.items()}
    return [replace(step, prediction=Prediction(action=clicks[step.tags[tag]])) for step in steps]


def copied_instructions(steps: Sequence[Step], tag: str) -> list[Step]:
    """The same clicks, each with one key element: at that point, described by the instruction."""

    def listing(step: Step) -> Step:
        assert step.predicted
        element = Element(step.predicted.points[0] * 2, step.instruction)
        return replace(step, prediction=Prediction(action=step.predicted, elements=(element,)))

    return [listing(step) for step in best_fixed_points(steps, tag)]


def _deepest_point(steps: list[Step]) -> Point:
    """The middle of the deepest overlap, which starts at one box's left edge and one's top edge."""
    clicks = [step for step in steps if step.action.type == "click"] or steps
    left, top, right, bottom = np.array([t.bounds for step in clicks for t in step.targets]).T
    across = (left <= left[:, None]) & (left[:, None] <= right)  # [candidate x, box]
    down = (top <= top[:, None]) & (top[:, None] <= bottom)  # [candidate y, box]
    depth = across.astype(float) @ down.T
    x, y = np.unravel_index(depth.argmax(), depth.shape)
    over = across[x] & down[y]
    return float(left[x] + right[over].min()) / 2, float(top[y] + bottom[over].min()) / 2
