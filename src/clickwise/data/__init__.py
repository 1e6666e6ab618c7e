"""Steps in and out: readers, the native store, splits and checks."""

from clickwise.data.checks import Findings, examine, require_pixels
from clickwise.data.rows import action_to_json
from clickwise.data.sources import Source
from clickwise.data.splits import by_screenshot, digest, overlap, split
from clickwise.data.store import write_steps

__all__ = [
    "Findings",
    "Source",
    "action_to_json",
    "by_screenshot",
    "digest",
    "examine",
    "overlap",
    "require_pixels",
    "split",
    "write_steps",
]
