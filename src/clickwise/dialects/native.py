"""Our own dialect: optional reasoning in <think> tags, then one call such as click(420,075).

Coordinates have a fixed width, so the first digit is always the coarse position.
"""

import json
import re
from dataclasses import dataclass

from pydantic import ValidationError

from clickwise.dialects.dialect import MAX_REPLY_CHARACTERS, Reply
from clickwise.dialects.frames import Frame, View
from clickwise.errors import explain
from clickwise.steps import ACTION_FORMS, Action

_NUMBER = r"-?[0-9]{1,6}(?:\.[0-9]{1,20})?"
_STRING = r'"(?:[^"\\]|\\.)*+"'
_CALL = re.compile(
    rf"\b(?P<type>{'|'.join(ACTION_FORMS)})\s*+\(\s*+"
    rf"(?P<numbers>{_NUMBER}(?:\s*+,\s*+{_NUMBER})*+)?"
    rf"(?:(?(numbers)\s*+,\s*+)(?P<string>{_STRING}))?\s*+\)",
    re.IGNORECASE | re.ASCII | re.DOTALL,
)


@dataclass(frozen=True)
class Native:
    frame: Frame

    @property
    def template(self) -> str:
        # What every step shares comes first, so that the prefix tree holds it once.
        return (
            "Reply with one action on this screen: click(x,y), double_click(x,y), "
            'right_click(x,y), long_press(x,y), hover(x,y), drag(x,y,x,y), scroll("down"), '
            'type("text"), select(x,y,"option"), key("ctrl+a"), open_app("name"), back(), '
            'home(), wait(), answer("text"), done() or refuse(). '
            f"Write x and y in {self.frame.description}, with {self.frame.digits} digits each.\n"
            "{history}Task: {instruction}"
        )

    def write(self, action: Action, view: View) -> str:
        digits = self.frame.digits
        arguments = [
            f"{min(max(round(value * extent / side), 0), 10**digits - 1):0{digits}d}"
            for point in action.points
            for value, extent, side in zip(point, self.frame.extent(view), view.screen, strict=True)
        ]
        if action.argument is not None:
            arguments.append(json.dumps(action.argument, ensure_ascii=False))
        return f"{action.type}({','.join(arguments)})"

    def read(self, text: str, view: View) -> Reply:
        if len(text) > MAX_REPLY_CHARACTERS:
            return Reply(text, view, None, f"over {MAX_REPLY_CHARACTERS:,} characters")
        answer = text.strip()
        opened = answer.startswith("<think>")
        if opened or ("</think>" in answer and not _CALL.fullmatch(answer)):
            answer = answer.partition("</think>")[2].strip()  # calls in reasoning do not count
        if not (call := _CALL.search(answer)):
            return Reply(text, view, None, "no action found; expected one such as click(x,y)")
        numbers = re.findall(_NUMBER, call["numbers"] or "")
        try:
            action = self._action(call["type"].lower(), numbers, call["string"], view)
        except ValidationError as error:
            return Reply(text, view, None, explain(error, ()))
        except ValueError as error:
            return Reply(text, view, None, str(error))

        if call[0] != (answer if opened else text.strip()):
            return Reply(text, view, action, "there is text around the action")
        if not all(number.isdigit() and len(number) == self.frame.digits for number in numbers):
            return Reply(text, view, action, f"coordinates must have {self.frame.digits} digits")
        return Reply(text, view, action)

    def coordinates(self, text: str) -> list[tuple[int, int]]:
        return [number.span() for number in re.finditer("[0-9]+", text.partition('"')[0])]

    def _action(self, kind: str, numbers: list[str], string: str | None, view: View) -> Action:
        if len(numbers) % 2:
            raise ValueError("a point needs both x and y")
        (width, height), (across, down) = view.screen, self.frame.extent(view)
        points = tuple(
            (float(x) * width / across, float(y) * height / down)
            for x, y in zip(numbers[::2], numbers[1::2], strict=True)
        )
        argument = json.loads(string, strict=False) if string else None
        if argument:
            argument.encode()  # raises on half a surrogate pair, which no file can hold
        if ACTION_FORMS[kind].argument == "direction":
            action = Action(kind, points, direction=argument)
        else:
            action = Action(kind, points, text=argument)
        if action.fault:
            raise ValueError(action.fault)
        return action
