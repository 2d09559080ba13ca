"""Triton kernels. Each equals a few lines of the model, in fewer launches and fewer passes over memory."""

from typing import Any

OPTIONS: dict[str, Any] = {"enable_fp_fusion": True}  # of every launch. Triton warns that this default is changing
