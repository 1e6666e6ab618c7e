"""Attention over packed trees, plugged into the stock decoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from clickwise.models.attention_kernels import additive, masked_attention
from clickwise.models.tree import Tree

IMPLEMENTATION = "clickwise_tree"
_BLOCK = 512  # queries under one mask

# (layer, queries, keys, values, scale) to outputs. All are [1, heads, tokens, head width].
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **context: Any
) -> tuple[Tensor, None]:
    """The decoder hands `attend` down as a keyword, which activation checkpointing keeps."""
    attend: Attend = context["attend"]
    query, key = query.to(value.dtype), key.to(value.dtype)  # rotary tables may be in fp32
    return attend(module.layer_idx, query, key, value, context["scaling"]).transpose(1, 2), None


AttentionInterface.register(IMPLEMENTATION, _attention)


@dataclass(frozen=True)
class _Block:
    """A run of one tree's nodes, and all that they attend to."""

    queries: int
    keys: slice | Tensor
    mask: Tensor | None = None  # None is causal


class PackedAttention:
    """Attention for trees laid end to end. No mask is ever as large as a long trunk squared."""

    def __init__(self, trees: Sequence[Tree], device: torch.device, dtype: torch.dtype) -> None:
        self._sizes = [len(tree) for tree in trees]
        self._blocks = [_blocks(tree, device, dtype) for tree in trees]

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float
    ) -> Tensor:
        outputs = []
        per_tree = (each.split(self._sizes, dim=2) for each in (query, key, value))
        for blocks, queries, keys, values in zip(self._blocks, *per_tree, strict=True):
            per_block = queries.split([block.queries for block in blocks], dim=2)
            for block, own in zip(blocks, per_block, strict=True):
                seen = keys[:, :, block.keys], values[:, :, block.keys]
                outputs.append(masked_attention(own, *seen, block.mask, scale).transpose(1, 2))
        return torch.cat(outputs, dim=1).transpose(1, 2)


def _blocks(tree: Tree, device: torch.device, dtype: torch.dtype) -> list[_Block]:
    nodes = torch.arange(len(tree))
    trunk = len(tree.trunk) if len(tree.trunk) > _BLOCK else 0  # a short one is masked too
    blocks = [_Block(trunk, slice(trunk))] if trunk else []
    for queries in nodes[trunk:].split(_BLOCK):
        # In depth-first order, any ancestor outside a run is an ancestor of the run's first node.
        before = nodes[: queries[0]]
        keys = torch.cat([before[tree.sees(queries[:1], before)[0]], queries])
        mask = additive(tree.sees(queries, keys).to(device), dtype)
        contiguous = len(keys) == queries[-1] + 1
        blocks.append(
            _Block(len(queries), slice(len(keys)) if contiguous else keys.to(device), mask)
        )
    return blocks
