"""The training loop, for SFT and GRPO alike."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from clickwise.data import digest, with_elements
from clickwise.errors import InputError
from clickwise.models.identity import base_identity, files_digest
from clickwise.models.policy import Policy
from clickwise.models.trainable import make_trainable
from clickwise.models.weights import default_model, load_policy, save_policy
from clickwise.rewards import Reward, needs_elements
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

_MODEL_KEYS = ("precision", "dialect", "prompt", "max_pixels", "max_reply_tokens")


def fit(
    recipe: Recipe, reward: Reward | None, steps: Sequence[Step], val: Sequence[Step], folder: Path
) -> tuple[Run, int, list[Step]]:
    """Train, or carry on from the folder's last checkpoint.

    Also returns the step whose weights were saved, and `val` as they predict it.
    """
    if recipe.model == "auto":
        recipe = recipe.model_copy(update={"model": default_model(recipe.device)})
    with Run.claim(folder) as run:
        policy, learner, method = prepare(recipe, reward)
        steps = _learnable(steps, recipe, policy)
        for step in (*steps, *val):
            policy.require_fit(step, recipe.max_prompt_tokens)
        for step in () if reward else steps:
            with step.blamed():  # one with no right reply must fail now, not hours into the run
                policy.dialect.target(step, policy.view(step))
        schedule = Schedule(steps, recipe)
        if run.last_step() > schedule.length:
            raise InputError(f"{folder} is already at step {run.last_step()}; raise max_steps")
        run.record(_resolved(recipe, policy), _digests(recipe, policy, steps, val))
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

        kept, predicted = validation.finish(schedule.length)
        save_policy(policy, folder / "model")
        return run, kept, predicted


def prepare(recipe: Recipe, reward: Reward | None) -> tuple[Policy, Learner, Sft | Grpo]:
    """The starting model, ready to train: by GRPO on the reward, or by SFT if there is none."""
    options = recipe.model_dump(include={"device", *_MODEL_KEYS})
    policy = load_policy(
        recipe.model, fp32_weights=not recipe.lora_rank, for_training=True, **options
    )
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


def _learnable(steps: Sequence[Step], recipe: Recipe, policy: Policy) -> Sequence[Step]:
    """Without unlabelled steps, where the right reply or the reward needs key elements."""
    lists = policy.dialect.lists_elements
    if not (lists if recipe.method == "sft" else needs_elements(recipe.reward)):
        return steps
    if not lists:
        raise InputError(f"the {recipe.reward} reward pays for key elements; set dialect=uiloop")

    def has_a_target(step: Step) -> bool:  # a question's right reply lists nothing
        return recipe.method == "sft" and (step.is_question or step.elements is not None)

    kept, left_out = with_elements(steps, also=has_a_target)
    for reason, count in left_out.items():
        log.warning("left out %d steps: %s", count, reason)
    return kept


def _announce(policy: Policy, learner: Learner, steps: Sequence[Step], val: Sequence[Step]) -> None:
    tokens = max(
        policy.token_counts(step)[1] for step in {s.screenshot.size: s for s in steps}.values()
    )
    weights = sum(weight.numel() for weight in learner.weights.values())
    log.info(
        f"training {weights:,} weights on {policy.path} ({policy.device}, "
        f"{policy.description()['precision']}): {len(steps):,} instructions, "
        f"{len(val):,} held out, up to {tokens:,} image tokens a screenshot"
    )


def _resolved(recipe: Recipe, policy: Policy) -> Recipe:
    """With what was left to the model and the hardware filled in."""
    description = policy.description() | {"max_pixels": policy.settings.max_pixels}
    return recipe.model_copy(update={key: description[key] for key in _MODEL_KEYS})


def _digests(
    recipe: Recipe, policy: Policy, steps: Sequence[Step], val: Sequence[Step]
) -> dict[str, str]:
    """Of whatever a recipe only names, so that a run cannot resume on something else."""
    digests = {
        "data": digest(steps),
        "validation data": digest(val),
        "base model": base_identity(policy.model),
    }
    start, source = Path(recipe.model), Path(recipe.reward.rpartition(":")[0])
    adapters = [start / folder / "adapter_model.safetensors" for folder in (".", "model")]
    return digests | {
        path.name: files_digest([path]) for path in (*adapters, source) if path.is_file()
    }
