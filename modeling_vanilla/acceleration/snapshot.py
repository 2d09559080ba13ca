"""Whether a fast path may stand in for a model's modules, and whether they are still as it found them."""

import copy
import sys
from types import FunctionType, ModuleType
from typing import Any

from torch import nn

from ..model.generation import MODELING, calls_only_its_layers
from ..model.hf_integration import STOCK_MODULES
from ..model.layer_ops import Dropout, is_plain


def is_replaceable(model: Any) -> bool:
    """False if a user has wrapped, hooked, patched or replaced any module, or if dropout is on."""
    modules = list(model.modules())[1:]
    kinds = {type(module) for module in modules} - STOCK_MODULES
    return (
        calls_only_its_layers(model)
        and all(kind is Dropout or kind.__module__ == MODELING for kind in kinds)
        and not any(is_patched(kind) for kind in (*our_classes(), *STOCK_MODULES, Dropout))
        and all(is_plain(module, type(module)) and not has_own_methods(module) for module in modules)
        and not any(module.training for module in modules if type(module) in kinds)
        and all(type(parameter) is nn.Parameter for parameter in model.parameters())
    )


def our_files() -> list[ModuleType]:
    return [file for name, file in sys.modules.copy().items() if name.startswith(MODELING.rpartition(".")[0] + ".")]


def our_classes() -> list[type]:
    defined = vars(sys.modules[MODELING]).values()
    return [kind for kind in defined if isinstance(kind, type) and kind.__module__ == MODELING]


def is_patched(kind: type) -> bool:
    functions = [value for value in vars(kind).values() if isinstance(value, FunctionType)]
    return any(
        not function.__module__.startswith((kind.__module__, "torch.", "transformers.")) for function in functions
    )


def has_own_methods(module: nn.Module) -> bool:
    """Such a method is bound to the module, so a copy of the module could not run it."""
    return any(isinstance(getattr(type(module), name, None), FunctionType) for name in vars(module))


class Snapshot:
    """All that decides what a model computes, except the numbers in its weights.

    It is a copy of each module's fields, so that comparing takes one step a module and misses no setting.
    """

    def __init__(self, model: Any) -> None:
        self.config = model.config
        modules = list(model.modules())[1:]  # the model itself must stay free to be collected
        state = [model._modules, *map(vars, modules)]
        code = [vars(holder) for holder in (*our_classes(), *STOCK_MODULES, Dropout, *our_files())]
        self.namespaces = state + code
        self.fields = [
            {name: value.copy() if isinstance(value, dict) else value for name, value in fields.items()}
            for fields in state
        ] + [dict(names) for names in code]
        self.settings = copy.deepcopy(vars(self.config))
        self.parameters = list(model.parameters())
        self.places = self.where_the_weights_are()

    def where_the_weights_are(self) -> list[tuple[Any, ...]]:
        return [(weight.data_ptr(), weight.dtype, weight.shape, weight.stride()) for weight in self.parameters]

    def matches(self, model: Any) -> bool:
        try:
            same_fields = self.namespaces == self.fields and vars(model.config) == self.settings
        except RuntimeError:  # a tensor has been replaced, and tensors do not compare as a whole
            return False
        return same_fields and model.config is self.config and self.where_the_weights_are() == self.places
