"""GUIAct (yiye2023/GUIAct): a JSON list of steps, and a table of the images that they name."""

import base64
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from clickwise.data.formats.reading import (
    InexpressibleError,
    Row,
    array,
    convert,
    in_split,
    on_screen,
    pick,
    table_rows,
)
from clickwise.data.location import Location
from clickwise.data.records import Fault, Record
from clickwise.steps import Action, Element, Point, Region, Screenshot, Step, named_action, swipe

_INDEXES = ("image_id", "__index_level_0__")  # what pandas calls a table's index


def read_guiact(
    location: Location, *, split: str | None = None, subset: str | None = None
) -> Iterator[Record]:
    split, names = in_split(location, location.find("*_data.json"), split, "train|test")
    subsets = {name.rpartition("/")[2].partition("_")[0].lower(): name for name in names}
    for own, name in [pick(location, "subset", subset, subsets)] if subset else subsets.items():
        make = partial(_step, labels={"subset": own, "split": split})
        path, table = location.path(name), re.sub(r"(?i)data\.json$", "images.parquet", name)
        if location.has(table):
            yield from _with_images(array(path), location, table, make)
        else:
            yield from convert(array(path), make)


def _with_images(
    placed: Iterable[tuple[str, Any]], location: Location, table: str, make: Callable[..., Step]
) -> Iterator[Record]:
    """The table is the large one, so it is read once and the steps follow its order."""
    waiting = defaultdict(list)
    for origin, row in placed:
        key = row.get("image_id") if isinstance(row, dict) else None
        waiting[str(key)].append((origin, row))
    for _, image in table_rows(location.path(table)):
        key = next((image[index] for index in _INDEXES if index in image), None)
        yield from convert(waiting.pop(str(key), ()), partial(make, image=image))
    for key, left in waiting.items():
        for origin, _ in left:
            yield Fault(origin, f"image {key!r} is not in {table}; get both again")


def _step(row: Row, labels: dict[str, str], image: Row | None = None) -> Step:
    size = int(row["image_size"]["width"]), int(row["image_size"]["height"])
    label = row["actions_label"]
    entries = [label] if isinstance(label, dict) else label
    action, *then = map(_action, entries)
    targets: tuple[Region, ...] = (
        (_box(entries[0]),) if action.points and entries[0].get("element") else ()
    )
    off = any(not (0 <= x <= size[0] and 0 <= y <= size[1]) for x, y in action.points)
    if off and not (targets := on_screen(targets, size)):
        raise InexpressibleError("the target is off the screenshot")  # as its authors' loader does
    notes = [*_lines(row.get("actions_history")), *_lines(row.get("logs"))]
    return Step(
        Screenshot(size, base64.b64decode(image["base64"]) if image else None),
        row["question"],
        Action(action.type, text=action.text) if off else action,
        then=tuple(then),
        script=labels["subset"] == "web-single",
        id=row["uid"],
        episode=_episode(row["uid"]),
        history=tuple(notes),
        targets=targets,
        candidates=_elements(image["elements"]) if image and image.get("elements") else None,
        tags=labels,
    )


def _action(entry: Row) -> Action:
    name = entry["name"].lower()
    if name in ("swipe", "select_text"):
        ends = [_numbers(entry["dual_point"]["absolute"][end]) for end in ("from", "to")]
        return swipe(*ends) if name == "swipe" else Action("drag", tuple(ends))
    if name == "scroll":
        amounts = entry["scroll"]["absolute"]
        return swipe((float(amounts["right"]), float(amounts["down"])), (0, 0))
    points: list[Point] = []
    if name in ("click", "hover", "select"):
        points = [_box(entry).centre]
    elif name == "tap":
        points = [_numbers(entry["point"]["absolute"])]
    text = entry["text"] if name in ("input", "answer", "select") else None
    return named_action(name, points, text)


def _box(entry: Row) -> Region:
    return Region(_numbers(entry["element"]["absolute"]))


def _numbers(tagged: str) -> Any:
    """Of <box>1, 2, 3, 4</box> or <point>1, 2</point>."""
    return tuple(map(float, re.sub("</?[a-z]+>", "", tagged).split(",")))


def _lines(text: str | None) -> list[str]:
    return [line.strip() for line in str(text or "").splitlines() if line.strip()]


def _episode(uid: str) -> str | None:
    """A step of a longer task is named after it: uid_record_07674_step_03."""
    task, found, _ = uid.rpartition("_step_")
    return task if found else None


def _elements(listed: list[Row]) -> tuple[Element, ...]:
    return tuple(
        Element((at["x"], at["y"], at["x"] + at["width"], at["y"] + at["height"]), each.get("text"))
        for each in listed
        if (at := each.get("rect") or each.get("position")) and min(at["width"], at["height"]) >= 0
    )
