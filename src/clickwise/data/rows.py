"""A step as a row of the native store, in JSON Lines and Parquet alike."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, PositiveInt, TypeAdapter, ValidationError

from clickwise.data.records import validated
from clickwise.errors import InputError, explain
from clickwise.steps import (
    ACTION_FORMS,
    Action,
    Element,
    Prediction,
    Region,
    Screenshot,
    Size,
    Step,
)
from clickwise.steps.geometry import CHECKED

VERSION = 1


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty; say what to do")
    return text


class _Label(BaseModel):
    """The keys that a row and a step have in common."""

    model_config = CHECKED

    id: str | None = None
    episode: str | None = None
    instruction: Annotated[str, AfterValidator(_not_blank)]
    history: tuple[str, ...] = ()
    action: Action
    targets: tuple[Region, ...] = ()
    elements: tuple[Element, ...] | None = None
    candidates: tuple[Element, ...] | None = None
    alternatives: tuple[Action, ...] = ()
    then: tuple[Action, ...] = ()
    choices: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    tags: dict[str, str] = {}


class _Row(_Label):
    version: int = VERSION
    image: str | bytes | None = None
    size: tuple[PositiveInt, PositiveInt] | None = None
    reply: str | None = None
    dialect: str | None = None
    seen_size: tuple[PositiveInt, PositiveInt] | None = None
    prediction: Action | None = None
    predicted_elements: tuple[Element, ...] | None = None


_ACTION = TypeAdapter(Action)


def action_to_json(action: Action | None) -> dict[str, Any] | None:
    return _ACTION.dump_python(action, mode="json", exclude_defaults=True) if action else None


def step_from_row(
    fields: object, origin: str, find: Callable[[str | bytes, Size | None], Screenshot]
) -> Step:
    """The step in a row. `find` turns the row's `image` and `size` into a screenshot."""
    if not isinstance(fields, dict):
        raise InputError("this is not a JSON object; write one step on each line")
    if isinstance(version := fields.get("version"), int) and version > VERSION:
        raise InputError(f"format version {version} is newer than {VERSION}; upgrade clickwise")
    try:
        row = _Row.model_validate(_without_nulls(fields))
    except ValidationError as error:
        raise InputError(explain(error, _Row.model_fields)) from None
    if row.image is not None:
        screenshot = find(row.image, row.size)
    elif row.size is not None:
        screenshot = Screenshot(row.size)
    else:
        raise InputError("there is no screenshot; add 'image', or 'size' if no pixels are needed")
    prediction = None
    if "prediction" in fields or "reply" in fields:
        parsed = "prediction" in fields or row.reply is None
        prediction = Prediction(
            row.reply, row.prediction, row.predicted_elements, row.dialect, row.seen_size, parsed
        )
    label = {key: getattr(row, key) for key in _Label.model_fields}
    label["action"] = _aimed(row.action, row.targets, screenshot.size)
    return validated(Step(screenshot, **label, prediction=prediction, origin=origin))


def step_to_row(step: Step) -> dict[str, Any]:
    """Every key but `image`, which each store writes in its own way."""
    label = _Label.model_construct(**{key: getattr(step, key) for key in _Label.model_fields})
    row = label.model_dump(mode="json", exclude_defaults=True)
    row["size"] = list(step.screenshot.size)
    if prediction := step.prediction:
        if prediction.reply is not None:
            row["reply"] = prediction.reply
        if prediction.dialect is not None:
            row["dialect"] = prediction.dialect
        if prediction.seen is not None:
            row["seen_size"] = list(prediction.seen)
        if prediction.parsed:
            row["prediction"] = action_to_json(prediction.action)
        if prediction.elements is not None:
            row["predicted_elements"] = [vars(element) for element in prediction.elements]
    return row


def _aimed(action: Action, targets: tuple[Region, ...], size: Size) -> Action:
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


def _without_nulls(value: Any) -> Any:
    """A null means the same as a key left out, which a table cannot do."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_without_nulls(each) for each in value]
    return value
