"""PyAutoGUI scripts as actions. A script is parsed, and never run."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from clickwise.data.formats.reading import InexpressibleError
from clickwise.steps import Action, Point, chord, named_action

_POINTING = {"click", "doubleclick", "rightclick", "moveto", "dragto"}


class Call(NamedTuple):
    name: str
    arguments: list[Any]
    keywords: dict[str, Any]


def calls(script: str) -> Iterator[Call]:
    try:
        for statement in ast.parse(script.strip()).body:
            match statement:
                case ast.Expr(ast.Call(ast.Attribute(attr=name), arguments, keywords)):
                    named = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
                    yield Call(name, [ast.literal_eval(each) for each in arguments], named)
                case ast.Import():
                    pass
                case _:
                    raise ValueError
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InexpressibleError("the script is not a list of plain calls") from None


def actions(script: Iterable[Call], scale: Point = (1, 1)) -> Iterator[Action]:
    """One for each call. A click with no position, or a drag, starts where the pointer is."""
    pointer: Point | None = None
    for call in script:
        action = _action(call, scale, pointer)
        pointer = action.points[-1] if action.points else pointer
        yield action


def _action(call: Call, scale: Point, pointer: Point | None) -> Action:
    name, arguments, keywords = call.name.lower(), call.arguments, call.keywords
    given = [*arguments, *keywords.values()]
    if name in _POINTING:
        position = dict(zip("xy", arguments, strict=False)) | keywords
        if "x" in position and "y" in position:
            point = float(position["x"]) * scale[0], float(position["y"]) * scale[1]
        elif pointer:
            point = pointer
        else:
            raise InexpressibleError(f"{call.name} from an unknown pointer position")
        if name == "dragto":
            return Action("drag", (pointer or point, point))
        if name == "click" and keywords.get("button") == "right":
            name = "rightclick"
        elif name == "click" and keywords.get("clicks") == 2:
            name = "doubleclick"
        return named_action(name, [point])
    if name in ("scroll", "hscroll"):
        forward, backward = ("up", "down") if name == "scroll" else ("right", "left")
        return named_action("scroll", (), forward if float(given[0]) > 0 else backward)
    if name in ("press", "hotkey"):
        keys = given[0] if isinstance(given[0], list) else arguments or given[:1]
        return Action("key", text=chord(map(str, dict.fromkeys(keys))))
    if name in ("write", "typewrite"):
        return Action("type", text=str(given[0]))
    if name == "terminate":
        return Action("done" if not given or given[0] == "success" else "refuse")
    if name in ("wait", "sleep"):
        return Action("wait")
    raise InexpressibleError(f"no action is like {call.name}")
