"""parse and score: from raw replies to actions and scores, with no model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clickwise.data import Source
from clickwise.dialects import DIALECTS, Reply, View
from clickwise.errors import InputError, choose
from clickwise.rewards import load_reward, mean_parts
from clickwise.scoring import POINT_RADIUS, PROTOCOLS, Scores, breakdown
from clickwise.steps import Prediction, Size, Step


@dataclass(frozen=True)
class Result:
    protocol: str
    metrics: Scores
    breakdown: dict[str, dict[str, Scores]]  # by tag, then by the tag's value
    rewards: dict[str, float] | None = None  # the mean of each part, and "total"

    @classmethod
    def of(
        cls, steps: Sequence[Step], protocol: str = "action", radius: float = POINT_RADIUS
    ) -> "Result":
        measure = partial(choose("protocol", protocol, PROTOCOLS), radius=radius)
        return cls(protocol.lower(), measure(steps), breakdown(steps, measure))


def parse(
    reply: str, *, size: Size, dialect: str = "native", max_pixels: int | None = None
) -> Reply:
    """What a raw reply means on a screenshot of this width and height."""
    if min(size) < 1 or (max_pixels is not None and max_pixels < 1):
        raise InputError("a size and max_pixels are counts of pixels; make them positive")
    spoken = choose("dialect", dialect, DIALECTS)
    return spoken.read(reply, spoken.frame.assume_view(size, max_pixels))


def score(
    file: str | Path,
    *,
    protocol: str = "action",
    dialect: str | None = None,
    max_pixels: int | None = None,
    reward: str | None = None,
    radius: float = POINT_RADIUS,
) -> Result:
    """Score stored predictions.

    A row's `prediction` stands, unless `dialect` or `max_pixels` has its `reply` read again.
    """
    if not 0 <= radius <= 1:
        raise InputError("radius is a share of the screenshot's diagonal; keep it within 0 to 1")
    choose("protocol", protocol, PROTOCOLS)
    pay = load_reward(reward) if reward else None
    steps, earnings = [], []
    for step in Source.named(file).steps():
        with step.blamed():
            reply = _reply(step, dialect, max_pixels)
        if pay:
            earnings.append(pay(step, reply))
        unseen = replace(step.screenshot, source=None)  # so that memory holds no images
        steps.append(replace(step, screenshot=unseen, prediction=Prediction(action=reply.action)))
    return replace(
        Result.of(steps, protocol, radius), rewards=mean_parts(earnings) if pay else None
    )


def _reply(step: Step, dialect: str | None, max_pixels: int | None) -> Reply:
    if (stored := step.prediction) is None:
        raise InputError("there is nothing to score; add 'reply' or 'prediction'")
    size = step.screenshot.size
    if stored.reply is None:
        return Reply("", View(size, size), stored.action)
    spoken = choose("dialect", dialect or stored.dialect or "native", DIALECTS)
    if stored.seen and not max_pixels:
        read = spoken.read(stored.reply, View(size, stored.seen))
    else:
        read = spoken.read(stored.reply, spoken.frame.assume_view(size, max_pixels))
    stands = stored.parsed and not dialect and not max_pixels
    return replace(read, action=stored.action) if stands else read
