"""What makes training faster on each device. All of it is put around the model, and taken away afterwards."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from ...model.layer_ops import has_hooks
from .compiled_step import CompiledForward, replaced

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4  # glibc's malloc.h
STEPS_THAT_REPAY_COMPILING = 500
MINUTES_THAT_REPAY_COMPILING = 2


@contextmanager
def tuned(model: Any, usual_shape: tuple[int, ...], compile_layers: bool) -> Iterator[None]:
    """`usual_shape` is that of the labels of nearly every batch."""
    with ExitStack() as stack:
        if model.device.type == "cpu":
            stack.enter_context(plain_attention(model))
            if platform.libc_ver()[0] == "glibc":
                stack.enter_context(retained_memory())
        if compile_layers:
            stack.enter_context(replaced(model, "forward", CompiledForward(model, usual_shape)))
        yield


def compiling_pays(args: Any, steps: int, minutes: float | None) -> bool:
    """On a CPU, compiled layers are no faster: `docs/performance.md` has the measurements."""
    is_long = steps >= STEPS_THAT_REPAY_COMPILING and (minutes is None or minutes >= MINUTES_THAT_REPAY_COMPILING)
    return args.device.type == "cuda" and is_long


def reason_not_to_compile(model: torch.nn.Module, args: Any, is_sharded: bool) -> str | None:
    reasons = {
        "fp16's loss scale is not known when the compiled step takes its gradients": args.mixed_precision == "fp16",
        "torch_compile compiles the model in its own way": args.torch_compile,
        "FSDP or DeepSpeed manages the weights": is_sharded,
        "the layers use gradient checkpointing": is_checkpointed(model),
        "the model has hooks": is_observed(model),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def is_observed(model: torch.nn.Module) -> bool:
    """A replayed graph would not call a user's hooks."""
    return any(map(has_hooks, model.modules())) or any(parameter._backward_hooks for parameter in model.parameters())


def is_checkpointed(model: torch.nn.Module) -> bool:
    return any(getattr(module, "gradient_checkpointing", False) for module in model.modules())


@contextmanager
def plain_attention(model: Any) -> Iterator[None]:
    """On short rows, the backward pass of torch's fused CPU attention is several times slower than equation 1."""
    backend = model.config._attn_implementation
    model.config._attn_implementation = "eager" if backend == "sdpa" else backend
    try:
        yield
    finally:
        model.config._attn_implementation = backend


@contextmanager
def retained_memory() -> Iterator[None]:
    """glibc hands large blocks back to the system, so every step would fault all their pages in again."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # The values that glibc's own adaptation reaches in a program that uses large blocks
        for option, value in ((M_MMAP_MAX, 2**16), (M_MMAP_THRESHOLD, 2**25), (M_TRIM_THRESHOLD, 2**26)):
            libc.mallopt(option, value)
        libc.malloc_trim(0)
