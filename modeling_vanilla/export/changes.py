"""Finds where a user has changed a model. An export takes only the config and the weights, so it would lose that."""

import copy
import inspect
from collections.abc import Iterator
from itertools import chain

import torch
from torch import nn
from transformers import PreTrainedModel

from ..errors import UserError
from ..model.configuration_transformer import VanillaConfig
from ..model.modeling_transformer import VanillaForConditionalGeneration

# Methods and attributes that have no part in the logits of a trained model. `p` is the rate of dropout.
HARMLESS = {"__init__", "_init_weights", "packed_loss", "training", "p", "config", "layer_index"}


def require_unchanged(model: PreTrainedModel) -> None:
    """Compares the model with the one that our classes build from its config.

    Comparing their logits would not do: a change may show only on some inputs, such as long ones.
    """
    with torch.device("meta"):
        plain = VanillaForConditionalGeneration(copy.deepcopy(model.config))
    changes = chain(changed_modules(model, plain), changed_weights(model, plain), changed_settings(model.config))
    if change := next(changes, None):
        cure = "Undo the change, or run the model in Python with `Translator(model, tokenizer)`."
        if hasattr(model, "peft_config"):
            cure = "It has adapters, so export the result of `merge_and_unload()`."
        raise UserError(f"this model cannot be exported, because {change}, and the export would lose that. {cure}")


def changed_modules(model: PreTrainedModel, plain: nn.Module) -> Iterator[str]:
    modules = dict(model.named_modules(remove_duplicate=False))
    for path, expected in plain.named_modules(remove_duplicate=False):
        name, module = path or "the model", modules.get(path)
        if module is None:
            yield f"{name} has been removed"
        elif not isinstance(module, type(expected)):
            yield f"{name} has been replaced by {type(module).__module__}.{type(module).__name__}"
        else:
            yield from (f"{name} ({type(module).__name__}) has its own `{x}`" for x in overridden(module, expected))
            if hasattr(expected, "config") and module.config != model.config:
                yield f"{name} has a config of its own"
            if has_own_hooks(module):
                yield f"{name} has a forward hook"


def overridden(module: nn.Module, expected: nn.Module) -> list[str]:
    """The methods and the layer settings, such as `activation`, that a subclass or an assignment has replaced."""
    names = {name for name, _ in inspect.getmembers_static(type(expected), inspect.isroutine)}
    if not isinstance(expected, PreTrainedModel):  # whose settings are in its config
        names |= {name for name in vars(expected) if not name.startswith("_")}
    if "_original_forward" in vars(module) and type(module).forward is type(expected).forward:
        names.remove("forward")  # Accelerate has wrapped it for mixed precision
    look_up = inspect.getattr_static
    return sorted(name for name in names - HARMLESS if look_up(module, name, None) != look_up(expected, name))


def has_own_hooks(module: nn.Module) -> bool:
    """transformers' hooks, such as the one for gradient checkpointing, change no output."""
    hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    return any(not getattr(hook, "__module__", "").startswith("transformers.") for hook in hooks)


def changed_weights(model: nn.Module, plain: nn.Module) -> Iterator[str]:
    found, expected = ({(name, x.shape) for name, x in each.state_dict().items()} for each in (model, plain))
    for name, _ in sorted(found ^ expected):
        if name != "model.shared.weight":  # no layer reads it, and PEFT leaves it behind when it unties a model
            yield f"the weight {name} has been added, removed or resized"


def changed_settings(config: VanillaConfig) -> Iterator[str]:
    """The settings that hand a part of the work to a user's code."""
    if config.positions == "none":
        yield "positions='none' leaves the order of the words to code of your own"
    if config._attn_implementation not in (None, "eager", "sdpa"):
        yield f"its attention is computed by {config._attn_implementation!r}"
