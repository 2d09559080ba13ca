"""The modules whose operations a training kernel may replace: those that nobody has hooked, wrapped or patched."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import torch
from torch import nn

from ..model.generation import GLOBAL_HOOKS, MODELING
from ..model.layer_ops import Dropout, is_plain
from .snapshot import is_patched, our_classes

METHODS = {name for kind in our_classes() for name, value in vars(kind).items() if isinstance(value, FunctionType)}
Replacement = tuple[nn.Module, str, Any]  # a module, the name of a method, and what takes its place


def stock_modules(model: Any) -> set[nn.Module]:
    """A changed module keeps its own code, with all that is inside it."""
    kinds = {*our_classes(), nn.Linear, nn.LayerNorm, nn.ModuleList, Dropout}
    is_hooked = any(vars(nn.modules.module).get(name, True) for name in GLOBAL_HOOKS)
    is_changed = is_hooked or type(model).forward.__module__ != MODELING or any(map(is_patched, kinds))
    return set() if is_changed else set(untouched_within(model, kinds))


def untouched_within(parent: nn.Module, kinds: set[type]) -> Iterator[nn.Module]:
    for module in parent.children():
        if type(module) in kinds and is_untouched(module):
            yield module
            yield from untouched_within(module, kinds)


def is_untouched(module: nn.Module) -> bool:
    weights = [weight for weight in module._parameters.values() if weight is not None]
    return (
        is_plain(module, type(module))
        and METHODS.isdisjoint(vars(module))
        and not vars(module).get("gradient_checkpointing")  # it would run again after the stand-ins have left
        and all(type(each) is nn.Parameter and each.dtype == torch.float32 and each.is_contiguous() for each in weights)
    )


def rate_of(dropout: nn.Dropout) -> float:
    return dropout.p if dropout.training else 0.0


@contextmanager
def in_place(replacements: Iterable[Replacement]) -> Iterator[None]:
    vacant = [(vars(module), name, stand_in) for module, name, stand_in in replacements if name not in vars(module)]
    try:
        for fields, name, stand_in in vacant:
            fields[name] = stand_in
        yield
    finally:
        for fields, name, _ in vacant:
            fields.pop(name, None)
