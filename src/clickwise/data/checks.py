"""Counting a dataset and finding its faults, before any weights load."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from clickwise.data.records import Fault, Record, Skip
from clickwise.errors import InputError
from clickwise.steps import Screenshot, Step

MAX_PROBLEMS = 1000


@dataclass(frozen=True)
class Findings:
    steps: int
    screenshots: int
    episodes: int
    actions: dict[str, int]
    skipped: dict[str, int]  # by reason
    problems: list[str]  # the first MAX_PROBLEMS


def examine(records: Iterable[Record]) -> Findings:
    actions: Counter[str] = Counter()
    skipped: Counter[str] = Counter()
    episodes = set()
    problems: list[str] = []
    decoded: set[tuple[str, tuple[int, int]]] = set()
    fault_of = _image_checker(decoded)
    for record in records:
        fault = record if isinstance(record, Fault) else None
        if isinstance(record, Skip):
            skipped[record.reason] += 1
        elif isinstance(record, Step):
            actions[record.action.type] += 1
            episodes.add(record.episode)
            if record.screenshot.source and (cause := fault_of(record.screenshot)):
                fault = Fault(record.origin, cause)
            elif _misses_own_targets(record):
                fault = Fault(
                    record.origin, "the action is outside its own targets; check the boxes"
                )
        if fault and len(problems) < MAX_PROBLEMS:
            problems.append(str(fault))
    if not actions and not problems:
        problems.append("there are no steps; add some, or name other data")
    counts = dict(actions.most_common())
    return Findings(
        actions.total(), len(decoded), len(episodes - {None}), counts, dict(skipped), problems
    )


def require_pixels(steps: Iterable[Step]) -> list[Step]:
    """The steps, once every one of their images is known to decode."""
    fault_of = _image_checker(set())
    checked = []
    for step in steps:
        if cause := fault_of(step.screenshot):
            raise InputError(str(Fault(step.origin, cause)))
        checked.append(step)
    return checked


def _misses_own_targets(step: Step) -> bool:
    """Such a step can be scored, but SFT would teach a miss. Boxes in xywh are a common cause."""
    regions = [target for target in step.targets if not target.banned]
    points = step.action.points
    return bool(regions and points) and not any(r.contains(p) for r in regions for p in points)


def _image_checker(decoded: set[tuple[str, tuple[int, int]]]) -> Callable[[Screenshot], str | None]:
    """Tells what is wrong with an image, decoding each once and noting it in `decoded`."""

    @lru_cache(maxsize=64)
    def fault_of(screenshot: Screenshot) -> str | None:
        try:
            if (key := (screenshot.digest, screenshot.size)) not in decoded:
                screenshot.pixels()
                decoded.add(key)
        except InputError as error:
            return str(error)
        return None

    return fault_of
