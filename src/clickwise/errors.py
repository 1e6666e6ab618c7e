"""The error that bad input raises, and the wording that such errors share."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

from pydantic import ValidationError

T = TypeVar("T")


class InputError(ValueError):
    """Something that the user can fix. The message names the place, the cause and the fix."""


def choose(kind: str, name: str, registry: Mapping[str, T]) -> T:
    """Look a name up, whatever its letter case."""
    if name.lower() not in registry:
        raise InputError(f"unknown {kind} {name!r}; {suggest(name, registry)}")
    return registry[name.lower()]


def suggest(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    if close := get_close_matches(name.lower(), names, n=1):
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(names)}" if names else "there are none to choose from"


def explain(error: ValidationError, keys: Iterable[str]) -> str:
    """Pydantic's findings as one line. `keys` are the top-level keys that would be accepted."""
    findings = []
    for finding in error.errors()[:3]:
        key = ".".join(map(str, finding["loc"]))
        if finding["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            hint = suggest(key, keys) if len(finding["loc"]) == 1 else "remove it"
            findings.append(f"unknown key {key!r}; {hint}")
        elif finding["type"] == "missing":
            findings.append(f"{key!r} is missing; add it")
        else:
            cause = finding["msg"].removeprefix("Value error, ")
            findings.append(f"{key}: {cause}" if key else cause)
    return "; ".join(findings)
