"""A page for looking through a dataset's key elements."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from clickwise.annotation.pipeline import Label
from clickwise.reporting.pages import write_page

_MOST_STEPS = 200


def write_labels(path: Path, title: str, labels: Sequence[Label], summary: Sequence[str]) -> None:
    """Of many steps, each outcome gets its turn in the sample, so that rare ones are seen."""
    by_outcome = defaultdict(list)
    for index in random.Random(0).sample(range(len(labels)), len(labels)):
        by_outcome[labels[index].outcome].append(index)
    turns = (index for index in chain(*zip_longest(*by_outcome.values())) if index is not None)
    shown = [labels[index] for index in sorted(islice(turns, _MOST_STEPS))]
    pictured = (each.step.screenshot for each in shown if each.step.screenshot.source)
    write_page(
        path,
        "labels.html",
        title=title,
        summary=summary,
        total=len(labels),
        shown=shown,
        outcomes=sorted(by_outcome, key=lambda name: -len(by_outcome[name])),
        screenshots={each.digest: each for each in pictured},
    )
