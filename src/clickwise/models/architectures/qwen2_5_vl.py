"""Qwen2.5-VL: one grid of patches at the screenshot's own shape; M-RoPE."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from clickwise.dialects.frames import smart_resize
from clickwise.steps import Size


def limit_pixels(processor: Any, max_pixels: int) -> None:
    images = processor.image_processor
    least = min(images.size["shortest_edge"], max_pixels)  # both "edges" are areas
    images.size = type(images.size)(shortest_edge=least, longest_edge=max_pixels)


def tower(model: Any) -> list[nn.Module]:
    return [model.model.visual]


def features(model: Any, inputs: Mapping[str, Tensor]) -> Tensor:
    encoded = model.model.get_image_features(inputs["pixel_values"], inputs["image_grid_thw"])
    return encoded.pooler_output[0]


def positions(model: Any, inputs: Mapping[str, Tensor]) -> Tensor:
    ids, _ = model.model.get_rope_index(
        inputs["input_ids"], inputs["mm_token_type_ids"], image_grid_thw=inputs["image_grid_thw"]
    )
    return ids[:, 0]


def grid(processor: Any, size: Size) -> tuple[Size, Size]:
    images = processor.image_processor
    unit = images.patch_size * images.merge_size
    seen = smart_resize(size, unit, images.size["shortest_edge"], images.size["longest_edge"])
    return seen, (seen[0] // unit, seen[1] // unit)
