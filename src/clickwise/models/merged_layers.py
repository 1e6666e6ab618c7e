"""The decoder's linear layers, rearranged for sampling."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from torch.nn.functional import linear

from clickwise.models.hardware import has_onednn, has_room_for_a_copy
from clickwise.models.lean_layers import adapter_of, is_plain_lora

Forward = Callable[[Tensor], Tensor]

_SAME_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))


class MergedLinears:
    """A copy of the weights for decoding, whose time goes on the number of products.

    Adapters are merged in, and layers that read one input are joined. A CPU gets oneDNN's layout.
    In bf16, a change to a weight that is below its precision is lost in the merge.
    """

    def __init__(self, decoder: nn.Module, head: nn.Module, dtype: torch.dtype) -> None:
        self._dtype, self._device = dtype, next(head.parameters()).device
        self._packs = has_onednn(self._device, dtype)
        self._groups = list(_groups(decoder))
        if self._packs:
            self._groups += _groups(head)
        elif not has_room_for_a_copy(self._device, dtype, decoder):
            self._groups = []
        self._frozen: dict[nn.Module, list[Forward]] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For passes without gradients. Layers that train are merged afresh each time."""
        originals = {layer: layer.forward for group in self._groups for layer in group}
        # One scratch tensor for all: a temporary between each two packed weights would leave
        # the heap half holes.
        scratch = torch.empty(0, dtype=self._dtype, device=self._device)
        try:
            for group in self._groups:
                forwards = self._frozen.get(group[0]) or self._merged(group, scratch)
                for layer, forward in zip(group, forwards, strict=True):
                    layer.forward = forward
            del scratch
            yield
        except BaseException:
            self._frozen.clear()  # a pass that was cut short may have left outputs waiting
            raise
        finally:
            for layer, forward in originals.items():
                layer.forward = forward

    def _merged(self, group: Sequence[Any], scratch: Tensor) -> list[Forward]:
        sizes = [len(layer.weight) for layer in group]
        weight = scratch.resize_(sum(sizes), group[0].weight.shape[1])
        for layer, own in zip(group, weight.split(sizes), strict=True):
            own.copy_(layer.weight)
            if is_plain_lora(layer):
                down, up, scale = adapter_of(layer)
                own.addmm_(up.to(self._dtype), down.to(self._dtype), alpha=scale)
        biases = [layer.bias.to(self._dtype) for layer in group if layer.bias is not None]
        forward = self._product(weight, torch.cat(biases) if biases else None)
        forwards = _shared(forward, sizes) if len(group) > 1 else [forward]
        if not any(each.requires_grad for layer in group for each in layer.parameters()):
            self._frozen[group[0]] = forwards
        return forwards

    def _product(self, weight: Tensor, bias: Tensor | None) -> Forward:
        if not self._packs:
            return partial(linear, weight=weight.clone(), bias=bias)
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
        multiply, dtype = torch.ops.mkldnn._linear_pointwise.default, self._dtype
        return lambda x: multiply(
            x if x.dtype == dtype else x.to(dtype), packed, bias, "none", [], ""
        )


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
