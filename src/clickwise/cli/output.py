"""Results as JSON or as text. What came from a file or a model is never markup."""

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

if TYPE_CHECKING:
    from clickwise.dialects import Reply
    from clickwise.scoring import Scores
    from clickwise.workflows.replies import Result


def printable(text: str) -> str:
    """With control characters spelt out, so that they cannot steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def reserve_stdout(as_json: bool) -> bool:
    """Whatever a library or a user's reward prints must not land in the JSON."""
    if as_json:
        sys.stdout = sys.stderr
    return as_json


def print_json(value: Any) -> None:
    print(json.dumps(to_jsonable_python(value)), file=sys.__stdout__)


def print_accuracies(rows: Mapping[str, "Scores"]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    headers = ("accuracy", "95% interval", "hits", "parsed")
    table = Table("", *(Column(header, justify="right") for header in headers), box=None)
    for name, scores in rows.items():
        accuracy = scores["accuracy"]
        table.add_row(
            Text(printable(name)),
            f"{accuracy.value:.1%}",
            "{:.1%} to {:.1%}".format(*accuracy.interval),
            f"{accuracy.hits}/{accuracy.total}",
            f"{scores['parsed'].value:.0%}",
        )
    Console().print(table)


def print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        print_json({key: value for key, value in vars(result).items() if value is not None})
        return
    parts = {
        f"{tag}: {value}": scores
        for tag, values in result.breakdown.items()
        for value, scores in values.items()
    }
    print_accuracies({"all": result.metrics} | parts)
    for name, mean in (result.rewards or {}).items():
        print(f"reward {printable(name)}: {mean:.4f}")


def print_reply(reply: "Reply", as_json: bool) -> None:
    from clickwise.data import action_to_json

    action = action_to_json(reply.action)
    if as_json:
        error, fault = (None, reply.error) if action else (reply.error, None)
        print_json({"action": action, "error": error, "format_error": fault, "reply": reply.text})
    elif action:
        print(printable(json.dumps(action, ensure_ascii=False)))
        if reply.error:
            print(f"not well formed: {printable(reply.error)}")
    else:
        print(printable(f"{reply.text[:200]!r}: {reply.error}"))
