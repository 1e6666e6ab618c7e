"""Selectors choose the few elements that matter for a step, and describe them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from clickwise.steps import Element, Step


class Screen(NamedTuple):
    step: Step
    elements: tuple[Element, ...]  # with one under each of the gold action's points


@dataclass(frozen=True)
class Unlabelled:
    """`failed` is no fault of the step's, and the next run tries it again."""

    outcome: Literal["skipped", "rejected", "failed"]
    reason: str


Selection = tuple[Element, ...] | Unlabelled


class Selector(Protocol):
    def select(self, screens: Mapping[int, Screen]) -> dict[int, Selection]: ...

    def requests(self, screens: Mapping[int, Screen], undetected: int) -> tuple[int, int]:
        """How many `select` would send at first, and at most, with so many more screens to come."""
