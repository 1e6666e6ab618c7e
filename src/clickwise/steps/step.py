"""One decision on one screenshot: the question, the label and a model's answer."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pydantic

from clickwise.errors import InputError
from clickwise.steps.action import Action
from clickwise.steps.geometry import CHECKED, Box, Region, Size
from clickwise.steps.screenshot import Screenshot


@pydantic.dataclasses.dataclass(frozen=True, config=CHECKED)
class Element:
    """A control on the screen: where it is, what it is for and how it is used."""

    box: Box
    function: str | None = None
    usage: str | None = None


@dataclass(frozen=True)
class Query:
    """All that a model is shown."""

    screenshot: Screenshot
    instruction: str
    history: tuple[str, ...] = field(default=(), kw_only=True)
    origin: str = field(default="", kw_only=True, compare=False)  # its file and row, for messages

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name the file and row in any input error."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.origin}: {error}" if self.origin else str(error)) from error


@dataclass(frozen=True)
class Prediction:
    """A model's answer: its raw reply, the action that this means, or both."""

    reply: str | None = None
    action: Action | None = None
    elements: tuple[Element, ...] | None = None
    dialect: str | None = None  # of the reply
    seen: Size | None = None  # the screenshot's size after the model's resize
    parsed: bool = True  # False where `action` is unknown because the reply has not been read


@dataclass(frozen=True)
class Step(Query):
    """A query with its right action."""

    action: Action
    _: dataclasses.KW_ONLY
    id: str | None = None
    episode: str | None = None
    targets: tuple[Region, ...] = ()
    elements: tuple[Element, ...] | None = None  # None is unlabelled, which is not empty
    candidates: tuple[Element, ...] | None = None
    alternatives: tuple[Action, ...] = ()
    then: tuple[Action, ...] = ()
    choices: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    tags: dict[str, str] = field(default_factory=dict, hash=False)
    prediction: Prediction | None = None

    @property
    def predicted(self) -> Action | None:
        return self.prediction.action if self.prediction else None
