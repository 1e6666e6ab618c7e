"""Giving each step a model's prediction."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from clickwise.dialects import Reply
from clickwise.models.settings import Settings
from clickwise.steps import Prediction, Query, Step

log = logging.getLogger(__name__)

_CHUNK = 128


class Predictor(Protocol):
    @property
    def settings(self) -> Settings: ...

    def predict(self, queries: Sequence[Query]) -> list[Reply]: ...


def predict_steps(policy: Predictor, steps: Sequence[Step]) -> list[Step]:
    """The steps in their own order. Those on one screenshot are answered together."""
    order = sorted(range(len(steps)), key=lambda index: steps[index].screenshot.digest)
    predicted = list(steps)
    reported = time.monotonic()
    for start in range(0, len(order), _CHUNK):
        if time.monotonic() - reported > 15:
            log.info("predicted %d/%d", start, len(steps))
            reported = time.monotonic()
        chunk = order[start : start + _CHUNK]
        for index, reply in zip(chunk, policy.predict([steps[i] for i in chunk]), strict=True):
            prediction = Prediction(
                reply.text, reply.action, dialect=policy.settings.dialect, seen=reply.view.seen
            )
            predicted[index] = replace(steps[index], prediction=prediction)
    return predicted
