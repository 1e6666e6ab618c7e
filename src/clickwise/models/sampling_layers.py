"""The decoder's linear layers, rearranged for sampling."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from torch.nn.functional import linear

from clickwise.models.hardware import has_onednn
from clickwise.models.lean_layers import adapter_of, is_plain_lora

Forward = Callable[[Tensor], Tensor]

_SAME_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))


class SamplingLayers:
    """Decoding's time goes on the number of operations, so each layer is left with few.

    A CPU gets a copy of the weights in oneDNN's layout, with adapters merged in, and layers that
    read one input joined. In bf16, a change below a weight's precision is lost in the merge.
    Elsewhere nothing is copied but the adapters, which are cast and scaled once.
    """

    def __init__(self, decoder: nn.Module, head: nn.Module, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._packs = has_onednn(next(head.parameters()).device, dtype)
        if self._packs:
            self._groups = [*_groups(decoder), *_groups(head)]
        else:
            self._groups = [[each] for each in decoder.modules() if is_plain_lora(each)]
        self._frozen: dict[nn.Module, list[Forward]] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For passes without gradients. Layers that train are made afresh each time."""
        originals = {layer: layer.forward for group in self._groups for layer in group}
        try:
            self._swap_in()
            yield
        except BaseException:
            self._frozen.clear()  # a pass that was cut short may have left outputs waiting
            raise
        finally:
            for layer, forward in originals.items():
                layer.forward = forward

    def _swap_in(self) -> None:
        # One scratch tensor for all: a temporary between each two packed weights would leave
        # the heap half holes.
        scratch = torch.empty(0, dtype=self._dtype)
        for group in self._groups:
            forwards = self._frozen.get(group[0]) or (
                _packed(group, scratch) if self._packs else [_with_adapter(group[0], self._dtype)]
            )
            if not any(each.requires_grad for layer in group for each in layer.parameters()):
                self._frozen[group[0]] = forwards
            for layer, forward in zip(group, forwards, strict=True):
                layer.forward = forward


def _with_adapter(layer: Any, dtype: torch.dtype) -> Forward:
    down, up, scale = adapter_of(layer)
    weight, bias, down, up = layer.weight, layer.bias, down.to(dtype).T, (up * scale).to(dtype).T

    def forward(x: Tensor) -> Tensor:
        return linear(rows := x[0], weight, bias).addmm_(rows @ down, up)[None]

    return forward


def _packed(group: Sequence[Any], scratch: Tensor) -> list[Forward]:
    sizes, dtype = [len(layer.weight) for layer in group], scratch.dtype
    weight = scratch.resize_(sum(sizes), group[0].weight.shape[1])
    for layer, own in zip(group, weight.split(sizes), strict=True):
        own.copy_(layer.weight)
        if is_plain_lora(layer):
            down, up, scale = adapter_of(layer)
            own.addmm_(up.to(dtype), down.to(dtype), alpha=scale)
    bias = None if group[0].bias is None else torch.cat([each.bias for each in group]).to(dtype)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
    multiply = torch.ops.mkldnn._linear_pointwise.default

    def forward(x: Tensor) -> Tensor:
        return multiply(x if x.dtype == dtype else x.to(dtype), packed, bias, "none", [], "")

    return _shared(forward, sizes) if len(group) > 1 else [forward]


def _shared(forward: Forward, sizes: list[int]) -> list[Forward]:
    """Whichever layer is called first computes the outputs of all."""
    waiting: dict[int, Tensor] = {}

    def part(index: int, x: Tensor) -> Tensor:
        if not waiting:
            waiting.update(enumerate(forward(x).split_with_sizes(sizes, -1)))
        return waiting.pop(index)

    return [partial(part, index) for index in range(len(sizes))]


def _groups(module: nn.Module) -> Iterator[list[nn.Module]]:
    """Every linear layer, with those that read the same input together."""
    if _is_linear(module):
        yield [module]
    elif type(module) is not LoraLinear:  # other kinds of adapter are left to peft
        children: dict[str, Any] = dict(module.named_children())
        for names in _SAME_INPUT:
            are_linear = all(_is_linear(children.get(name)) for name in names)
            if are_linear and len({children[name].bias is None for name in names}) == 1:
                yield [children.pop(name) for name in names]
        for child in children.values():
            yield from _groups(child)


def _is_linear(module: Any) -> bool:
    return is_plain_lora(module) or isinstance(module, nn.Linear)
