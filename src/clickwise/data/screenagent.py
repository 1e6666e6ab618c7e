"""ScreenAgent's desktop episodes (https://github.com/niuzaisheng/ScreenAgent).

An episode is a folder of JSON records, each with one screenshot and a list of actions. Every
mouse, keyboard or wait action becomes a step. Plans and verdicts are not actions on the screen.
"""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from clickwise.data.records import Fault, Record, Skip, image_path, validated
from clickwise.errors import InputError
from clickwise.steps import Action, Point, Region, Screenshot, Step

# Only the prompt holds the subtask in English.
_SUBTASK = re.compile(r'current sub ?task is\s*["“](.{1,1000}?)["”]?\.?\s*Please', re.I | re.S)
_POINTING = {
    ("click", "left"): "click",
    ("click", "right"): "right_click",
    ("double_click", "left"): "double_click",
    ("move", "left"): "hover",
}
_KEYS = {"control": "ctrl", "return": "enter", "super": "meta", "print": "printscreen"}


class _InexpressibleError(Exception):
    """A sound action that has no counterpart among ours."""


def read_screenagent(
    folder: Path, *, split: str | None = None, root: str | None = None
) -> Iterator[Record]:
    allowed = Path(root or folder).resolve()
    paths = _record_paths(folder, split)
    for _, episode in groupby(paths, key=lambda path: path.parent):
        earlier: list[Step] = []
        for path in episode:
            try:
                yield from _read_record(path, allowed, earlier)
            except KeyError as error:
                yield Fault(str(path), f"key {error} is missing; download the file again")
            except InputError as error:
                yield Fault(str(path), str(error))
            except (ValueError, TypeError, AttributeError) as error:
                yield Fault(str(path), f"not a ScreenAgent record ({error}); download it again")


def _record_paths(folder: Path, split: str | None) -> list[Path]:
    folder = folder.resolve()
    paths = sorted(
        path
        for path in folder.rglob("[!.]*.json")
        if "_neg_" not in path.name and (path.parent / "images").is_dir()  # neg: rejected answers
    )
    if not paths:
        raise InputError(f"{folder}: no ScreenAgent episodes; name the folder that holds train/")
    splits = sorted({_split_of(path) for path in paths})
    if split is None and len(splits) == 1:
        return paths
    if split not in splits:
        raise InputError(f"{folder}: name one of its splits ({', '.join(splits)}) with ?split=")
    return [path for path in paths if _split_of(path) == split]


def _split_of(record: Path) -> str:
    return record.parent.parent.name


def _read_record(path: Path, root: Path, earlier: list[Step]) -> Iterator[Record]:
    """The steps of one record, each also added to `earlier`, the episode so far."""
    record = json.loads(path.read_text(encoding="utf-8-sig"))
    for index, entry in enumerate(record["actions"]):
        if entry["action_type"] not in ("MouseAction", "KeyboardAction", "WaitAction"):
            continue
        pointer = next((s.action.points[-1] for s in reversed(earlier) if s.action.points), None)
        try:
            action = _action(entry, pointer)
        except _InexpressibleError as reason:
            yield Skip(str(reason))
            continue
        image = image_path(record["saved_image_name"], path.parent / "images", root)
        instruction = _instruction(record)
        step = Step(
            Screenshot.of(image),
            instruction,
            action,
            id=f"{path.parent.name}/{path.stem}/{index}",
            episode=path.parent.name,
            history=tuple(_describe(s.action) for s in earlier if s.instruction == instruction),
            targets=_targets(entry) if len(action.points) == 1 else (),
            tags={"platform": "desktop", "split": _split_of(path)},
            origin=f"{path}, action {index + 1}",
        )
        earlier.append(validated(step))
        yield step


def _instruction(record: dict[str, Any]) -> str:
    goal = record.get("task_prompt_en") or record["task_prompt"]
    found = _SUBTASK.search(record.get("send_prompt_en") or "")
    subtask = found[1] if found else record.get("current_task")
    return f"{subtask.strip()} (goal: {goal})" if subtask else goal


def _action(entry: dict[str, Any], pointer: Point | None) -> Action:
    if entry["action_type"] == "WaitAction":
        return Action("wait")
    if entry["action_type"] == "KeyboardAction":
        kind = entry["keyboard_action_type"]
        if kind == "text":
            return Action("type", text=entry["keyboard_text"])
        if kind == "press":
            return Action("key", text=_chord(entry["keyboard_key"]))
        raise _InexpressibleError(f"key {kind} on its own")

    kind, button = entry["mouse_action_type"], entry.get("mouse_button") or "left"
    if kind in ("scroll_up", "scroll_down"):
        return Action("scroll", direction=kind.removeprefix("scroll_"))
    if kind != "drag" and (kind, button) not in _POINTING:
        raise _InexpressibleError(f"{button} mouse button {kind} on its own")
    # An action with no position happens where the pointer is, and a drag starts there.
    point = _point(entry["mouse_position"]) if entry.get("mouse_position") else pointer
    if point is not None and kind != "drag":
        return Action(_POINTING[kind, button], (point,))
    if point is None or pointer is None:
        raise _InexpressibleError(f"{kind} from an unknown pointer position")
    return Action("drag", (pointer, point))


def _point(position: dict[str, float]) -> Point:
    return position["width"], position["height"]


def _targets(entry: dict[str, Any]) -> tuple[Region, ...]:
    if not (area := entry.get("clickable_area")):
        return ()
    return (Region((*_point(area["upper_left_position"]), *_point(area["lower_right_position"]))),)


def _chord(keys: str | list[str]) -> str:
    """X11 key names, such as ["Control_L", "a"], as "ctrl+a"."""
    names = (
        re.sub(r"_[lr]$", "", key.lower()) for key in ([keys] if isinstance(keys, str) else keys)
    )
    return "+".join(_KEYS.get(name, name) for name in names)


def _describe(action: Action) -> str:
    return f"{action.type} {action.argument or ''}".strip()
