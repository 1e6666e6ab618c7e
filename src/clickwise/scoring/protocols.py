"""Protocols: predicted steps in, named scores out. A step with no action counts as a miss."""

from collections.abc import Callable, Sequence

from clickwise.scoring.judge import POINT_RADIUS, is_right
from clickwise.scoring.metrics import Metric, Scores
from clickwise.steps import Step


def action(steps: Sequence[Step], radius: float = POINT_RADIUS) -> Scores:
    return {
        "accuracy": Metric.count(is_right(step, step.predicted, radius) for step in steps),
        "parsed": Metric.count(step.predicted is not None for step in steps),
    }


PROTOCOLS: dict[str, Callable[..., Scores]] = {"action": action}
