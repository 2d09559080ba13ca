"""Which number format a call decodes in."""

import warnings
from typing import Any

import torch

from ..model.generation import PRECISIONS
from .cpu.products import has_kernels

NARROWEST_WORTH_PACKING = 128  # d_model; below it, calling a packed kernel takes longer than a plain product
NARROWEST_WORTH_QUANTISING = 256  # below it, rounding the inputs takes as long as the faster product saves


def choose_dtype(model: Any, precision: str | None, replaceable: bool) -> torch.dtype:
    """The dtype of the matrix products. `replaceable` says whether the model's linear layers may be swapped."""
    can_quantise = replaceable and model.device.type == "cpu" and has_kernels(torch.int8)
    if precision == "int8" and not can_quantise:
        needs = "an x86 processor" if replaceable else "a model in eval mode with no hooks or unmerged adapters"
        warnings.warn(f"int8 needs {needs}, so precision='auto' is used in its place", stacklevel=2)
        precision = "auto"
    if precision != "auto":
        return model.dtype if precision is None else PRECISIONS[precision]
    if model.dtype == torch.float64:
        return model.dtype
    if can_quantise and model.config.d_model >= NARROWEST_WORTH_QUANTISING:
        return torch.int8
    if model.device.type == "cuda" and model.dtype == torch.float32:
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return model.dtype
