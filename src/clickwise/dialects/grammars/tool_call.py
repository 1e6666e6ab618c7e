"""Qwen's tool calls: <tool_call>{"name": "computer_use", "arguments": {...}}</tool_call>."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from clickwise.dialects.frames import Frame
from clickwise.dialects.grammars.scanning import (
    RECORD,
    STRING,
    Parsed,
    after_reasoning,
    points_in,
    records,
    text_in,
    unescaped,
)
from clickwise.steps import OPPOSITE, Action, chord, keys_of, named_action

_CALL = (
    rf'<tool_call>\s*+\{{\s*+"name":\s*+"\w++",\s*+"arguments":\s*+{RECORD}\s*+\}}\s*+</tool_call>'
)
# Qwen3-VL is prompted to say what it does before the call.
_STRICT = re.compile(rf"(?:(?:Thought|Action):[^<]*+)?(?:{_CALL}\s*+)++", re.S)
_NAMES = {
    "click": "left_click",
    "hover": "mouse_move",
    "drag": "left_click_drag",
    "open_app": "open",
}
_POINT_KEYS = (
    "coordinate",
    "start_coordinate",
    "point_2d",
    "bbox_2d",
    "coordinate2",
    "end_coordinate",
)
_SCROLLS = {
    "up": ("scroll", 5),
    "down": ("scroll", -5),
    "right": ("hscroll", 5),
    "left": ("hscroll", -5),
}


def write(actions: Sequence[Action], frame: Frame) -> str:
    return "\n".join(_call(action, frame) for action in actions)


def read(text: str, frame: Frame) -> Parsed:
    answer = after_reasoning(text).strip()
    strict = _STRICT.fullmatch(answer) and answer.count('"action"') >= answer.count("</tool_call>")
    error = None if strict else "it is not a <tool_call> with a name and an action"
    return Parsed.of(actions_in(answer[max(0, answer.find("<tool_call>")) :]), error)


def _call(action: Action, frame: Frame) -> str:
    call = {"name": "computer_use", "arguments": _arguments(action, frame)}
    return f"<tool_call>\n{json.dumps(call, ensure_ascii=False)}\n</tool_call>"


def _arguments(action: Action, frame: Frame) -> dict[str, Any]:
    named: dict[str, Any] = {"action": _NAMES.get(action.type, action.type)}
    for key, point in zip(("coordinate", "coordinate2"), action.points, strict=False):
        named[key] = [json.loads(frame.spell(value)) for value in point]
    if action.direction:
        named["action"], named["pixels"] = _SCROLLS[action.direction]
    elif action.type == "key":
        named["keys"] = keys_of(action.text or "")
    elif action.text is not None:
        named["text"] = action.text
    if action.type in ("back", "home"):
        named |= {"action": "system_button", "button": action.type.title()}
    elif action.type in ("done", "refuse"):
        named |= {
            "action": "terminate",
            "status": "success" if action.type == "done" else "failure",
        }
    return named


def actions_in(text: str) -> Iterator[Action]:
    return (_action(each) for each in records(text) if each.keys() & {"action", *_POINT_KEYS})


def _action(record: dict[str, Any]) -> Action:
    name, points = str(record.get("action", "click")).lower(), points_in(record, *_POINT_KEYS)
    argument = text_in(record, "text", "button", "direction")
    if name == "terminate":
        name = "refuse" if str(record.get("status")).startswith("fail") else "done"
    elif name == "swipe":  # by two points, or by the finger's direction
        name, argument = "scroll", OPPOSITE.get(str(argument).lower())
    elif name in ("scroll", "hscroll") and "pixels" in record:
        way = name, 5 if float(record["pixels"]) > 0 else -5
        name, argument = "scroll", next(key for key in _SCROLLS if _SCROLLS[key] == way)
    elif "keys" in record:
        listed = re.findall(STRING, str(record["keys"]))
        argument = chord([unescaped(key[1:-1]) for key in listed] or str(record["keys"]))
    return named_action(name, points, argument)
