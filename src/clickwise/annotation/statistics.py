"""What an annotated dataset holds, and how well its detector did."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from clickwise.annotation.pipeline import Label
from clickwise.annotation.touch import gold_points, touched
from clickwise.scoring import Metric
from clickwise.steps import Element, Size

OUTCOMES = ("labelled", "kept", "skipped", "rejected", "failed")

_GRID = 200


@dataclass(frozen=True)
class Statistics:
    steps: int
    labelled: int  # by this pipeline
    kept: int  # with the labels that they came with
    skipped: int
    rejected: int
    failed: int
    reasons: dict[str, int]  # for those three
    # Over the steps that have key elements. A screen counts once for each of its steps.
    elements: int
    key_elements: int
    key_share: float
    # Over the screens that were looked at.
    screenshots: int
    elements_per_screen: float
    points_detected: Metric  # gold points inside a detected element, containers aside
    screen_covered: float  # what a random point would score there

    @classmethod
    def of(cls, labels: Sequence[Label]) -> "Statistics":
        outcomes = Counter(each.outcome for each in labels)
        reasons = Counter(f"{each.outcome}: {each.reason}" for each in labels if each.reason)
        keyed = [each.step for each in labels if each.step.elements is not None]
        key = sum(len(step.elements or ()) for step in keyed)
        known = sum(max(len(step.candidates or ()), len(step.elements or ())) for step in keyed)
        seen = [(each.step, each.detected) for each in labels if each.detected is not None]
        screens = {
            s.screenshot.digest if s.screenshot.source else found: (found, s.screenshot.size)
            for s, found in seen
        }.values()
        return cls(
            steps=len(labels),
            **{name: outcomes[name] for name in OUTCOMES},
            reasons=dict(reasons.most_common()),
            elements=known,
            key_elements=key,
            key_share=key / max(known, 1),
            screenshots=len(screens),
            elements_per_screen=fmean([len(found) for found, _ in screens] or [0]),
            points_detected=Metric.count(
                touched(step, point, found) is not None
                for step, found in seen
                for point in gold_points(step)
            ),
            screen_covered=fmean([_covered(*screen) for screen in screens] or [0]),
        )

    def lines(self) -> list[str]:
        counts = (f"{getattr(self, name):,} {name}" for name in OUTCOMES if getattr(self, name))
        lines = [f"{self.steps:,} steps: {', '.join(counts)}"]
        if self.elements:
            lines.append(
                f"{self.elements:,} elements, of which {self.key_elements:,} are key "
                f"({self.key_share:.1%})"
            )
        if self.screenshots:
            lines.append(
                f"{self.elements_per_screen:.1f} elements on each of {self.screenshots:,} screens, "
                f"covering {self.screen_covered:.0%} of it"
            )
        if (points := self.points_detected).total:
            lines.append(
                f"{points.hits:,} of {points.total:,} gold points are in a detected element "
                f"({points.value:.1%})"
            )
        return lines + [f"{count:,} {reason}" for reason, count in self.reasons.items()]


def _covered(elements: Sequence[Element], screen: Size) -> float:
    covered = np.zeros((_GRID, _GRID), dtype=bool)
    for each in elements:
        edges = zip(each.box, screen * 2, strict=True)
        left, top, right, bottom = (round(edge * _GRID / side) for edge, side in edges)
        covered[top:bottom, left:right] = True
    return float(covered.mean())
