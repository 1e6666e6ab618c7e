"""Leaner linear layers. They compute what the stock ones do, with less overhead."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from torch.nn.functional import linear

from clickwise.models.hardware import has_onednn

Forward = Callable[[Tensor], Tensor]


def streamline_adapters(model: nn.Module) -> None:
    """Cast each small fp32 adapter down, where peft would cast every activation up."""
    for module in model.modules():
        if _is_plain_lora(module):
            module.forward = partial(_adapted, module)


class PackedLinears:
    """On a CPU, decoding is much faster with adapters merged and weights in oneDNN's layout.

    In bf16, a change to a weight that is below its precision is lost in the merge.
    """

    def __init__(self, decoder: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._layers = list(_linears(decoder)) if has_onednn(device, dtype) else []
        self._frozen: dict[nn.Module, Forward] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For passes without gradients. Layers that train are packed afresh each time."""
        originals = [layer.forward for layer in self._layers]
        # One scratch tensor for all: a temporary between each two packed weights would leave
        # the heap half holes.
        scratch = torch.empty(0, dtype=self._dtype)
        try:
            for layer in self._layers:
                layer.forward = self._frozen.get(layer) or self._pack(layer, scratch)
            yield
        finally:
            for layer, forward in zip(self._layers, originals, strict=True):
                layer.forward = forward

    def _pack(self, layer: Any, scratch: Tensor) -> Forward:
        weight = scratch.resize_(layer.weight.shape).copy_(layer.weight)
        bias = None if layer.bias is None else layer.bias.to(self._dtype)
        if _is_plain_lora(layer):
            down, up, scale = _adapter(layer, self._dtype)
            weight.addmm_(up, down, alpha=scale)
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
        multiply, dtype = torch.ops.mkldnn._linear_pointwise.default, self._dtype

        def forward(x: Tensor) -> Tensor:
            return multiply(x if x.dtype == dtype else x.to(dtype), packed, bias, "none", [], "")

        if not any(each.requires_grad for each in layer.parameters()):
            self._frozen[layer] = forward
        return forward


def _linears(module: nn.Module) -> Iterator[nn.Module]:
    if _is_plain_lora(module) or isinstance(module, nn.Linear):
        yield module
    elif type(module) is not LoraLinear:  # other kinds of adapter are left to peft
        for child in module.children():
            yield from _linears(child)


def _is_plain_lora(module: Any) -> bool:
    return (
        type(module) is LoraLinear
        and not module.lora_variant
        and module.lora_B["default"].bias is None
    )


def _adapter(layer: Any, dtype: torch.dtype) -> tuple[Tensor, Tensor, float]:
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    return down.to(dtype), up.to(dtype), layer.scaling["default"]


def _adapted(layer: Any, x: Tensor) -> Tensor:
    down, up, scale = _adapter(layer, x.dtype)
    rows = x.flatten(0, -2)
    output = linear(rows, layer.base_layer.weight, layer.base_layer.bias)
    return output.addmm_(rows @ down.T, up.T, alpha=scale).view(*x.shape[:-1], -1)
