"""The model as a call to `generate()` sees it: the same layers, around faster matrix products.

Each call gets a twin of the modules, which shares their code and parameters. Only the prepared weights outlive the
call. They are kept beside the model and not in it, so copying, pickling and saving never meet them.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.modules import module as every_module

from .attention_kernels import attention_config
from .dropout import Dropout
from .graphs import Graphs, Recorder
from .memory import SPARE
from .packed import Int8Product, PackedProduct, Product, has_kernels
from .precision import NARROWEST_WORTH_PACKING, choose_dtype
from .projection import is_plain

ALIKE_IN_TRAINING = {nn.Linear, nn.LayerNorm, nn.Embedding, nn.Identity, nn.ModuleList}
STOCK = {*ALIKE_IN_TRAINING, Dropout}
MODELING = __name__.rpartition(".")[0] + ".modeling_transformer"
JOINED = {"self_attn": ("q_proj", "k_proj", "v_proj"), "encoder_attn": ("k_proj", "v_proj")}
SETTINGS = ("eps", "activation", "pre_norm")  # what a CUDA graph records of a module, besides its weights
# cuDNN compiles its attention anew for each shape.
WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


class Prepared:
    """One model's weights in one precision."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        on_cpu = model.device.type == "cpu"
        self.kind: type[Product] = Product
        self.product_dtype = self.dtype = dtype  # of the matrix products, and of everything else
        if dtype == torch.int8:
            self.kind, self.product_dtype, self.dtype = Int8Product, torch.float32, torch.float32
        elif on_cpu and has_kernels(dtype) and model.config.d_model >= NARROWEST_WORTH_PACKING:
            self.kind, self.dtype = PackedProduct, torch.float32
        self.attention = attention_config(dtype) if on_cpu and model.config._attn_implementation == "sdpa" else None
        self.products: dict[int, Product] = {}
        self.parameters: dict[int, Tensor] = {}
        self.graphs = Graphs(model.device) if Recorder.works_on(model.device) else None

    def twin(self, module: nn.Module, name: str = "") -> Any:
        if type(module) is nn.Linear:
            return self.product(module)
        twin: Any = object.__new__(type(module))
        fields = vars(twin)
        fields.update(vars(module))
        for wrapper in ("forward", "_compiled_call_impl", "_original_forward"):  # bound to the original
            fields.pop(wrapper, None)
        group = JOINED.get(name, ())
        children = {
            child_name: self.product(*map(module._modules.get, group))
            if child_name in group
            else self.twin(child, child_name)
            for child_name, child in module._modules.items()
            if child is not None
        }
        parameters = {key: None if value is None else self.cast(value) for key, value in module._parameters.items()}
        fields.update(children, **parameters)  # found at once, where nn.Module would search for them
        fields["_modules"] = {key: child for key, child in children.items() if isinstance(child, nn.Module)}
        fields["_parameters"] = parameters
        if fields.get("activation") is nn.functional.relu:
            fields["activation"] = torch.relu_  # nothing else reads its input
        if group and self.attention:
            fields["config"] = self.attention
        return twin.forward if type(module) in (nn.LayerNorm, Dropout) else twin  # there are no hooks to look for

    def product(self, *layers: Any) -> Product:
        if id(layers[0]) not in self.products:
            self.products[id(layers[0])] = self.kind(list(layers), self.product_dtype)
        return self.products[id(layers[0])]

    def cast(self, parameter: Tensor) -> Tensor:
        if id(parameter) not in self.parameters:
            self.parameters[id(parameter)] = parameter.detach().to(self.dtype)
        return self.parameters[id(parameter)]


