"""A fast training step beside the plain one. It runs on hardware that no test may have met."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

# Of a gradient's norm. Against fp32, rounding gives up to 0.13 in bf16 and 0.02 in fp16; a wrong kernel gives about 1.
# fp32 has room for TF32, which rounds as fp16 does.
TOLERANCES = {torch.float64: 0.05, torch.float32: 0.05, torch.float16: 0.08, torch.bfloat16: 0.3}
LOSS_TOLERANCE = 0.01
NOISE_FLOOR = 0.1  # of the mean norm. Some gradients, such as that of a key's bias, are nothing but rounding.


def kept_random_numbers(device: torch.device) -> AbstractContextManager[Any]:
    """What is drawn inside is drawn again afterwards."""
    return torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type)


@contextmanager
def without_dropout(model: Any) -> Iterator[None]:
    """The model stays in training mode, so that it takes the paths that training takes."""
    rates = {module: module.p for module in model.modules() if isinstance(module, nn.Dropout)}
    attention_rate, model.config.attention_dropout = model.config.attention_dropout, 0.0
    for module in rates:
        module.p = 0.0
    try:
        yield
    finally:
        model.config.attention_dropout = attention_rate
        for module, rate in rates.items():
            module.p = rate


def step_fault(found: Sequence[Tensor], plain: Sequence[Tensor], dtype: torch.dtype) -> str | None:
    """Each is a loss and then its gradients, from products in `dtype`. None if they differ only by rounding."""
    norms = torch.stack([each.float().norm() for each in plain]).cpu()
    pairs = zip(found, plain, strict=True)
    errors = torch.stack([(one.to(other.device).float() - other.float()).norm() for one, other in pairs]).cpu()
    if not errors.isfinite().all():
        return "a loss or a gradient is not finite"
    if errors[0] > LOSS_TOLERANCE * norms[0] + 1e-4:
        return f"the loss is {float(found[0]):.4g} where the plain step has {float(plain[0]):.4g}"
    shares = errors[1:] / (norms[1:] + NOISE_FLOOR * norms[1:].mean()).clamp(min=1e-30)
    if shares.max() > TOLERANCES[dtype]:
        return f"a gradient is {shares.max():.0%} away from the plain step's"
    return None
