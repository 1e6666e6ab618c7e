"""Scores with their uncertainty."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from clickwise.steps import Step

_Z = 1.959964  # two-sided 95%
_MOST_PARTS = 50


@dataclass(frozen=True)
class Metric:
    value: float
    total: int
    hits: int
    interval: tuple[float, float]

    @classmethod
    def count(cls, verdicts: Iterable[bool]) -> "Metric":
        """The share of hits, with its 95% Wilson interval."""
        listed = list(verdicts)
        hits, total = sum(listed), len(listed)
        if not total:
            return cls(0.0, 0, 0, (0.0, 1.0))
        centre = (hits + _Z**2 / 2) / (total + _Z**2)
        half = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
        return cls(hits / total, total, hits, (max(0.0, centre - half), min(1.0, centre + half)))


Scores = dict[str, Metric]


def breakdown(
    steps: Iterable[Step], protocol: Callable[[list[Step]], Scores]
) -> dict[str, dict[str, Scores]]:
    """The scores by action type and by each tag, where that divides the steps usefully."""
    parts: dict[str, dict[str, list[Step]]] = defaultdict(lambda: defaultdict(list))
    for step in steps:
        for tag, value in ({"action": step.action.type} | step.tags).items():
            parts[tag][value].append(step)
    return {
        tag: {value: protocol(values[value]) for value in sorted(values)}
        for tag, values in parts.items()
        if 1 < len(values) <= _MOST_PARTS
    }
