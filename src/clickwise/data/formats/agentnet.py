"""AgentNet's trajectories (xlangai/AgentNet), and AgentNetBench's, which also have boxes.

Positions are fractions of the screenshot. A move and what is then done there are one action.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from clickwise.data.formats import pyautogui
from clickwise.data.formats.images import Images
from clickwise.data.formats.reading import (
    InexpressibleError,
    Row,
    convert,
    document,
    on_screen,
    parts,
    rows,
    tags,
)
from clickwise.data.location import Location
from clickwise.data.records import Record
from clickwise.steps import Action, Region, Size, Step

_FOLDERS = ("images", "ubuntu_images", "win_mac_images")


def read_agentnet(location: Location) -> Iterator[Record]:
    names = location.find("*.json", "*.jsonl")
    published = [name for name in names if name.rpartition("/")[2].startswith("agentnet_")]
    for name in published or names:
        path = location.path(name)
        own = [folder for folder in _FOLDERS if folder.removesuffix("images") in name]
        images = Images(location, name, *own[::-1], *_FOLDERS)
        if name.lower().endswith(".jsonl"):
            yield from convert(rows(path), partial(_trajectory, images=images))
        else:
            yield from convert([(str(path), document(path))], partial(_benchmark, images=images))


def _trajectory(task: Row, images: Images) -> Iterator[Record]:
    def make(index: int, entry: Row) -> Step:
        if entry["value"].get("last_step_correct") is False:
            raise InexpressibleError("the dataset marks the step as a mistake")
        screenshot = images.needed(entry["image"])
        action, *then = _actions(list(pyautogui.calls(entry["value"]["code"])), screenshot.size)
        return Step(
            screenshot,
            task.get("instruction") or task["natural_language_task"],
            action,
            then=tuple(then),
            id=f"{task['task_id']}/{index}",
            episode=task["task_id"],
            history=tuple(done[:index]),
            tags={"platform": "desktop", "split": "train"},
        )

    done = [each["value"].get("action") or each["value"]["code"] for each in task["traj"]]
    return parts(task["traj"], "step", make)


def _benchmark(task: Row, images: Images) -> Iterator[Record]:
    def make(index: int, entry: Row) -> Step:
        screenshot = images.needed(entry["image"])
        size, gold = screenshot.size, entry["ground_truth_actions"]
        options = entry.get("alternative_options") or []
        action, *then = _actions([_call(each) for each in gold], size)
        boxes = [_boxes(each, size) for each in (gold[:1], *(option[:1] for option in options))]
        return Step(
            screenshot,
            task.get("high_level_task_description") or task["user_task_description"],
            action,
            then=tuple(then),
            alternatives=tuple(_actions(list(map(_call, each)), size)[0] for each in options),
            id=f"{task['task_id']}/{index}",
            episode=task["task_id"],
            history=tuple(done[:index]),
            # Without boxes of its own, the first action must not be judged by another's.
            targets=on_screen((r for each in boxes for r in each), size) if boxes[0] else (),
            tags=tags(entry, "milestone", platform="desktop", split="test"),
        )

    done = [
        (each.get("inner_monologue") or {}).get("low_level_instruction")
        or ", ".join(action["type"] for action in each["ground_truth_actions"])
        for each in task["steps"]
    ]
    return parts(task["steps"], "step", make)


def _call(action: Row) -> pyautogui.Call:
    given = dict(action.get("params") or {})
    position = given.pop("position", {})
    if action["type"].lower().endswith("scroll"):
        return pyautogui.Call(action["type"], [given["amount"]], {})
    return pyautogui.Call(action["type"], [], position | given)


def _actions(calls: list[pyautogui.Call], size: Size) -> list[Action]:
    first, *rest = pyautogui.actions(calls, size)
    if first.type == "hover" and rest and rest[0].type == "scroll":
        return [replace(rest[0], points=first.points), *rest[1:]]
    if first.type == "hover" and rest and rest[0].points[:1] == first.points:
        return rest
    return [first, *rest]


def _boxes(actions: list[Row], size: Size) -> list[Region]:
    width, height = size
    return [
        Region((x * width, y * height, (x + w) * width, (y + h) * height))
        for action in actions
        for each in (action.get("metadata") or {}).get("bboxes") or ()
        for x, y, w, h in [each["rel_bbox"]]
    ]
