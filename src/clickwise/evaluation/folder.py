"""An evaluation's folder, which belongs to one model, dataset and set of options."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clickwise.data.files import locked, write_json
from clickwise.errors import InputError

JOURNAL = "replies.jsonl"


@contextmanager
def claimed(out: Path, request: dict[str, Any], what: str = "evaluation") -> Iterator[None]:
    """For this process alone. A folder that has no reply yet may go to another request."""
    before = request_in(out)
    held = {path.name for path in out.glob("[!.]*") if path.name != JOURNAL or path.stat().st_size}
    if before != request and (out.is_file() or held - ({"request.json"} if before else set())):
        raise InputError(
            f"{out} holds something other than this {what}{_changes(before, request)}; "
            "choose another --out"
        )
    with locked(out, "evaluating"):
        write_json(out / "request.json", {"version": 1, "request": request})
        yield


def request_in(out: Path) -> dict[str, Any] | None:
    for name in ("request.json", "result.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return dict(json.loads((out / name).read_bytes())["request"])
    return None


def _changes(before: dict[str, Any] | None, now: dict[str, Any]) -> str:
    changed = [key for key in now if before and before.get(key) != now[key]]
    return f" (not the same {' or '.join(changed)})" if changed else ""
