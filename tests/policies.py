"""Policies set up for comparison with the stock model."""

import torch

from clickwise.models.weights import load_policy, make_trainable

EXACT = {"precision": "fp32", "prompt": "{instruction}", "device": "cpu"}


def frozen(folder, **options):
    return load_policy(folder, **EXACT | options)


def trainable(folder, rank=4, vision=False, checkpointing=False, **options):
    """With an adapter that already does something."""
    policy = frozen(folder, fp32_weights=not rank, **options)
    torch.manual_seed(0)
    policy = make_trainable(policy, rank, 8, vision=vision, checkpointing=checkpointing)
    for name, weight in policy.model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.05)
    return policy
