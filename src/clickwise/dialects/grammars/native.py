"""Our own: optional reasoning in <think> tags, then one call such as click(420,075).

Coordinates have a fixed width, so the first digit is always the coarse position.
"""

import json
import re
from collections.abc import Iterable, Sequence

from clickwise.dialects.frames import Frame
from clickwise.dialects.grammars.scanning import NUMBER, Parsed
from clickwise.steps import ACTION_FORMS, Action

STRING = r'"(?:[^"\\]|\\.)*+"'
_CALL = re.compile(
    rf"\b(?P<type>{'|'.join(ACTION_FORMS)})\s*+\(\s*+"
    rf"(?P<numbers>{NUMBER}(?:\s*+,\s*+{NUMBER})*+)?"
    rf"(?:(?(numbers)\s*+,\s*+)(?P<string>{STRING}))?\s*+\)",
    re.IGNORECASE | re.ASCII | re.DOTALL,
)


def write(actions: Sequence[Action], frame: Frame) -> str:
    return "\n".join(_call(action, frame) for action in actions)


def read(text: str, frame: Frame) -> Parsed:
    answer = text.strip()
    opened = answer.startswith("<think>")
    if opened or ("</think>" in answer and _CALL.sub("", answer).strip()):
        answer = answer.partition("</think>")[2].strip()  # calls in reasoning do not count
    if not (calls := list(_CALL.finditer(answer))):
        raise ValueError("no action found; expected one such as click(x,y)")
    error = None
    numbers = (each for call in calls for each in re.findall(NUMBER, call["numbers"] or ""))
    if not is_spelt(numbers, frame):
        error = f"coordinates must have {frame.digits + frame.decimals} digits"
    if "\n".join(call[0] for call in calls) != (answer if opened else text.strip()):
        error = "there is text around the action"
    return Parsed.of(map(_action, calls), error)


def coordinates(text: str) -> list[tuple[int, int]]:
    """The character span of each coordinate, x then y, in a reply that we wrote."""
    return [each.span() for each in re.finditer(f"([0-9]+)|{STRING}", text) if each[1]]


def _call(action: Action, frame: Frame) -> str:
    arguments = [spell(value, frame) for point in action.points for value in point]
    if action.argument is not None:
        arguments.append(json.dumps(action.argument, ensure_ascii=False))
    return f"{action.type}({','.join(arguments)})"


def is_spelt(numbers: Iterable[str], frame: Frame) -> bool:
    return all(number == spell(float(number), frame) for number in numbers)


def spell(value: float, frame: Frame) -> str:
    return frame.spell(min(max(0, value), 10**frame.digits - 1)).zfill(frame.digits)


def _action(call: re.Match[str]) -> Action:
    numbers = [float(number) for number in re.findall(NUMBER, call["numbers"] or "")]
    if len(numbers) % 2:
        raise ValueError("a point needs both x and y")
    kind, points = call["type"].lower(), tuple(zip(numbers[::2], numbers[1::2], strict=True))
    argument = json.loads(call["string"], strict=False) if call["string"] else None
    if ACTION_FORMS[kind].argument == "direction":
        action = Action(kind, points, direction=argument)
    else:
        action = Action(kind, points, text=argument)
    if action.fault:
        raise ValueError(action.fault)
    return action
