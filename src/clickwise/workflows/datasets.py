"""check and convert."""

from collections.abc import Iterator
from pathlib import Path

from clickwise.data import Findings, Source, examine, write_steps
from clickwise.errors import InputError
from clickwise.steps import Step


def check(data: str | Path) -> Findings:
    """Count a dataset's steps and list its faults, decoding every image."""
    return examine(Source.named(data).records())


def convert(data: str | Path, out: str | Path) -> int:
    """Write any dataset as a new .jsonl or .parquet file. Returns the number of steps."""
    source, path = Source.named(data), Path(out)
    if path.exists():
        raise InputError(f"{path} exists; remove it, or name another file")
    written = 0

    def steps() -> Iterator[Step]:
        nonlocal written
        for step in source.steps():
            with step.blamed():
                if step.screenshot.source:
                    step.screenshot.digest  # noqa: B018  # a missing image fails here, by row
            written += 1
            yield step

    write_steps(steps(), path)
    return written
