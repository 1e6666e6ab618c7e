"""One self-contained HTML page: scores, curves, and clicks drawn on screenshots."""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from clickwise.reporting.curves import HEIGHT, WIDTH, curves
from clickwise.reporting.pages import write_page
from clickwise.scoring import Protocol, Result, Scores, answered, breakdown, protocol_named
from clickwise.steps import Step

_GALLERY = 48


def write_report(
    path: Path,
    title: str,
    stages: Mapping[str, Sequence[Step]],
    logs: Mapping[str, Sequence[dict[str, Any]]] | None = None,
    protocol: Protocol | None = None,
    result: Result | None = None,
    asides: Mapping[str, Mapping[str, Scores]] | None = None,
) -> None:
    """`stages` holds the same steps, in the same order, as predicted at each stage.

    The page also gives the notes and the method of `result`, and under each heading of
    `asides`, a table of accuracies.
    """
    measure = protocol or protocol_named("action")
    stages = {name: answered(steps) for name, steps in stages.items()}
    rows = [row for row in zip(*stages.values(), strict=True) if row[0].screenshot.source]
    shown = random.Random(0).sample(rows, min(len(rows), _GALLERY))
    write_page(
        path,
        "report.html",
        title=title,
        scores={name: measure(steps) for name, steps in stages.items()},
        parts={name: breakdown(steps, measure) for name, steps in stages.items()},
        curves={name: list(curves(log)) for name, log in (logs or {}).items()},
        plot=(WIDTH, HEIGHT),
        gallery=[dict(zip(stages, row, strict=True)) for row in shown],
        total=len(rows),
        protocol=measure,
        result=result,
        asides=asides or {},
        verdict=partial(_verdict, measure),
    )


def _verdict(protocol: Protocol, step: Step) -> str:
    metric = protocol([step])[protocol.headline]
    if not metric.total:
        return "not scored"
    return "hit" if metric.value > 0.999 else "miss" if not metric.value else f"{metric.value:.0%}"
