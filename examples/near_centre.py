"""A reward of your own: a hit, plus a bonus for the middle of the target."""

import math

from clickwise.scoring import is_right


def near_centre(step, reply, bonus: float = 0.5):
    if not reply.well_formed or not is_right(step, reply.action):
        return {"hit": 0, "centre": 0}
    distances = map(math.dist, reply.action.points, step.action.points)
    return {"hit": 1, "centre": bonus * math.exp(-sum(distances) / 10)}
