"""What happens at each training step. It follows from the step's number, so a run can resume."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

from clickwise.data import by_screenshot
from clickwise.steps import Step
from clickwise.training.recipe import Recipe


@dataclass(frozen=True)
class Batch:
    steps: list[Step]
    learning_rate: float
    seed: int

    @property
    def seeds(self) -> list[int]:
        """One for each step, so that its draws do not depend on which rank makes them."""
        chance = random.Random(self.seed)
        return [chance.getrandbits(32) for _ in self.steps]


class Schedule:
    def __init__(self, steps: Sequence[Step], recipe: Recipe) -> None:
        self._recipe = recipe
        self._pools: dict[float, list[Step]] = {}
        for step in steps:
            self._pools.setdefault(step.weight, []).append(step)
        shown = sum(_shown(weight, pool) for weight, pool in self._pools.items())
        self._per_epoch = math.ceil(shown / recipe.batch_size)
        self._planned = math.ceil(recipe.epochs * self._per_epoch)
        self._shuffled: dict[int, list[Step]] = {}
        self.length = recipe.max_steps or self._planned

    def batch(self, number: int) -> Batch:
        """For training step `number`, counted from 1."""
        epoch, index = divmod(number - 1, self._per_epoch)
        size = self._recipe.batch_size
        steps = self._order(epoch)[index * size : (index + 1) * size]
        seed = random.Random(f"{self._recipe.seed}/step/{number}").getrandbits(32)
        return Batch(steps, self._learning_rate(number), seed)

    def _order(self, epoch: int) -> list[Step]:
        """Screenshots are shuffled whole, or in large parts, so that a batch has few of them."""
        if epoch not in self._shuffled:
            shuffle = random.Random(f"{self._recipe.seed}/epoch/{epoch}").sample
            screens: list[list[Step]] = []
            for weight, pool in self._pools.items():
                rounds, rest = divmod(_shown(weight, pool), len(pool))
                screens += by_screenshot(pool) * rounds + by_screenshot(shuffle(pool, rest))
            if most := self._recipe.steps_per_screenshot:
                mixed = (shuffle(each, len(each)) for each in screens)
                screens = [each[i : i + most] for each in mixed for i in range(0, len(each), most)]
            screens = shuffle(screens, len(screens))
            self._shuffled = {epoch: [s for each in screens for s in shuffle(each, len(each))]}
        return self._shuffled[epoch]

    def _learning_rate(self, number: int) -> float:
        """A linear rise, then a linear fall over `epochs`. `max_steps` does not bend it."""
        recipe = self._recipe
        warmup = min(recipe.warmup_steps, self._planned // 5)  # or a short run is all warm-up
        rise = min(1, number / max(1, warmup))
        fall = (1 - recipe.final_learning_rate_share) * min(1, (number - 1) / self._planned)
        return recipe.learning_rate * rise * (1 - fall)


def _shown(weight: float, pool: list[Step]) -> int:
    """In each epoch. What is not a whole round of the pool is drawn afresh."""
    return max(1, round(weight * len(pool)))
