"""demo: a pretrained model learns to click, on the screens that come with the package."""

import logging
from dataclasses import dataclass
from pathlib import Path

from clickwise.errors import InputError
from clickwise.scoring import Scores
from clickwise.training.recipe import load_recipe
from clickwise.workflows.inference import ModelOptions

log = logging.getLogger(__name__)

_ONE_TILE: ModelOptions = {"max_pixels": 512 * 512, "max_reply_tokens": 16}
# A trained model needs no reminder of the format, and a shorter prompt trains faster.
_SFT = {"prompt": "{instruction}", "epochs": 2, "learning_rate": 1e-3, "label_spread": 0.015}
_GRPO = {"max_steps": 60, "epochs": 0.3}
_QUICK_SCREENS = 7  # one for each task


@dataclass(frozen=True)
class Demonstration:
    stages: dict[str, Scores]  # base, sft and grpo
    blind: Scores
    report: Path


def demo(
    out: str | Path = "runs/demo", *, method: str = "default", quick: bool = False
) -> Demonstration:
    """Evaluate the base model, run SFT and then GRPO with `method`, and evaluate each.

    `quick` goes through every stage on a few screens, which is too few to learn from.
    """
    folder, recipe = Path(out), load_recipe(method)
    if recipe.method != "grpo":
        raise InputError(f"{method} is not a GRPO recipe; try 'default' or 'lpo'")
