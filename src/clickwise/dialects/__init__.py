"""How a model family is spoken to: step to prompt, action to reply, reply to action."""

from clickwise.dialects.dialect import MAX_REPLY_CHARACTERS, Dialect, Reply
from clickwise.dialects.frames import ResizedPixels, Thousandths, View
from clickwise.dialects.native import Native
from clickwise.dialects.prompts import check_template, render_prompt

DIALECTS: dict[str, Dialect] = {
    "native": Native(Thousandths()),
    "native-pixels": Native(ResizedPixels()),
}

__all__ = [
    "DIALECTS",
    "MAX_REPLY_CHARACTERS",
    "Dialect",
    "Reply",
    "View",
    "check_template",
    "render_prompt",
]
