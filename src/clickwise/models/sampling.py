"""Growing trees token by token: prefill once, keep one copy of every key and value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from clickwise.models.attention_kernels import additive, masked_attention
from clickwise.models.decoder import Decoder, starts
from clickwise.models.tree import Tree


@dataclass(frozen=True)
class Sampling:
    """All that decides how replies are drawn. A checkpoint's own defaults play no part."""

    count: int = 1
    temperature: float = 0.0  # 0 is greedy
    max_tokens: int = 128
    min_tokens: int = 0


class _Tip(NamedTuple):
    """The newest node of some replies that are the same so far, and so are computed once."""

    tree: int
    column: int  # its place among its tree's tips
    position: int
    rows: list[int]  # the replies
    token: int = 0
    parent: int = 0  # the column of the tip that it grew from


def grow(
    decoder: Decoder, trees: Sequence[Tree], sampling: Sampling, stop: int, draws: Tensor
) -> list[list[int]]:
    """`sampling.count` replies to each text of each tree, in order.

    `draws` [replies, max_tokens] holds the uniform numbers that pick the tokens.
    """
    tips: list[_Tip] = []
    last_nodes = []
    for index, (tree, start) in enumerate(zip(trees, starts(trees), strict=True)):
        for column, path in enumerate(tree.paths):
            rows = list(range(len(tips) * sampling.count, (len(tips) + 1) * sampling.count))
            tips.append(_Tip(index, column, tree.trunk.next_position + len(path) - 1, rows))
            last_nodes.append(start + path[-1])
    cache = _Cache(decoder, trees)
    hidden = decoder.run_trees(trees, cache.prefill)[last_nodes]
    axes = trees[0].trunk.positions.shape[:-1]

    replies: list[list[int]] = [[] for _ in draws]
    for length in range(sampling.max_tokens):
        logits = decoder.logits(hidden)
        if length < sampling.min_tokens:
            logits[:, stop] = -torch.inf
        chosen = _choose(logits, tips, sampling.temperature, draws[:, length])
        for row, token in chosen.items():
            replies[row].append(token)
        tips = _extend(tips, chosen, stop, len(trees))
        if not tips or length + 1 == sampling.max_tokens:
            break
        cache.advance(tips)
        inputs = decoder.embed(torch.tensor([tip.token for tip in tips]))
        positions = torch.tensor([tip.position for tip in tips]).expand(*axes, -1)
        hidden = decoder.run(inputs, positions, cache.decode)
    return replies


def _choose(logits: Tensor, tips: list[_Tip], temperature: float, draws: Tensor) -> dict[int, int]:
    """The next token of each unfinished reply."""
    if temperature == 0:
        best = logits.argmax(-1).tolist()
        return {row: token for tip, token in zip(tips, best, strict=True) for row in tip.rows}
    rows = pad_sequence([torch.tensor(tip.rows) for tip in tips], batch_first=True)
    cumulative = (logits / temperature).softmax(-1).cumsum(-1)
    thresholds = draws[rows].to(logits.device) * cumulative[:, -1:]
    drawn = torch.searchsorted(cumulative, thresholds, right=True).clamp(max=logits.shape[1] - 1)
    return {
        row: token
        for tip, tokens in zip(tips, drawn.tolist(), strict=True)
        for row, token in zip(tip.rows, tokens, strict=False)
    }


def _extend(tips: list[_Tip], chosen: dict[int, int], stop: int, trees: int) -> list[_Tip]:
    """A new tip for each distinct token that follows an old one. Finished replies drop out."""
    grown = []
    columns = [0] * trees
    for tip in tips:
        followers: dict[int, list[int]] = {}
        for row in tip.rows:
            if chosen[row] != stop:
                followers.setdefault(chosen[row], []).append(row)
        for token, rows in followers.items():
            grown.append(
                _Tip(tip.tree, columns[tip.tree], tip.position + 1, rows, token, tip.column)
            )
            columns[tip.tree] += 1
    return grown


class _Cache:
    """Keys and values as [trees, heads, slots, head width], and which slots each tip sees."""

    def __init__(self, decoder: Decoder, trees: Sequence[Tree]) -> None:
        self._device, self._dtype = decoder.device, decoder.dtype
        self._packed = decoder.attention(trees)
        self._sizes = [len(tree) for tree in trees]
        self._layers: dict[int, list[Tensor]] = {}
        shape = len(trees), max(len(tree.paths) for tree in trees), max(self._sizes)
        visible = torch.zeros(shape, dtype=torch.bool)  # [trees, tips, slots]
        for own, tree in zip(visible, trees, strict=True):
            last = torch.tensor([path[-1] for path in tree.paths])
            own[: len(last), : len(tree)] = tree.sees(last, torch.arange(len(tree)))
        self._visible = visible.to(self._device)

    def prefill(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float
    ) -> Tensor:
        self._layers[layer] = [
            pad_sequence(list(each[0].transpose(0, 1).split(self._sizes)), True).transpose(1, 2)
            for each in (key, value)
        ]
        return self._packed(layer, query, key, value, scale)

    def advance(self, tips: list[_Tip]) -> None:
        """Give each tree as many new slots as the bushiest one has tips."""
        trees, width = len(self._sizes), max(tip.column for tip in tips) + 1
        places = torch.tensor([tip.tree * width + tip.column for tip in tips], device=self._device)
        numbered = torch.tensor(list(enumerate(tip.parent for tip in tips)), device=self._device)
        sources, parents = numbered.new_zeros(trees * width, 2).index_copy(0, places, numbered).T
        every_tree = torch.arange(trees, device=self._device)[:, None]
        inherited = self._visible[every_tree, parents.view(trees, width)]
        own = torch.eye(width, dtype=torch.bool, device=self._device).expand(trees, -1, -1)
        self._visible = torch.cat([inherited, own], dim=2)
        # Where no tree is short of tips, the flat order is already the padded one.
        self._padding = None if len(tips) == trees * width else (sources, places)
        self._mask: Tensor | None = None

    def decode(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        trees, width, used = self._visible.shape
        heads, size = key.shape[1], key.shape[3]
        groups = query.shape[1] // heads
        if self._mask is None:
            self._mask = additive(self._visible, self._dtype).repeat_interleave(groups, 1)[:, None]

        def padded(states: Tensor) -> Tensor:
            flat = states[0].transpose(0, 1)  # [tips, heads, head width]
            flat = flat.index_select(0, self._padding[0]) if self._padding else flat
            return flat.reshape(trees, width, heads, -1).transpose(1, 2)

        stores = self._layers[layer]
        for index, new in enumerate((key, value)):
            if stores[index].shape[2] < used:
                more = used - min(self._sizes) + 16 * width
                room = stores[index].new_empty(trees, heads, more, size)
                stores[index] = torch.cat([stores[index], room], dim=2)
            stores[index][:, :, used - width : used] = padded(new)
        # The query heads that share a key head become extra rows, so keys are read once.
        rows = padded(query).reshape(trees, heads, width * groups, size)
        keys, values = (store[:, :, :used] for store in stores)
        output = masked_attention(rows, keys, values, self._mask, scale)
        flat = (
            output.reshape(trees, heads, width, -1).transpose(1, 2).reshape(trees * width, -1, size)
        )
        flat = flat.index_select(0, self._padding[1]) if self._padding else flat
        return flat.transpose(0, 1)[None]
