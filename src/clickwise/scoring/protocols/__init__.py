"""Protocols: predicted steps in, named scores out. A step with no action counts as a miss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from clickwise.errors import choose
from clickwise.scoring.judge import POINT_RADIUS, is_right
from clickwise.scoring.metrics import Metric, Scores
from clickwise.scoring.protocols import androidcontrol
from clickwise.scoring.protocols.aitw import aitw
from clickwise.scoring.protocols.comprehension import comprehension
from clickwise.scoring.protocols.grounding import cuactspot, grounding
from clickwise.scoring.protocols.mind2web import mind2web
from clickwise.scoring.protocols.omniact import omniact
from clickwise.scoring.protocols.visualwebbench import visualwebbench
from clickwise.scoring.texts import Similarity, word_f1
from clickwise.steps import Step


@dataclass(frozen=True)
class Protocol:
    name: str
    rule: Callable[[Sequence[Step]], Scores]
    headline: str  # the metric that says whether a step was right
    needs_elements: bool = False  # whether it scores only steps that have key elements

    def __call__(self, steps: Sequence[Step]) -> Scores:
        parsed = Metric.count(step.predicted is not None for step in steps)
        return self.rule(steps) | {"parsed": parsed}

    def of_step(self, step: Step) -> Metric:
        return self.rule([step])[self.headline]

    def is_hit(self, step: Step) -> bool:
        """Where a step can be right in part, whether it is at least half right."""
        return self.of_step(step).value >= 0.5


def protocol_named(
    name: str, radius: float = POINT_RADIUS, similarity: Similarity = word_f1
) -> Protocol:
    """`radius` is the judge's reach around a label that is only a point."""
    rules: dict[str, tuple[Any, ...]] = {
        "action": (partial(_action, radius=radius), "accuracy"),
        "grounding": (partial(grounding, radius=radius), "accuracy"),
        "cuactspot": (cuactspot, "accuracy"),
        "mind2web": (mind2web, "step"),
        "androidcontrol": (androidcontrol.strict, "step"),
        "androidcontrol-os-atlas": (androidcontrol.os_atlas, "step"),
        "androidcontrol-gui-r1": (androidcontrol.gui_r1, "step"),
        "androidcontrol-ui-r1": (androidcontrol.ui_r1, "step"),
        "androidcontrol-infigui-r1": (androidcontrol.infigui_r1, "step"),
        "aitw": (aitw, "accuracy"),
        "omniact": (omniact, "action"),
        "visualwebbench": (visualwebbench, "score"),
        "ui-comprehension": (
            partial(comprehension, radius=radius, similarity=similarity),
            "overall",
            True,
        ),
    }
    return Protocol(name.lower(), *choose("protocol", name, rules))


def _action(steps: Sequence[Step], radius: float) -> Scores:
    return {"accuracy": Metric.count(is_right(step, step.predicted, radius) for step in steps)}
