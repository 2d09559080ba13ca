"""Which number format a call decodes in."""

import warnings
from typing import Any

import torch

from ..model.generation import PRECISIONS

NARROWEST_WORTH_QUANTISING = 128  # d_model; a narrower model spends little of its time in matrix products


def has_kernels(model: Any) -> bool:
    """They are written for x86 processors with at least AVX2."""
    if model.device.type != "cpu" or model.dtype == torch.float64:
        return False
    from .cpu.kernels.compiling import has  # Numba takes a while to import

    return has("avx2") and has("fma")


def choose_dtype(model: Any, precision: str | None, replaceable: bool) -> torch.dtype:
    """The dtype of the matrix products. `replaceable` says whether the model's linear layers may be swapped."""
    can_quantise = precision in ("auto", "int8") and replaceable and has_kernels(model)
    if precision == "int8" and not can_quantise:
        needs = (
            "an x86 processor with AVX2" if replaceable else "a model in eval mode with no hooks or unmerged adapters"
        )
        warnings.warn(f"int8 needs {needs}, so precision='auto' is used in its place", stacklevel=2)
        precision = "auto"
    if precision != "auto":
        return model.dtype if precision is None else PRECISIONS[precision]
    if can_quantise and model.config.d_model >= NARROWEST_WORTH_QUANTISING:
        return torch.int8
    if model.device.type == "cuda" and model.dtype == torch.float32:
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return model.dtype
