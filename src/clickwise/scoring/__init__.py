"""Whether an action is right, and the protocols that turn verdicts into scores."""

from clickwise.scoring.blind import best_fixed_points
from clickwise.scoring.judge import POINT_RADIUS, is_right, matches_but_for_points, right_actions
from clickwise.scoring.metrics import Metric, Scores, breakdown
from clickwise.scoring.protocols import PROTOCOLS

__all__ = [
    "POINT_RADIUS",
    "PROTOCOLS",
    "Metric",
    "Scores",
    "best_fixed_points",
    "breakdown",
    "is_right",
    "matches_but_for_points",
    "right_actions",
]
