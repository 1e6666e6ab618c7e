"""A run folder: the recipe, the logs, the checkpoints and the trained model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from clickwise.data.files import locked, staged
from clickwise.dialects import dialect_named
from clickwise.errors import InputError
from clickwise.training.learner import Learner
from clickwise.training.outcome import Outcome
from clickwise.training.recipe import Recipe

VERSION = 1
_LOGS = ("metrics.jsonl", "samples.jsonl")
_CHECKPOINTS_KEPT = 2
# These change how a run is carried out, but not what it computes.
_MAY_CHANGE = {
    "activation_checkpointing",
    "checkpoint_every",
    "device",
    "max_prompt_tokens",
    "max_steps",
    "micro_batch_tokens",
    "validate_every",
}


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    @contextmanager
    def claim(cls, folder: Path) -> Iterator["Run"]:
        """A new folder, or one that holds a run, for this process alone."""
        is_run = _saved_recipe(folder) is not None
        if folder.is_file() or (not is_run and any(folder.glob("[!.]*"))):
            raise InputError(f"{folder} exists and is not a run; choose another --out")
        with locked(folder, "training"):
            yield cls(folder)

    @property
    def best(self) -> Path:
        return self.folder / "checkpoints" / "best.safetensors"

    def log(self, number: int, outcome: Outcome) -> None:
        for name, rows in zip(_LOGS, ([outcome.metrics], outcome.samples), strict=True):
            with (self.folder / name).open("a", encoding="utf-8") as file:
                for row in rows:
                    file.write(json.dumps({"step": number} | row, ensure_ascii=False) + "\n")

    def metrics(self) -> list[dict[str, Any]]:
        with (self.folder / _LOGS[0]).open(encoding="utf-8") as file:
            return [json.loads(line) for line in file]

    def save(self, number: int, learner: Learner) -> None:
        with staged(self.folder / "checkpoints" / f"step-{number:08d}.safetensors") as draft:
            save_file(learner.state(), draft)
        for old in self._checkpoints()[:-_CHECKPOINTS_KEPT]:
            old.unlink()

    def last_step(self) -> int:
        return max(
            (int(path.stem.removeprefix("step-")) for path in self._checkpoints()), default=0
        )

    def resume(self, learner: Learner) -> int:
        """Go back to the last checkpoint, logs included. Returns its step, or 0."""
        number = self.last_step()
        for path in self._checkpoints()[-1:]:
            try:
                learner.restore(load_file(path))
            except SafetensorError as error:
                raise InputError(f"{path} is damaged ({error}); delete it and try again") from None
        for name in _LOGS:
            with (self.folder / name).open("a+b") as file:
                file.seek(0)
                whole = (line for line in file if line.endswith(b"\n"))
                file.truncate(sum(len(x) for x in whole if 0 < json.loads(x)["step"] <= number))
        return number

    def _checkpoints(self) -> list[Path]:
        return sorted(self.folder.glob("checkpoints/step-*.safetensors"))

    def record(self, recipe: Recipe, digests: dict[str, str]) -> None:
        """Write recipe.yaml, unless the folder's checkpoints were made from something else."""
        path, fields = self.folder / "recipe.yaml", recipe.model_dump()
        if (self.folder / "model").exists() and not self._checkpoints():
            raise InputError(
                f"{self.folder} is finished and has no checkpoint; choose another --out"
            )
        # Before the first checkpoint there is nothing to lose.
        if self._checkpoints() and (saved := _saved_recipe(self.folder)):
            if saved["run"]["version"] > VERSION:
                raise InputError(f"{self.folder} is from a newer clickwise; upgrade it")
            before, now = saved | saved["run"]["digests"], fields | digests
            if changes := [
                f"{key} was {before[key]!r} and is now {now[key]!r}"
                for key in now
                if key in before and key not in _MAY_CHANGE and _differ(key, before[key], now[key])
            ]:
                raise InputError(
                    f"{self.folder} holds another run: {'; '.join(changes)}; choose another --out"
                )
        versions = {name: version(name) for name in ("clickwise", "torch", "transformers", "peft")}
        fields["run"] = {"version": VERSION, "digests": digests, "versions": versions}
        with staged(path) as draft:
            text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
            draft.write_text(text, encoding="utf-8")


def _differ(key: str, before: Any, now: Any) -> bool:
    """One dialect can have two names, as uiloop and uiloop@thousandths."""
    return dialect_named(before) != dialect_named(now) if key == "dialect" else before != now


def _saved_recipe(folder: Path) -> dict[str, Any] | None:
    """None unless a run wrote it: a user's own recipe may have the same name."""
    with suppress(OSError, yaml.YAMLError, TypeError, KeyError):
        saved = yaml.safe_load((folder / "recipe.yaml").read_bytes())
        if saved["run"]["version"]:
            return saved
    return None
