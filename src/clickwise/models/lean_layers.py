"""Stand-ins for stock layers. Each computes the same, in fewer operations or less memory."""

from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, linear, rms_norm, silu
from transformers.activations import GELUTanh, SiLUActivation

from clickwise.models.hardware import has_onednn

# Others, such as Gemma's, scale differently.
_PLAIN_NORMS = {
    f"{family}RMSNorm" for family in ("Llama", "Qwen2", "Qwen2VL", "Qwen2_5_VL", "Qwen3VLText")
}
_GATED = {f"{family}MLP" for family in ("Llama", "Qwen2", "Qwen3VLText")}


def streamline_adapters(model: nn.Module) -> None:
    for module in model.modules():
        if is_plain_lora(module):
            module.forward = partial(_adapted, module)


def streamline_blocks(model: nn.Module) -> None:
    module: Any
    for module in list(model.modules()):
        if type(module).__name__ in _PLAIN_NORMS:
            module.forward = partial(_normed, module)
        elif type(module).__name__ in _GATED and isinstance(module.act_fn, SiLUActivation):
            module.forward = partial(_gated, module)
        elif isinstance(getattr(module, "activation_fn", None), GELUTanh) and (
            type(getattr(module, "fc1", None)) is nn.Linear
        ):
            module.fc1.forward = partial(_linear_then_gelu, module.fc1)
            module.activation_fn = nn.Identity()


def is_plain_lora(module: Any) -> bool:
    return (
        type(module) is LoraLinear
        and not module.lora_variant
        and module.lora_B["default"].bias is None
    )


def adapter_of(layer: Any) -> tuple[Tensor, Tensor, float]:
    """Down, up, and the scale of their product."""
    return layer.lora_A["default"].weight, layer.lora_B["default"].weight, layer.scaling["default"]


def without_blank_adapters(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """A new adapter adds nothing. At rank 0 it takes no time or memory either."""
    blank: dict[str, Tensor] = {}
    for name, up in weights.items():
        if name.endswith("lora_B.default.weight") and up.ndim == 2 and not up.any():
            down = name.replace("lora_B", "lora_A")
            blank |= {name: up[:, :0].clone(), down: weights[down][:0].clone()}
    return weights | blank


def _adapted(layer: Any, x: Tensor) -> Tensor:
    base, adapter = layer.base_layer, adapter_of(layer)
    if not len(adapter[0]):
        return base(x)
    rows = _Adapted.apply(x.flatten(0, -2), base.weight, base.bias, *adapter)
    return rows.view(*x.shape[:-1], -1)


class _Adapted(torch.autograd.Function):
    """A frozen layer and its small fp32 adapter, cast down. peft casts every activation up."""

    @staticmethod
    def forward(
        context: Any,
        rows: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        down: Tensor,
        up: Tensor,
        scale: float,
    ) -> Tensor:
        down, up = down.to(rows.dtype), up.to(rows.dtype)
        narrow = linear(rows, down).mul_(scale)
        context.save_for_backward(rows, weight, down, up, narrow)
        context.scale = scale
        return linear(rows, weight, bias).addmm_(narrow, up.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight, down, up, narrow = context.saved_tensors
        of_output, of_input = gradients[0], None
        of_narrow = (of_output @ up).mul_(context.scale)
        if context.needs_input_grad[0]:
            of_input = (of_output @ weight).addmm_(of_narrow, down)
        return of_input, None, None, of_narrow.T @ rows, of_output.T @ narrow, None


def _normed(norm: Any, x: Tensor) -> Tensor:
    width, epsilon = x.shape[-1], norm.variance_epsilon
    if not x.is_cpu:
        return norm.weight * rms_norm(x, (width,), eps=epsilon)
    # A CPU has a fused kernel only for layer norm, which is RMS norm where the mean is zero.
    centred = torch.cat([x, -x], dim=-1)
    return norm.weight * layer_norm(centred, (2 * width,), eps=epsilon)[..., :width]


def _gated(mlp: Any, x: Tensor) -> Tensor:
    gate, up = mlp.gate_proj(x), mlp.up_proj(x)
    return mlp.down_proj(_Gate.apply(gate, up) if gate.requires_grad else silu(gate).mul_(up))


class _Gate(torch.autograd.Function):
    """silu(gate) * up, without keeping silu(gate), one of a layer's widest tensors."""

    @staticmethod
    def forward(context: Any, gate: Tensor, up: Tensor) -> Tensor:
        context.save_for_backward(gate, up)
        return silu(gate).mul_(up)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (gate, up), [of_output] = context.saved_tensors, gradients
        return torch.ops.aten.silu_backward(of_output * up, gate), silu(gate).mul_(of_output)


def _linear_then_gelu(layer: nn.Linear, x: Tensor) -> Tensor:
    """oneDNN does both in one pass, but has no gradient for that."""
    weight = layer.weight
    is_frozen = not (weight.requires_grad or x.requires_grad)
    if is_frozen and x.dtype == weight.dtype and has_onednn(x.device, x.dtype):
        return torch.ops.mkldnn._linear_pointwise(x, weight, layer.bias, "gelu", [], "tanh")
    return gelu(linear(x, weight, layer.bias), approximate="tanh")
