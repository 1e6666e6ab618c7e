"""export."""

from collections.abc import Sequence
from pathlib import Path

from clickwise.data.files import staged
from clickwise.errors import InputError
from clickwise.reporting.card import write_card
from clickwise.scoring import Result
from clickwise.training.exhibits import read_exhibits
from clickwise.workflows.reports import named, stored


def export(
    model: str | Path,
    out: str | Path,
    *,
    scores: Sequence[str | Path] = (),
    precision: str = "fp32",
) -> Path:
    """Write a run's model as a plain Hugging Face folder, with its adapter merged and a card.

    The card gives the run's validation scores, and those of the `eval` folders in `scores`.
    """
    folder = Path(out).expanduser()
    if folder.is_file() or any(folder.glob("*")):
        raise InputError(f"{out} exists; remove it, or name another folder")
    results = {name: stored(path, Result) for name, path in named(scores).items()}

    from clickwise.models.merging import save_merged
    from clickwise.models.weights import load_policy, writing_weights

    policy = load_policy(model, device="cpu", precision=precision, fp32_weights=True)
    own = policy.description() | {"weights": policy.identity(), "zoom": None, "hints": None}
    for name, result in results.items():
        method = (result.method or {}) | {"weights": (result.method or {}).get("identity")}
        for key in ("weights", "dialect", "max_pixels", "zoom", "hints"):
            if method.get(key) != own[key]:
                raise InputError(f"{name} was made with other {key} than {model}; leave it out")
    if validated := read_exhibits(Path(model).expanduser())[0]:
        results = {"validation": Result.of(validated)} | results
    with staged(folder.resolve()) as draft, writing_weights(folder):
        write_card(draft, folder.resolve().name, policy, results)
        save_merged(policy, draft)
    return folder
