"""What a reader yields, and the checks that every reader applies to a step."""

from dataclasses import dataclass
from pathlib import Path

from clickwise.errors import InputError
from clickwise.steps import Step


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
    if not path.is_relative_to(root):
        raise InputError(
            f"image {name!r} is outside {root}; move it there, or allow its folder by adding "
            "?root=FOLDER to the data's name"
        )
    return path


def validated(step: Step) -> Step:
    """The step, if its label can be carried out on its screenshot."""
    for action in (step.action, *step.alternatives, *step.then):
        if action.fault:
            raise InputError(f"{action.fault}; correct the action")
    width, height = step.screenshot.size
    hint = f"is off the {width}x{height} screenshot; give it in the screenshot's pixels"
    for target in step.targets:
        left, top, right, bottom = target.bounds
        if left > width or top > height or right < 0 or bottom < 0:
            raise InputError(f"target {list(target.bounds)} {hint}")
    for x, y in step.action.points:
        if not (0 <= x <= width and 0 <= y <= height):
            raise InputError(f"point [{x:g}, {y:g}] {hint}")
    texts = (step.instruction, *step.history, step.action.text or "", *step.tags.values())
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise InputError(
            "some text holds half of a character (a lone surrogate); remove it"
        ) from None
    return step
