"""The training loop, for SFT and GRPO alike."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from clickwise.data import digest
from clickwise.evaluation import predict_steps
from clickwise.models.policy import Policy
from clickwise.models.weights import load_policy, make_trainable, save_policy
from clickwise.rewards import Reward
from clickwise.scoring import PROTOCOLS
from clickwise.steps import Step
from clickwise.training.grpo import Grpo
from clickwise.training.learner import Learner
from clickwise.training.progress import Progress
from clickwise.training.recipe import Recipe
from clickwise.training.run import Run
from clickwise.training.schedule import Schedule
from clickwise.training.sft import Sft

log = logging.getLogger(__name__)


def fit(
    recipe: Recipe, reward: Reward | None, steps: Sequence[Step], val: Sequence[Step], folder: Path
) -> tuple[Run, list[Step]]:
    """Train, or carry on from the folder's last checkpoint. Also returns `val`, predicted."""
    with Run.claim(folder, recipe, {"data": digest(steps), "val": digest(val)}) as run:
        policy, learner, method = prepare(recipe, reward)
        for step in (*steps, *val):
            policy.require_fit(step, recipe.max_prompt_tokens)
        schedule = Schedule(steps, recipe)
        done = run.resume(learner)
        _announce(policy, learner, steps, val, done)

        progress, predicted = Progress(schedule.length), None
        for number in range(done + 1, schedule.length + 1):
            last, started = number == schedule.length, time.perf_counter()
            batch = schedule.batch(number)
            outcome = method.step(batch)
            outcome.metrics["learning_rate"] = batch.learning_rate
            outcome.metrics["seconds"] = time.perf_counter() - started
            if val and (last or number % recipe.validate_every == 0):
                predicted = predict_steps(policy, val)
                outcome.metrics["val_accuracy"] = PROTOCOLS["action"](predicted)["accuracy"].value
            run.log(number, outcome)
            progress.add(number, outcome.metrics)
            if last or number % recipe.checkpoint_every == 0:
                run.save(number, learner)

        save_policy(policy, folder / "model")
        return run, predicted or predict_steps(policy, val)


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


def _announce(
    policy: Policy, learner: Learner, steps: Sequence[Step], val: Sequence[Step], done: int
) -> None:
    tokens = max(len(policy.vision.trunk(step.screenshot.size).image_slots) for step in steps)
    weights = sum(weight.numel() for weight in learner.weights.values())
    log.info(
        f"training {weights:,} weights on the prefix tree ({policy.decoder.device}, "
        f"{str(policy.decoder.dtype).removeprefix('torch.')}): {len(steps):,} instructions, "
        f"{len(val):,} held out, up to {tokens:,} image tokens a screenshot"
    )
    if done:
        log.info("resuming after step %d", done)
