"""Picking the device and the precision, and what is quick on them."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from clickwise.errors import InputError, choose

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def pick_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"device {name!r} cannot be used ({cause}); try 'auto'") from None


def pick_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """bf16 only where the hardware multiplies in it; emulated, it is slower than fp32."""
    if precision != "auto":
        return choose("precision", precision, {"bf16": torch.bfloat16, "fp32": torch.float32})
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(
    weight: torch.Tensor, dtype: torch.dtype, wanted: bool = True
) -> torch.autocast:
    """Full weights are trained in fp32, and cast as they are used."""
    return torch.autocast(weight.device.type, torch.bfloat16, wanted and weight.dtype != dtype)


@contextmanager
def memory_explained(advice: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        is_own_kind = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not is_own_kind and "allocate memory" not in str(error):  # as the CPU's allocator says
            raise
        raise InputError(f"out of memory; {advice}") from error


def has_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    usable = dtype == torch.float32 or dtype == pick_dtype(device)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and usable


@cache
def fused_attention_is_slow(device: torch.device, dtype: torch.dtype) -> bool:
    """Without AMX, torch's fused CPU attention gains nothing from bf16, though matmul does."""
    return (
        dtype == torch.bfloat16
        and has_onednn(device, dtype)
        and not torch.cpu._is_amx_tile_supported()
    )


def tune_process(device: torch.device) -> None:
    """Settings that hold for the whole process."""
    if device.type == "cuda":
        # cuDNN plans anew for each shape, and no two trees or decoding steps have the same.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return
    # oneDNN and torch each keep the kernels of 1,024 shapes, at about 0.5 MB a shape.
    for cache_size in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache_size, "160")
    if platform.libc_ver()[0] == "glibc":
        # By default glibc hands large tensors back to the kernel, and each layer faults them in.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