class Fingerprint:
    """Differs once a weight has changed. Version counters are not enough: merging LoRA, for one, goes around them."""

    def __init__(self, modules: list[nn.Module]) -> None:
        places = [(module, value) for module in modules for value in module._parameters.values() if value is not None]
        self.layout: list[Any] = [
            (id(module), id(value), value.data_ptr(), value.dtype, value.shape) for module, value in places
        ]
        self.layout += [vars(module).get(name) for module in modules for name in SETTINGS]
        self.layout.append(repr(vars(modules[0].config)))
        weights = {id(value): value.detach() for _, value in places}.values()
        self.versions = [weight._version for weight in weights if not weight.is_inference()]
        bits = (weight.view(INTEGERS[weight.itemsize]) for weight in weights)
        self.sums = torch.cat([rows.sum(1, dtype=rows.dtype) if rows.ndim == 2 else rows for rows in bits])

    def matches(self, other: "Fingerprint") -> bool:
        return (self.layout, self.versions) == (other.layout, other.versions) and torch.equal(self.sums, other.sums)


KEPT: WeakKeyDictionary[nn.Module, tuple[Fingerprint, dict[torch.dtype, Prepared]]] = WeakKeyDictionary()
PREPARING = threading.Lock()


def release(model: nn.Module) -> None:
    KEPT.pop(model, None)
    SPARE.clear()


def calls_only_its_layers(model: Any) -> bool:
    """Whether the search may call the decoder itself, and pass `forward()` by. Accelerate's autocast does not count."""
    replaced = {"forward", "prepare_inputs_for_generation"} & vars(model).keys()
    if "_original_forward" in vars(model):
        replaced.discard("forward")
    hooked = model._forward_hooks or model._forward_pre_hooks
    hooked = hooked or every_module._global_forward_hooks or every_module._global_forward_pre_hooks
    ours = all(type(module).forward.__module__ == MODELING for module in (model, model.model))
    return ours and not replaced and not hooked and is_plain(model.model, type(model.model))


def is_replaceable(model: Any, modules: list[nn.Module]) -> bool:
    """False if a user has wrapped, hooked or replaced any module, or if dropout is on."""
    return (
        calls_only_its_layers(model)
        and all(type(module) in STOCK or type(module).__module__ == MODELING for module in modules[1:])
        and all(is_plain(module, type(module)) for module in modules[1:])
        and not any(module.training for module in modules if type(module) not in ALIKE_IN_TRAINING)
        and all(
            type(value) is nn.Parameter
            for module in modules
            for value in module._parameters.values()
            if value is not None
        )
    )


def prepared_twin(model: Any, modules: list[nn.Module], dtype: torch.dtype) -> tuple[Any, Graphs | None]:
    with PREPARING:
        fingerprint = Fingerprint(modules)
        if model not in KEPT or not KEPT[model][0].matches(fingerprint):
            KEPT[model] = fingerprint, {}
        precisions = KEPT[model][1]
        if dtype not in precisions:
            precisions[dtype] = Prepared(model, dtype)
        return precisions[dtype].twin(model), precisions[dtype].graphs


@contextmanager
def for_decoding(model: Any, precision: str | None, shared: bool) -> Iterator[tuple[Any, Graphs | None]]:
    """The model or its twin, set up for `precision`, and its CUDA graphs if they are free.

    `shared` says that the caller brings a loop or a cache, which then meets the model itself if the precision allows.
    """
    modules, device = list(model.modules()), model.device.type
    replaceable = is_replaceable(model, modules)
    dtype = choose_dtype(model, precision, replaceable)
    with ExitStack() as stack:
        graphs = None
        if precision is None and (shared or not replaceable or torch.is_autocast_enabled(device)):
            pass
        elif not replaceable:
            stack.enter_context(torch.autocast(device, dtype) if dtype != model.dtype else nullcontext())
        else:
            model, graphs = prepared_twin(model, modules, dtype)
            stack.enter_context(torch.autocast(device, enabled=False))
        if graphs is not None and not graphs.failed and graphs.lock.acquire(blocking=False):
            stack.callback(graphs.lock.release)
            stack.enter_context(sdpa_kernel(WITHOUT_CUDNN))
            yield model, graphs
        else:
            yield model, None
