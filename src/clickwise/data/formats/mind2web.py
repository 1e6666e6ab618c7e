"""Multimodal-Mind2Web (osunlp/Multimodal-Mind2Web), and UGround's files of its labels alone.

A page can be tens of thousands of pixels tall, so a step shows one window of a fixed grid.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from clickwise.data.formats import mind2web_candidates
from clickwise.data.formats.candidates import asked_for
from clickwise.data.formats.images import embedded
from clickwise.data.formats.reading import Row, convert, in_split, on_screen, rows, tags
from clickwise.data.location import Location
from clickwise.data.records import Record
from clickwise.errors import InputError, choose
from clickwise.steps import Action, Point, Region, Screenshot, Size, Step, named_action

WINDOW = (1280, 1000)
_OVERLAP = 200
_SPLITS = r"train|(?:test|cross)_(?:task|website|domain)"
# The others hold the page's HTML and its other elements, and are most of the file.
_COLUMNS = {
    *("annotation_id", "action_uid", "confirmed_task", "website", "domain", "subdomain"),
    *("screenshot", "action_reprs", "target_action_index", "operation", "pos_candidates"),
}


def read_mind2web(
    location: Location, *, split: str | None = None, window: str = "target", candidates: str = "no"
) -> Iterator[Record]:
    """With `window=none` a step shows the whole page, and so gives nothing away."""
    cut = choose("window", window, {"target": True, "none": False})
    listing = asked_for(candidates)
    columns = _COLUMNS | mind2web_candidates.COLUMNS if listing else _COLUMNS
    names = location.find("*.parquet", "*.jsonl")
    if all(name.lower().endswith(".jsonl") for name in names):
        names = [name for name in names if "blocks" in name] or names
        split = split and split.replace("test_", "cross_")
    split, names = in_split(location, names, split, _SPLITS)
    for name in names:
        placed, part = rows(location.path(name), columns), split.replace("cross_", "test_")
        if name.lower().endswith(".parquet"):
            yield from convert(placed, partial(_from_table, split=part, cut=cut, listing=listing))
        elif cut:
            absent: dict[str, dict[int, Step]] = defaultdict(dict)
            yield from convert(placed, partial(_from_labels, absent=absent))
            yield from (step for task in absent.values() for step in task.values())
        else:
            raise InputError(f"{location}: the labels alone give no page's size; drop ?window=")


def _from_table(row: Row, split: str, cut: bool, listing: bool) -> Step:
    operation = json.loads(row["operation"])
    attributes = (json.loads(json.loads(each)["attributes"]) for each in row["pos_candidates"])
    rectangles = [each.get("bounding_box_rect") for each in attributes]
    boxes = [list(map(float, each.split(","))) for each in rectangles if each]
    done = row["action_reprs"][: int(row["target_action_index"])]
    step = _step(
        row, row["confirmed_task"], _action(operation["op"], operation["value"]), done, split
    )
    if not (row["screenshot"] or {}).get("bytes"):
        return replace(step, unusable="it has no screenshot")
    page = embedded(row["screenshot"])
    step, corner = replace(step, screenshot=page), (0, 0)
    if cut and (page.size[0] > WINDOW[0] or page.size[1] > WINDOW[1]):
        shown = on_screen(_regions(boxes, (0, 0)), page.size)
        left, top = corner = _corner(shown, page.size)
        part = left, top, min(left + WINDOW[0], page.size[0]), min(top + WINDOW[1], page.size[1])
        step = replace(step, screenshot=page.cropped(part), window=corner)
    if listing:
        elements = mind2web_candidates.page_elements(row, corner, step.screenshot.size)
        step = replace(step, candidates=elements)
    return _aimed_at(step, boxes, corner)


def _from_labels(row: Row, absent: dict[str, dict[int, Step]]) -> Step:
    """Also notes the steps of the task that have not been seen, which count as misses."""
    boxes = [list(map(float, each)) for each in row["bbox"]]
    corner = _corner(_regions(boxes, (0, 0)), None)
    action = _action(row["operation"], row["value"])
    step = _step(row, row["task"], action, row["previous_actions"], f"test_{row['split']}")
    if (task := row["annotation_id"]) not in absent:
        reason = "it is missing from the file"
        missing = replace(step, action=Action("click"), history=(), unusable=reason)
        steps = range(min(int(row["total_steps"]), 1000))
        absent[task] = {number: replace(missing, id=f"{task}_{number}") for number in steps}
    absent[task].pop(int(row["step"]), None)
    return _aimed_at(replace(step, window=corner), boxes, corner)


def _step(row: Row, task: str, action: Action, done: list[str], split: str) -> Step:
    """With no pixels and no point yet."""
    return Step(
        Screenshot(WINDOW),
        task,
        action,
        id=f"{row['annotation_id']}_{row['action_uid']}",
        episode=row["annotation_id"],
        history=tuple(done),
        tags=tags(row, "website", "domain", "subdomain", split=split),
    )


def _action(operation: str, value: str) -> Action:
    if operation.upper() in ("CLICK", "HOVER", "ENTER"):
        return Action("click")
    return named_action(operation, (), value)


def _regions(boxes: list[list[float]], corner: Point) -> tuple[Region, ...]:
    """From xywh on the page. An element that is not drawn has a size of -1."""
    left, top = corner
    return tuple(
        Region((x - left, y - top, x - left + width, y - top + height))
        for x, y, width, height in boxes
        if width >= 0 and height >= 0
    )


def _aimed_at(step: Step, boxes: list[list[float]], corner: Point) -> Step:
    width, height = step.screenshot.size
    if not (targets := on_screen(_regions(boxes, corner), step.screenshot.size)):
        return replace(step, window=None, unusable="its target has no box on the page")
    left, top, right, bottom = targets[0].bounds
    centre = (max(left, 0) + min(right, width)) / 2, (max(top, 0) + min(bottom, height)) / 2
    return replace(step, action=replace(step.action, points=(centre,)), targets=targets)


def _corner(targets: tuple[Region, ...], page: Size | None) -> tuple[int, int]:
    """Of the first window that holds the first target or, if none does, its centre."""
    if not targets:
        return 0, 0
    left, top, right, bottom = targets[0].bounds
    width, height = page or (WINDOW[0], bottom)
    return _start(left, min(right, width), WINDOW[0]), _start(top, min(bottom, height), WINDOW[1])


def _start(low: float, high: float, side: int) -> int:
    stride = side - _OVERLAP

    def first_reaching(place: float) -> int:
        return max(0, -int((side - place) // stride)) * stride

    start = first_reaching(high)
    return start if start <= max(low, 0) else first_reaching((low + high) / 2)
