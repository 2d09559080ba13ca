"""What makes training faster on each device. All of it is put around the model, and taken away afterwards."""

import ctypes
import math
import mmap
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from ...acceleration.cuda.kernel_choice import without_cudnn_attention
from ...model.layer_ops import has_hooks
from .packed_forward import Shape
from .summed_loss import replaced

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4  # glibc's malloc.h
MADV_HUGEPAGE = 14  # Linux's mman.h
STEPS_THAT_REPAY_COMPILING = 500
MINUTES_THAT_REPAY_COMPILING = 2
GPU_STEPS_A_MINUTE = 1000  # about base's, on a fast card
MOST_COMPILED_SHAPES = 3  # torch stops compiling a function after 8 variants


@contextmanager
def tuned(model: Any, forward: Callable[..., Any] | None = None) -> Iterator[None]:
    """`forward` stands in for the model's own."""
    with ExitStack() as stack:
        if model.device.type == "cpu":
            stack.enter_context(plain_attention(model))
            if platform.libc_ver()[0] == "glibc":
                stack.enter_context(retained_memory())
        if model.device.type == "cuda":
            stack.enter_context(without_cudnn_attention())
        if forward is not None:
            stack.enter_context(replaced(model, "forward", forward))
        yield


def compiling_pays(args: Any, steps: int, minutes: float | None) -> bool:
    """On a CPU, compiled layers are no faster: `docs/performance.md` has the measurements."""
    is_long = steps >= STEPS_THAT_REPAY_COMPILING and (minutes is None or minutes >= MINUTES_THAT_REPAY_COMPILING)
    return args.device.type == "cuda" and is_long


def shapes_to_compile(batches: Any, steps: int, minutes: float | None) -> list[Shape]:
    """The usual one, and those of long pairs if the run will meet them often enough."""
    epochs = min(steps, (minutes or math.inf) * GPU_STEPS_A_MINUTE) / len(batches.steps)
    usual, *wide = sorted(batches.groups, key=lambda group: -group.batch_count)
    repaid = [group for group in wide if epochs * group.batch_count >= STEPS_THAT_REPAY_COMPILING]
    return [batches.shape(group) for group in (usual, *repaid)][:MOST_COMPILED_SHAPES]


def reason_not_to_compile(model: torch.nn.Module, args: Any, is_sharded: bool) -> str | None:
    reasons = {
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
    ask_for_huge_pages(libc)
    try:
        yield
    finally:
        # The values that glibc's own adaptation reaches in a program that uses large blocks
        for option, value in ((M_MMAP_MAX, 2**16), (M_MMAP_THRESHOLD, 2**25), (M_TRIM_THRESHOLD, 2**26)):
            libc.mallopt(option, value)
        libc.malloc_trim(0)


def ask_for_huge_pages(libc: Any) -> None:
    """For the part of the heap that training is about to use. It takes no memory until it is touched."""
    size = os.sysconf("SC_PHYS_PAGES") // 4 * mmap.PAGESIZE
    libc.malloc.restype = ctypes.c_void_p
    if address := libc.malloc(ctypes.c_size_t(size)):
        libc.madvise(ctypes.c_void_p(address - address % mmap.PAGESIZE), ctypes.c_size_t(size), MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(address))
