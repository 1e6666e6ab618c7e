"""UILoop's order (arXiv 2604.06995), in our words: a line for each key element, then the action.

element(423,037,"product search field","type the query")
type(423,037,"kettles")
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from clickwise.dialects.frames import Frame
from clickwise.dialects.grammars import native
from clickwise.dialects.grammars.scanning import NUMBER, Parsed, after_think
from clickwise.steps import Action, Element

_ELEMENT = re.compile(
    rf"\belement\(\s*+({NUMBER})\s*+,\s*+({NUMBER})\s*+,\s*+({native.STRING})\s*+"
    rf"(?:,\s*+({native.STRING})\s*+)?\)|{native.STRING}?",  # a text may itself spell an element
    re.S,
)


def write(actions: Sequence[Action], frame: Frame) -> str:
    return native.write(actions, frame)


def listing(elements: Sequence[Element], frame: Frame) -> str:
    """What goes before the action."""
    return "".join(f"{_line(each, frame)}\n" for each in elements)


def read(text: str, frame: Frame) -> Parsed:
    """An element is read as a box of no size, at its point."""
    answer = after_think(text).strip()
    lines = [line for line in _ELEMENT.finditer(answer) if line[1]]
    elements = [
        Element((float(x), float(y)) * 2, *map(_unquoted, filter(None, texts)))
        for x, y, *texts in (line.groups() for line in lines)
    ]
    parsed = native.read(_ELEMENT.sub(lambda line: "" if line[1] else line[0], answer), frame)
    in_order = answer.startswith("".join(f"{line[0]}\n" for line in lines))
    spelt = all(line[4] and native.is_spelt(line.group(1, 2), frame) for line in lines)
    error = None if in_order and spelt else 'it does not start with element(x,y,"function","usage")'
    return replace(parsed, error=parsed.error or error, elements=elements)


def _unquoted(text: str) -> str:
    """A stray backslash, as in a Windows path, must not cost the reply its action."""
    try:
        return json.loads(text, strict=False)
    except ValueError:
        return text[1:-1]


def _line(element: Element, frame: Frame) -> str:
    point = [native.spell(value, frame) for value in element.centre]
    texts = [json.dumps(t or "", ensure_ascii=False) for t in (element.function, element.usage)]
    return f"element({','.join(point + texts)})"
