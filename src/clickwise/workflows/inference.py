"""load, predict and eval."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from PIL import Image

from clickwise.data import Source, digest, require_pixels, write_steps
from clickwise.data.files import staged
from clickwise.dialects import Reply
from clickwise.errors import InputError, choose
from clickwise.evaluation import predict_steps
from clickwise.reporting import mark_action, write_report
from clickwise.scoring import PROTOCOLS
from clickwise.steps import Query, Screenshot, Step
from clickwise.workflows.replies import Result

if TYPE_CHECKING:
    from clickwise.models.policy import Policy


class ModelOptions(TypedDict, total=False):
    """Each of the first four replaces what the model was saved with, unless it is None."""

    dialect: str | None
    prompt: str | None
    max_pixels: int | None
    max_reply_tokens: int | None
    device: str
    precision: str


def load(model: str | Path, **options: Unpack[ModelOptions]) -> "Policy":
    """Load a hub id, a model folder or a run once, for many calls of `predict`."""
    from clickwise.models.weights import load_policy

    return load_policy(model, **options)


def predict(
    model: "str | Path | Policy",
    image: str | Path | bytes | Image.Image,
    instruction: str,
    *,
    history: tuple[str, ...] = (),
    mark: str | Path | None = None,
    **options: Unpack[ModelOptions],
) -> Reply:
    """One action, in the screenshot's pixels. `mark` names a picture to draw it on."""
    screenshot = Screenshot.of(Path(image) if isinstance(image, str) else image)
    if not instruction.strip():
        raise InputError("the instruction is empty; say what to do")
    if mark and Path(mark).suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"{mark}: name a .png, .jpg or .webp file for the marked picture")
    if mark and isinstance(image, str | Path) and Path(mark).resolve() == Path(image).resolve():
        raise InputError(f"{mark} is the screenshot itself; name another file to mark")
    if isinstance(model, str | Path):
        model = load(model, **options)
    elif options:
        raise InputError(f"the model is already loaded; give {', '.join(options)} to load()")
    [reply] = model.predict([Query(screenshot, instruction, history=history)])
    if mark:
        Path(mark).parent.mkdir(parents=True, exist_ok=True)
        mark_action(screenshot, reply.action).save(mark)
    return reply


def eval(
    model: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    protocol: str = "action",
    **options: Unpack[ModelOptions],
) -> Result:
    """Predict every step, and write predictions.jsonl, result.json and report.html to `out`."""
    choose("protocol", protocol, PROTOCOLS)
    steps = require_pixels(Source.named(data).steps())
    return Result.of(evaluate(model, steps, Path(out), protocol, options), protocol)


def evaluate(
    model: str | Path, steps: list[Step], out: Path, protocol: str, options: ModelOptions
) -> list[Step]:
    """The steps with their predictions, which are also stored in `out`."""
    name = str(Path(model).resolve()) if Path(model).exists() else str(model)
    given = {key: value for key, value in options.items() if value not in (None, "auto")}
    request = {"model": name, "data": digest(steps), "protocol": protocol, "options": given}
    _claim(out, request)
    policy = load(model, **options)
    predicted = predict_steps(policy, steps)

    result = Result.of(predicted, protocol)
    method = policy.description() | {"decoding": "greedy", "clickwise": version("clickwise")}
    scores = {key: value for key, value in asdict(result).items() if value is not None}
    with staged(out / "result.json") as draft:
        record = {"version": 1, "request": request, "method": method} | scores
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    write_steps(predicted, out / "predictions.jsonl")
    write_report(out / "report.html", f"Evaluation of {Path(model).name}", {"model": predicted})
    return predicted


def _claim(out: Path, request: dict[str, Any]) -> None:
    """A folder is written again only for the same model, data and options."""
    try:
        same = json.loads((out / "result.json").read_bytes())["request"] == request
    except (OSError, ValueError, KeyError, TypeError):
        same = False
    if not same and (out.is_file() or any(out.glob("[!.]*"))):
        raise InputError(f"{out} holds something other than this evaluation; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
