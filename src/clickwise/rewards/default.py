"""Hit plus distance."""

from typing import Annotated

from annotated_types import Gt

from clickwise.dialects import Reply
from clickwise.rewards.lpo import location
from clickwise.scoring import POINT_RADIUS, is_right
from clickwise.steps import Step


def default(
    step: Step, reply: Reply, *, radius: Annotated[float, Gt(0)] = POINT_RADIUS
) -> dict[str, float]:
    """A hit earns at least 1 and a miss at most 0.5, more the nearer it is."""
    if reply.action is None or not reply.well_formed:
        return {"format": 0, "hit": 0, "distance": 0, "total": 0}
    hit = float(is_right(step, reply.action, radius))
    distance = location(step, reply.action, d_max=1000)
    return {"format": 1, "hit": hit, "distance": distance, "total": hit + distance / 2}
