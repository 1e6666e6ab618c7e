"""Muon: momentum, orthogonalised, so that every direction moves alike.

torch's own takes one matrix at a time, and an adapter has hundreds of small ones.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAMW_RMS = 0.2  # of an update, so that the two take like learning rates


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                by_shape[len(weight), weight.numel() // len(weight)].append(weight)
        for shape, weights in by_shape.items():
            updates = _orthogonalised(torch.stack([self._ahead(w).view(shape) for w in weights]))
            rate = group["lr"] * _ADAMW_RMS * math.sqrt(max(shape))
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(
                weights, list(map(Tensor.reshape_as, updates, weights)), alpha=-rate
            )

    def _ahead(self, weight: Tensor) -> Tensor:
        """Nesterov's momentum."""
        assert weight.grad is not None
        if not (state := self.state[weight]):
            state["momentum"] = torch.zeros_like(weight)
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """[count, rows, columns], each with its singular values taken to about 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, b * gram + c * gram @ gram, x, beta=a)
    return x
