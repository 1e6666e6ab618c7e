"""The trainable weights and their optimizer, all in fp32."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from clickwise.training.recipe import Recipe

log = logging.getLogger(__name__)


class Learner:
    def __init__(self, model: torch.nn.Module, recipe: Recipe) -> None:
        self.weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        self._max_norm = recipe.max_grad_norm
        self._optimizer = torch.optim.AdamW(
            self.weights.values(),
            recipe.learning_rate,
            weight_decay=recipe.weight_decay,
            fused=True,
        )

    def update(self, learning_rate: float) -> float | None:
        """Apply the accumulated gradient and return its norm; or skip one that is not finite."""
        norm = torch.nn.utils.clip_grad_norm_(self.weights.values(), self._max_norm, foreach=True)
        if finite := bool(norm.isfinite()):
            self._optimizer.param_groups[0]["lr"] = learning_rate
            self._optimizer.step()
        else:
            log.warning("skipped an update whose gradient was not finite; lower learning_rate")
        self._optimizer.zero_grad()
        return float(norm) if finite else None

    def snapshot(self) -> dict[str, Tensor]:
        return {name: weight.detach().clone() for name, weight in self.weights.items()}

    @contextmanager
    def as_of(self, snapshot: dict[str, Tensor]) -> Iterator[None]:
        """The model as it once was, without a second copy of its frozen weights."""
        current = {name: weight.data for name, weight in self.weights.items()}
        try:
            for name, weight in self.weights.items():
                weight.data = snapshot[name]
            with torch.no_grad():
                yield
        finally:
            for name, weight in self.weights.items():
                weight.data = current[name]

    def state(self, optimizer: bool = True) -> dict[str, Tensor]:
        tensors = {f"weight/{name}": weight.detach() for name, weight in self.weights.items()}
        for name, weight in self.weights.items() if optimizer else ():
            moments = self._optimizer.state.get(weight, {})
            tensors |= {f"{kind}/{name}": value for kind, value in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for key, value in tensors.items():
            kind, _, name = key.partition("/")
            weight = self.weights[name]
            if kind == "weight":
                weight.detach().copy_(value)
            else:
                self._optimizer.state[weight][kind] = value.to(weight.device, copy=True)
