"""What a reader yields, and the checks that every reader applies to a step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from clickwise.errors import InputError
from clickwise.steps import ACTION_FORMS, Action, Region, Size, Step

# For a source with neither images nor sizes: larger than any screen, so that no label is off it.
UNKNOWN_SIZE = (100_000, 100_000)
ASSUMED_SIZE_TAG = "assumed_size"  # where the source's own scorer takes a size for granted


@dataclass(frozen=True)
class Fault:
    """A record that is wrong. `check` lists these; every other verb stops at the first."""

    origin: str
    cause: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.cause}"


@dataclass(frozen=True)
class Skip:
    """A sound record that no step can express."""

    reason: str


Record = Step | Fault | Skip


def image_path(name: str, folder: Path, root: Path) -> Path:
    """Where a record's image is. A dataset may not point outside `root`, which is resolved."""
    path = (folder / name.replace("\\", "/")).resolve()
    if not path.is_relative_to(root) and not _is_hub_blob(path, root):
        raise InputError(
            f"image {name!r} is outside {root}; move it there, or allow its folder by adding "
            "?root=FOLDER to the data's name"
        )
    return path


def _is_hub_blob(path: Path, root: Path) -> bool:
    """In the Hugging Face cache, each file of a snapshot is a link to a blob beside it."""
    return any(
        each.name == "snapshots" and path.parent == each.parent / "blobs" for each in root.parents
    )


def aimed(action: Action, targets: tuple[Region, ...], size: Size) -> Action:
    """Where a row gives only regions, the action's points are their centres."""
    regions = sorted((each for each in targets if not each.banned), key=lambda each: each.rank or 0)
    if action.points or not regions:
        return action
    if regions[0].rank is not None:
        regions = list({each.rank: each for each in reversed(regions)}.values())[::-1]
    centres = [each.centre for each in regions[: max(ACTION_FORMS[action.type].points)]]
    # A real box may overhang the screen by more than half.
    points = tuple((min(max(x, 0), size[0]), min(max(y, 0), size[1])) for x, y in centres)
    return replace(action, points=points)


def validated(step: Step) -> Step:
    """The step, if its label can be carried out on its screenshot."""
    for action in (step.action, *step.alternatives, *step.then):
        if action.fault and not step.unusable:
            raise InputError(f"{action.fault}; correct the action")
    width, height = step.screenshot.size
    hint = f"is off the {width}x{height} screenshot; give it in the screenshot's pixels"
    for target in step.targets:
        if not target.shows_on(step.screenshot.size):
            raise InputError(f"target {list(target.bounds)} {hint}")
    for x, y in step.action.points:
        if not (0 <= x <= width and 0 <= y <= height):
            raise InputError(f"point [{x:g}, {y:g}] {hint}")
    if not (step.instruction or "").strip():
        raise InputError("the instruction is empty; say what to do")
    try:
        "".join(_texts(step)).encode()
    except UnicodeEncodeError:
        raise InputError(
            "some text holds half of a character (a lone surrogate); remove it"
        ) from None
    return step


def _texts(step: Step) -> Iterator[str]:
    yield from filter(None, (step.instruction, step.goal, step.id, step.episode, step.unusable))
    yield from (*step.history, *step.choices, *step.answers, *step.tags, *step.tags.values())
    yield from (action.text or "" for action in (step.action, *step.alternatives, *step.then))
    for each in (*(step.elements or ()), *(step.candidates or ())):
        yield from filter(None, (each.function, each.usage, each.role, each.name, each.label))
        yield from filter(None, (each.detector, each.selector))
