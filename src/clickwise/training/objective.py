"""The GRPO objective, as LPO (arXiv 2506.09373) and UILoop (arXiv 2604.06995) use it."""

import torch
from torch import Tensor

# Limited before the exponential: a limit after it would still leave a NaN gradient.
_MAX_EXPONENT = 20.0


def advantages(rewards: Tensor, divide_by_std: bool = True) -> Tensor:
    """[groups, G]: each reward against its group. Exactly 0 throughout a flat group."""
    centred = rewards - rewards.mean(dim=1, keepdim=True)
    scaled = centred / (rewards.std(dim=1, keepdim=True) + 1e-4) if divide_by_std else centred
    return scaled.masked_fill(is_flat(rewards)[:, None], 0)


def is_flat(rewards: Tensor) -> Tensor:
    """[groups]: whether every reply earned the same, so that the group teaches nothing."""
    return (rewards == rewards[:, :1]).all(dim=1)


def token_weights(lengths: Tensor, average: str) -> Tensor:
    """What each token of each reply counts for, so that a whole batch's tokens add up to 1."""
    if average == "token":
        return torch.full(lengths.shape, 1 / int(lengths.sum()))
    return 1 / (lengths * lengths.numel())


def clipped_loss(new: Tensor, old: Tensor, advantage: Tensor, low: float, high: float) -> Tensor:
    """Per token, from log-probabilities."""
    ratio = (new - old).clamp(max=_MAX_EXPONENT).exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - low, 1 + high) * advantage)


def kl_estimate(new: Tensor, reference: Tensor) -> Tensor:
    """Per token, from log-probabilities: exp(d) - d - 1."""
    d = (reference - new).clamp(max=_MAX_EXPONENT)
    return d.expm1() - d
