"""What one training step reports."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float | None]  # a line of metrics.jsonl
    samples: list[dict[str, Any]] = field(default_factory=list)  # lines of samples.jsonl
