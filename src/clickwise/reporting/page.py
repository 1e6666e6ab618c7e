"""One self-contained HTML page: scores, curves, and clicks drawn on screenshots."""

import base64
import io
import random
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from clickwise.data.files import staged
from clickwise.reporting.curves import HEIGHT, WIDTH, curves
from clickwise.scoring import Protocol, Result, Scores, answered, breakdown, protocol_named
from clickwise.steps import Screenshot, Step

_GALLERY = 48
_LONGEST_SIDE = 900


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
    pages = Environment(
        loader=PackageLoader("clickwise.reporting", "."), autoescape=True, undefined=StrictUndefined
    )
    html = pages.get_template("report.html").render(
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
        data_uri=_data_uri,
    )
    with staged(path) as draft:
        draft.write_text(html, encoding="utf-8")


def _verdict(protocol: Protocol, step: Step) -> str:
    metric = protocol([step])[protocol.headline]
    if not metric.total:
        return "not scored"
    return "hit" if metric.value > 0.999 else "miss" if not metric.value else f"{metric.value:.0%}"


def _data_uri(screenshot: Screenshot) -> str:
    image = screenshot.pixels()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(encoded := io.BytesIO(), "WEBP", quality=80, method=2)
    return "data:image/webp;base64," + base64.b64encode(encoded.getvalue()).decode()
