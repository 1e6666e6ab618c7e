"""Our data and rewards, for TRL's GRPOTrainer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clickwise.workflows.similarities import reward_named
from clickwise.workflows.training import handed_over


@dataclass(frozen=True)
class ForTrl:
    dataset: Any  # for train_dataset
    reward: Callable[..., list[float]]  # for reward_funcs
    processor: Any  # for processing_class: it holds the pixel cap that the reward assumes


def for_trl(recipe: str | Path, data: str | Path, **settings: Any) -> ForTrl:
    """The recipe gives the model, dialect, prompt, pixel cap and reward. TRL has its own others."""
    from datasets import Dataset

    plan, policy, steps = handed_over(recipe, data, settings)
    pay = reward_named(plan.reward, plan.reward_options)

    def clickwise(completion_ids: list[list[int]], step: list[int], **_: Any) -> list[float]:
        pairs = zip((steps[index] for index in step), completion_ids, strict=True)
        return [pay(own, policy.read(own, tokens))["total"] for own, tokens in pairs]

    def filled(rows: dict[str, list[int]]) -> dict[str, Any]:
        own = [steps[index] for index in rows["step"]]
        prompts = [policy.messages(step, {"type": "image"}) for step in own]
        return rows | {"prompt": prompts, "image": [step.screenshot.pixels() for step in own]}

    policy.processor.tokenizer.padding_side = "left"
    numbers = Dataset.from_dict({"step": range(len(steps))})
    return ForTrl(numbers.with_transform(filled), clickwise, policy.processor)
