"""A training log as lines to draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

WIDTH, HEIGHT = 240, 90
_MOST_POINTS = 60
_TITLES = {
    "val_accuracy": "validation accuracy",
    "reward": "reward",
    "flat_groups": "share of flat groups",
    "kl": "KL",
    "loss": "loss",
}


@dataclass(frozen=True)
class Curve:
    title: str
    points: list[tuple[float, float]]  # within WIDTH x HEIGHT, y downwards
    low: float
    high: float
    last_step: int


def curves(log: Sequence[dict[str, Any]]) -> Iterator[Curve]:
    if log and "val_before" in log[0]:
        log = [{"step": 0, "val_accuracy": log[0]["val_before"]}, *log]
    names = list(dict.fromkeys(name for row in log for name in row))
    titles = _TITLES | {n: n.replace("/", ": ") for n in names if n.startswith("reward/")}
    if "reward" in names:
        del titles["loss"]  # GRPO's is near 0 however much is being learnt
    for name, title in titles.items():
        series = np.array([(row["step"], row[name]) for row in log if row.get(name) is not None])
        if len(series) < 2:
            continue
        runs = np.array_split(series, min(len(series), _MOST_POINTS))
        steps, values = np.array([run.mean(axis=0) for run in runs]).T
        low, high, last = values.min(), values.max(), log[-1]["step"]
        heights = (values - low) / (high - low) if high > low else np.full_like(values, 0.5)
        xs, ys = (steps / last * WIDTH).round(1), ((1 - heights) * HEIGHT).round(1)
        yield Curve(title, list(zip(xs.tolist(), ys.tolist(), strict=True)), low, high, last)
