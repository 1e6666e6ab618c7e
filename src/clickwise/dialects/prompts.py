"""Prompt templates."""

import re

from clickwise.errors import InputError
from clickwise.steps import Query

_SLOT = re.compile(r"\{(history|instruction)\}")


def render_prompt(template: str, query: Query) -> str:
    """Fill the two slots. Any other braces are text."""
    history = f"Done so far: {'; '.join(query.history)}\n" if query.history else ""
    values = {"history": history, "instruction": query.instruction}
    return _SLOT.sub(lambda slot: values[slot[1]], template)


def check_template(template: str) -> str:
    if "{instruction}" not in template:
        raise InputError("the model would never see the instruction; add {instruction}")
    return template
