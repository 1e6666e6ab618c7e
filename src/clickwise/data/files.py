"""Files that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clickwise.errors import InputError


def cache_folder() -> Path:
    """For what can be made again."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CLICKWISE_CACHE") or home / "clickwise")


@contextmanager
def locked(folder: Path, doing: str) -> Iterator[None]:
    """The folder, for this process alone."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is {doing} in {folder}; let it finish") from None
    try:
        for pattern in (".*.[0-9]*.draft", "*/.*.[0-9]*.draft"):  # of a process that was killed
            for draft in list(folder.glob(pattern)):
                _remove(draft)
        yield
    finally:
        lock.release()


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, which takes the name `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    old = draft.with_suffix(".old.draft")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            path.replace(old)  # so that it is never seen half deleted
        draft.replace(path)
    finally:
        if old.exists() and not path.exists():
            old.replace(path)
        _remove(draft)
        _remove(old)


def write_json(path: Path, record: dict[str, Any]) -> None:
    with staged(path) as draft:
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
