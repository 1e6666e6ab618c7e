"""The training loop, for SFT and GRPO alike."""

import hashlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from clickwise.data import digest
from clickwise.models.policy import Policy
from clickwise.models.weights import load_policy, make_trainable, save_policy
from clickwise.rewards import Reward
from clickwise.steps import Step
from clickwise.training.grpo import Grpo
from clickwise.training.learner import Learner
from clickwise.training.progress import Progress
from clickwise.training.recipe import Recipe
from clickwise.training.run import Run
from clickwise.training.schedule import Schedule
from clickwise.training.sft import Sft
from clickwise.training.validation import Validation

log = logging.getLogger(__name__)


def fit(
    recipe: Recipe, reward: Reward | None, steps: Sequence[Step], val: Sequence[Step], folder: Path
) -> tuple[Run, list[Step]]:
    """Train, or carry on from the folder's last checkpoint. Also returns `val`, predicted."""
    with Run.claim(folder, recipe, _digests(recipe, steps, val)) as run:
        policy, learner, method = prepare(recipe, reward)
        for step in (*steps, *val):
            policy.require_fit(step, recipe.max_prompt_tokens)
        schedule = Schedule(steps, recipe)
        validation = Validation(policy, learner, val, run.best if recipe.keep_best else None)
        _announce(policy, learner, steps, val)
        if done := run.resume(learner):
            log.info("resuming after step %d", done)
        else:
            validation.start()

        progress = Progress(schedule.length)
        for number in range(done + 1, schedule.length + 1):
            last, started = number == schedule.length, time.perf_counter()
            batch = schedule.batch(number)
            outcome = method.step(batch)
            outcome.metrics["learning_rate"] = batch.learning_rate
            outcome.metrics["seconds"] = time.perf_counter() - started
            if val and (last or number % recipe.validate_every == 0):
                outcome.metrics["val_accuracy"] = validation.accuracy(number)
            run.log(number, outcome)
            progress.add(number, outcome.metrics)
            if last or number % recipe.checkpoint_every == 0:
                run.save(number, learner)

        predicted = validation.finish(max(done, schedule.length))
        save_policy(policy, folder / "model")
        return run, predicted


def prepare(recipe: Recipe, reward: Reward | None) -> tuple[Policy, Learner, Sft | Grpo]:
    """The starting model, ready to train: by GRPO on the reward, or by SFT if there is none."""
    keys = {"device", "precision", "dialect", "prompt", "max_pixels", "max_reply_tokens"}
    policy = load_policy(recipe.model, **recipe.model_dump(include=keys))
    torch.manual_seed(recipe.seed)  # for a new adapter's weights
    policy = make_trainable(
        policy,
        recipe.lora_rank,
        recipe.lora_alpha,
        vision=recipe.train_vision,
        checkpointing=recipe.activation_checkpointing,
    )
    learner = Learner(policy.model, recipe)
    method = Grpo(policy, learner, recipe, reward) if reward else Sft(policy, learner, recipe)
    return policy, learner, method


def _announce(policy: Policy, learner: Learner, steps: Sequence[Step], val: Sequence[Step]) -> None:
    tokens = max(len(policy.vision.trunk(step.screenshot.size).image_slots) for step in steps)
    weights = sum(weight.numel() for weight in learner.weights.values())
    log.info(
        f"training {weights:,} weights on the prefix tree ({policy.decoder.device}, "
        f"{str(policy.decoder.dtype).removeprefix('torch.')}): {len(steps):,} instructions, "
        f"{len(val):,} held out, up to {tokens:,} image tokens a screenshot"
    )


def _digests(recipe: Recipe, steps: Sequence[Step], val: Sequence[Step]) -> dict[str, str]:
    """Of whatever a recipe only names, so that a run cannot resume on something else."""
    digests = {"data": digest(steps), "validation data": digest(val)}
    start, source = Path(recipe.model), Path(recipe.reward.rpartition(":")[0])
    files = [*start.glob("*.safetensors"), *start.glob("model/*.safetensors")]
    for path in files + ([source] if source.is_file() else []):
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return digests
