"""Loading a policy, choosing which weights train, and saving it."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import LoraConfig, PeftConfig, PeftModel, get_peft_model
from safetensors import SafetensorError
from torch.utils.checkpoint import checkpoint
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor
from transformers.utils import cached_file

from clickwise.data.files import staged
from clickwise.errors import InputError, choose
from clickwise.models.architectures import ARCHITECTURES
from clickwise.models.hardware import pick_device, pick_dtype, tune_process
from clickwise.models.identity import base_identity, hub_revision
from clickwise.models.linear import streamline_adapters
from clickwise.models.policy import Policy
from clickwise.models.settings import FILE, Settings

log = logging.getLogger(__name__)


def load_policy(
    model: str | Path,
    *,
    device: str = "auto",
    precision: str = "auto",
    fp32_weights: bool = False,
    **overrides: object,
) -> Policy:
    """A hub id, a model or adapter folder, or a run. `overrides` replace its saved settings.

    `fp32_weights` is for weights that will be trained, which must not pass through bf16.
    """
    folder = Path(model).expanduser()
    if (folder / "recipe.yaml").is_file() and not (folder / "config.json").exists():
        folder /= "model"
        if not folder.is_dir():
            raise InputError(f"{model}: this run has not finished; repeat its train command")
    # A mistyped runs/sft must not be looked up on the hub.
    if not folder.exists() and (str(model).startswith(".") or Path(*folder.parts[:1]).exists()):
        raise InputError(f"{model}: no such model folder or run; correct the path")
    name = str(folder.resolve()) if folder.exists() else str(model)
    where = pick_device(device)
    dtype = pick_dtype(where, precision)
    tune_process(where)
    transformers.logging.disable_progress_bar()
    try:
        settings = Settings.load(_file(name, FILE), overrides)
        weights, processor = _load(name, torch.float32 if fp32_weights else dtype)
    except InputError as error:
        raise InputError(f"{model}: {error}") from None
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"{model}: cannot be loaded ({cause}); name a hub id, a model folder or a run"
        ) from error
    if settings.base and settings.base != base_identity(weights):
        raise InputError(
            f"{model}: its base, {weights.name_or_path}, has changed since it was trained; "
            "put the old weights back, or train it again"
        )
    if settings.max_pixels:
        ARCHITECTURES[weights.config.model_type].limit_pixels(processor, settings.max_pixels)
    streamline_adapters(weights)
    return Policy(weights.to(where).eval().requires_grad_(False), processor, settings, dtype)


def _file(model: str, name: str) -> Path | None:
    """One of a model's files, from its folder or the hub, if it has that file."""
    found = cached_file(model, name, _raise_exceptions_for_missing_entries=False)
    return Path(found) if found else None


def _load(name: str, dtype: torch.dtype) -> tuple[Any, Any]:
    """Only safetensors are read, and no code that comes with a model is run."""
    adapter = PeftConfig.from_pretrained(name) if _file(name, "adapter_config.json") else None
    if adapter and not _file(name, "adapter_model.safetensors"):
        raise InputError("the adapter has no adapter_model.safetensors; save it in that format")
    base = adapter.base_model_name_or_path if adapter else name
    safely = {"trust_remote_code": False, "revision": adapter.revision if adapter else None}
    choose("architecture", AutoConfig.from_pretrained(base, **safely).model_type, ARCHITECTURES)
    model = AutoModelForImageTextToText.from_pretrained(
        base, dtype=dtype, use_safetensors=True, **safely
    )
    if adapter and not _file(name, "tokenizer_config.json"):
        processor = AutoProcessor.from_pretrained(base, **safely)
    else:
        processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)
    return PeftModel.from_pretrained(model, name) if adapter else model, processor


def make_trainable(
    policy: Policy, lora_rank: int, lora_alpha: float, *, vision: bool, checkpointing: bool
) -> Policy:
    """The policy with fp32 weights to train: an adapter, or with rank 0 the model's own.

    A model that already has an adapter goes on training that one. The old policy is used up.
    """
    model = policy.model
    if not lora_rank:
        model = model.merge_and_unload() if isinstance(model, PeftModel) else model
        frozen = set() if vision else set(policy.vision.tower.parameters())
        trained = [weight for weight in model.parameters() if weight not in frozen]
        for weight in frozen:
            weight.data = weight.data.to(policy.decoder.dtype)
    else:
        if not isinstance(model, PeftModel):
            model = _with_adapter(model, lora_rank, lora_alpha)
        elif (rank := model.peft_config["default"].r) != lora_rank:
            log.warning("the model's own adapter goes on training, at its rank of %d", rank)
        trained = [weight for name, weight in model.named_parameters() if "lora_" in name]
    for weight in trained:
        weight.data = weight.data.float()
        weight.requires_grad_()
    model.eval()  # no dropout: sampling and the update must see one distribution
    if checkpointing:
        # transformers' own switch acts only in training mode, which would bring dropout back.
        for layer in model.modules():
            if isinstance(layer, transformers.GradientCheckpointingLayer):
                layer.forward = partial(_checkpointed, layer.forward)
    streamline_adapters(model)
    trainable = Policy(model, policy.processor, policy.settings, policy.decoder.dtype)
    trainable.vision.trained = any(w.requires_grad for w in trainable.vision.tower.parameters())
    return trainable


def _checkpointed(forward: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    if not torch.is_grad_enabled():
        return forward(*arguments, **keywords)
    return checkpoint(partial(forward, **keywords), *arguments, use_reentrant=False)


def _with_adapter(model: Any, rank: int, alpha: float) -> Any:
    """LoRA on every linear layer of the decoder."""
    decoder = next(name for name, each in model.named_modules() if each is model.get_decoder())
    config = LoraConfig(r=rank, lora_alpha=alpha, target_modules=rf"{decoder}\..*_proj")
    return get_peft_model(model, config, revision=hub_revision(model))


def save_policy(policy: Policy, folder: Path) -> None:
    """Weights, preprocessing and dialect together. An adapter names its base model."""
    is_adapter = isinstance(policy.model, PeftModel)
    base = base_identity(policy.model) if is_adapter else None
    # The prompt is saved in full, so that a later wording cannot reach a trained model.
    settings = policy.settings.model_copy(update={"prompt": policy.template, "base": base})
    with staged(folder) as draft:
        options = {"save_embedding_layers": False} if is_adapter else {}
        policy.model.save_pretrained(draft, **options)
        policy.processor.save_pretrained(draft)
        (draft / "README.md").unlink(missing_ok=True)  # peft's blank model card
        (draft / FILE).write_text(settings.model_dump_json(indent=2), encoding="utf-8")
