"""Multimodal-Mind2Web, by the rules of its own group's scorer for coordinates (UGround)."""

import string
from collections.abc import Sequence
from statistics import fmean

from clickwise.scoring.metrics import Metric, Scores, episodes
from clickwise.scoring.texts import set_f1
from clickwise.steps import Action, Step


def mind2web(steps: Sequence[Step]) -> Scores:
    """The headline figures are means within each task, and then over tasks."""
    tasks = [[_marks(step) for step in task] for task in episodes(steps)]
    marks = [mark for task in tasks for mark in task]
    return {
        name: Metric.mean((fmean(mark[index] for mark in task) for task in tasks), len(steps))
        for index, name in enumerate(("element", "op_f1", "step"))
    } | {
        "element_micro": Metric.count(mark[0] for mark in marks),
        "op_f1_micro": Metric.mean(mark[1] for mark in marks),
        "step_micro": Metric.count(mark[2] for mark in marks),
    }


def _marks(step: Step) -> tuple[bool, float, bool]:
    """With no positive box, the element is missed."""
    if (action := step.predicted) is None:
        return False, 0.0, False
    reached = [t for t in step.targets for point in action.points[:1] if t.contains(point)]
    element = bool(reached) and not step.unusable and not any(t.banned for t in reached)
    f1 = set_f1(_words(step.action), _words(action))
    return element, f1, element and f1 == 1


def _words(action: Action) -> set[str]:
    words = f"{action.type} {action.argument or ''}".lower().split()
    return {word for word in words if word not in string.punctuation}
