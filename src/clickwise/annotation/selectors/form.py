"""What a vision model is asked about a marked screenshot, and what it may answer."""

import json
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from clickwise.annotation.marks import Marked
from clickwise.annotation.selectors import Screen
from clickwise.annotation.touch import gold_actions, gold_points, touched
from clickwise.dialects.grammars.scanning import after_reasoning
from clickwise.errors import explain
from clickwise.steps import Element, Query
from clickwise.steps.geometry import likeness

MOST_MARKS, MOST_KEY = 300, 10

_TEMPLATE = (Path(__file__).parents[1] / "templates/selection.txt").read_text(encoding="utf-8")
_Phrase = Annotated[
    str,
    StringConstraints(min_length=1, max_length=300),
    BeforeValidator(lambda text: " ".join(text.split()) if isinstance(text, str) else text),
]


class _Choice(BaseModel):
    mark: int
    function: _Phrase
    usage: _Phrase


class _Answer(BaseModel):
    elements: Annotated[list[_Choice], Field(max_length=MOST_KEY)]


class RefusalError(Exception):
    """An answer that cannot be used. `kind` is for counting, and the message for the model."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind} ({detail})")
        self.kind = kind


@dataclass(frozen=True)
class Form:
    screen: Screen

    @cached_property
    def marks(self) -> list[Element]:
        """Of more than can be read, those nearest to the action."""
        step, elements = self.screen
        points = gold_points(step) or [(step.screenshot.size[0] / 2, step.screenshot.size[1] / 2)]

        needed = {touched(step, point, elements) for point in points}

        def distance(each: Element) -> float:
            return -1 if each in needed else min(math.dist(each.centre, p) for p in points)

        nearest = set(sorted(elements, key=distance)[:MOST_MARKS])
        return [each for each in dict.fromkeys(elements) if each in nearest]

    def query(self, refusals: list[RefusalError]) -> Query:
        """Decoding is greedy, so only a changed prompt can get another answer."""
        step = self.screen.step
        needed = ", ".join(map(str, dict.fromkeys(self._touched())))
        text = _TEMPLATE.format(
            marks="\n".join(f"{n}: {_as_read(each)}" for n, each in enumerate(self.marks, 1)),
            context=f"Goal: {step.goal}\n" * bool(step.goal)
            + f"Done so far: {'; '.join(step.history)}\n" * bool(step.history),
            instruction=step.instruction,
            action="; ".join(map(str, gold_actions(step))),
            most=MOST_KEY,
            touched=f"Include mark {needed}, which the action touches. " * bool(needed),
        )
        text += "".join(f"\nAn earlier reply was refused: {each}." for each in refusals)
        marked = Marked.on(step.screenshot, tuple(each.box for each in self.marks))
        return Query(marked, text.strip(), origin=step.origin)

    def read(self, reply: str, selector: str) -> tuple[Element, ...]:
        chosen = {}
        for choice in _choices(after_reasoning(reply)):
            if not 1 <= choice.mark <= len(self.marks):
                raise RefusalError("a mark does not exist", f"there is no mark {choice.mark}")
            chosen[choice.mark] = replace(
                self.marks[choice.mark - 1],
                function=choice.function,
                usage=choice.usage,
                selector=selector,
            )
        for point, mark in zip(gold_points(self.screen.step), self._touched(), strict=True):
            box = self.marks[mark - 1].box  # a detector may have marked it twice
            if not any(e.contains(point) and likeness(e.box, box) > 0.5 for e in chosen.values()):
                raise RefusalError(
                    "the element that the action touches is left out", f"mark {mark}"
                )
        return tuple(chosen.values())

    def _touched(self) -> list[int]:
        step = self.screen.step
        under = (touched(step, point, self.marks) for point in gold_points(step))
        return [self.marks.index(each) + 1 for each in under if each]


def _choices(text: str) -> list[_Choice]:
    """Whatever words or code fence are around the object."""
    kind, opening = "the reply is not JSON in the form", re.search(r'\{\s*"', text)
    try:
        answer, _ = json.JSONDecoder().raw_decode(text, opening.start() if opening else 0)
        return _Answer.model_validate(answer).elements
    except ValidationError as error:
        raise RefusalError(kind, explain(error, ())) from None
    except (ValueError, RecursionError):
        raise RefusalError(kind, "it does not parse") from None


def _as_read(element: Element) -> str:
    texts = dict.fromkeys(filter(None, (element.name, element.function, element.label)))
    quoted = (json.dumps(text[:80], ensure_ascii=False) for text in texts)
    return " ".join([element.role or "element", *quoted])
