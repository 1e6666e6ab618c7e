"""Prompt templates. docs/dialects.md describes their slots."""

import re
from collections.abc import Callable
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from clickwise.errors import InputError
from clickwise.steps import Query, Size

Purpose = Literal["act", "point", "point or refuse"]

_FOLDER = Path(__file__).parent / "templates"
_SLOT = re.compile(r"\{(instruction|history|numbered_history|goal|width|height)\}")
_SCRIPT = "Give every action that the task needs, in order.\n"


class Layout(NamedTuple):
    """A template's parts, with their slots still open."""

    system: str | None
    before: str  # the image
    after: str

    @classmethod
    def of(cls, template: str, query: Query | None = None) -> "Layout":
        if query and query.is_question:  # a prompt for actions would only mislead
            return cls(None, "", "{instruction}")
        *system, user = template.split("{user}", 1)
        before, _, after = user.rpartition("{image}")
        return cls(system[0] if system else None, before, after)

    def messages(self, image: object, fill: Callable[[str], str] = str) -> list[dict[str, Any]]:
        """In the form of chat templates and endpoints, which differ only in the image's part."""
        system, before, after = (
            [{"type": "text", "text": fill(text)}] if text else [] for text in self
        )
        user = {"role": "user", "content": [*before, image, *after]}
        return [{"role": "system", "content": system}, user] if system else [user]


def render_prompt(text: str, query: Query, extent: Size = (1000, 1000)) -> str:
    """Fill the slots. Any other braces are text. `extent` is the screen in the model's frame."""
    choices = zip(ascii_uppercase, query.choices, strict=False)
    numbered = (f"Step {number}: {done}" for number, done in enumerate(query.history, 1))
    values = {
        "instruction": "\n".join([query.instruction, *(f"{key}. {each}" for key, each in choices)]),
        "history": (f"Goal: {query.goal}\n" if query.goal else "")
        + (f"Done so far: {'; '.join(query.history)}\n" if query.history else "")
        + (_SCRIPT if query.script else ""),
        "numbered_history": "\n".join(numbered) or "None",
        "goal": query.goal or query.instruction,
        "width": str(extent[0]),
        "height": str(extent[1]),
    }
    return _SLOT.sub(lambda slot: values[slot[1]], text)


def check_template(template: str) -> str:
    if "{instruction}" not in template:
        raise InputError("the model would never see the instruction; add {instruction}")
    system, _, user = template.rpartition("{user}")
    if "{user}" in system or "{image}" in system or user.count("{image}") > 1:
        raise InputError("write {user} and {image} at most once each, and in that order")
    return template


def read_template(path: Path) -> str:
    """The file's text, less the line break that editors end it with."""
    try:
        return check_template(path.expanduser().read_text(encoding="utf-8-sig").removesuffix("\n"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a prompt template file") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def built_in_template(name: str) -> str:
    return read_template(_FOLDER / f"{name}.txt")
