"""A CUDA card made of the CPU, with the rules that break GPU code.

Its tensors say that they are on `cuda:0` and refuse to mix with the host's. It counts each wait for the device and
each launch. Its graphs replay fixed addresses, run no Python, and fail as torch's do. It knows nothing of real
kernels, of speed, or of CUDA's own autocast lists.
"""

import itertools
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from unittest import mock
from weakref import WeakSet, ref

import torch
from accelerate.state import AcceleratorState
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from transformers.utils import import_utils

GPU = torch.device("cuda", 0)
ANSWERS = {Tensor.device.__get__: GPU, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
READS = {"_local_scalar_dense", "item", "is_nonzero", "nonzero", "equal", "masked_select", "allclose"}
INDEXING = {"index", "index_put_", "_index_put_impl_"}
PRODUCTS = {"linear", "matmul", "mm", "addmm", "bmm"}
STREAMS = 32


def tensors_in(*things):
    return [leaf for leaf in tree_leaves(things) if isinstance(leaf, Tensor)]


class Card:
    def __init__(self, bf16=True, memory=80 * 2**30):
        self.bf16, self.memory = bf16, memory
        self.storages, self.graphs = WeakSet(), WeakSet()
        self.waits, self.launches, self.recorded, self.replayed = Counter(), 0, 0, 0
        self.capturing, self.generator_is_stuck, self.used_pools = None, False, set()
        self.thread = threading.local()
        self.next_stream = itertools.cycle(range(1, STREAMS + 1))
        # A test plants its faults in these two.
        self.before_kernel = lambda name, tensors: None
        self.after_replay = lambda graph: None

    def holds(self, tensor):
        return tensor.untyped_storage() in self.storages

    def bytes_in_use(self):
        return sum(storage.nbytes() for storage in self.storages)

    def forbid_in_capture(self, what):
        if self.capturing:
            self.capturing.is_invalid = True
            raise RuntimeError(f"CUDA error: {what} is not permitted when a stream is capturing")

    def wait(self, what):
        self.forbid_in_capture(what)
        self.waits[what] += 1

    def blas_handle(self):
        if not hasattr(self.thread, "handle"):
            self.forbid_in_capture("cublasCreate")
            self.thread.handle = True

    @contextmanager
    def in_this_thread(self):
        self.thread.target = self.thread.stream = None
        with Calls(self), Kernels(self):
            yield

    @contextmanager
    def on_stream(self, stream):
        earlier, self.thread.stream = self.thread.stream, stream
        try:
            yield
        finally:
            self.thread.stream = earlier

    @contextmanager
    def installed(self):
        def on_cpu(function):
            return lambda *args, **kwargs: function(
                *("cpu" if arg == "cuda" else arg for arg in args),
                **{name: "cpu" if arg == "cuda" else arg for name, arg in kwargs.items()},
            )

        rng = {
            "get_rng_state": lambda *_: self.forbid_in_capture("reading the generator") or torch.get_rng_state(),
            "set_rng_state": lambda *_: None,  # the card draws from the CPU's generator
        }
        cuda = {
            **dict.fromkeys(["set_device", "empty_cache", "_lazy_init"], lambda *_: None),
            "_initialized": True,
            "is_available": lambda: True,
            "device_count": lambda: 1,
            "current_device": lambda: 0,
            "is_bf16_supported": lambda including_emulation=True: self.bf16 or including_emulation,
            "get_device_capability": lambda *_: (9, 0) if self.bf16 else (7, 5),
            "get_device_properties": lambda *_: SimpleNamespace(total_memory=self.memory, major=9 if self.bf16 else 7),
            "synchronize": lambda *_: self.wait("synchronize"),
            "device": lambda *_: nullcontext(),
            "Stream": lambda **_: Stream(next(self.next_stream)),
            "current_stream": lambda: Stream(0),
            "stream": self.on_stream,
            "current_blas_handle": self.blas_handle,
            "graph_pool_handle": object,
            "CUDAGraph": lambda: Graph(self),
            "is_current_stream_capturing": lambda: self.capturing is not None,
        }
        accelerator = {name: cuda[name] for name in ("is_available", "current_stream", "synchronize")}
        accelerator["current_accelerator"] = lambda *_, **__: torch.device("cuda")
        with ExitStack() as stack:
            for patch in (
                mock.patch.multiple(torch.cuda, **cuda, **rng),
                mock.patch.multiple(torch.cuda.random, **rng),
                mock.patch.multiple(torch.accelerator, **accelerator),
                mock.patch.object(Tensor, "pin_memory", lambda tensor, *_: tensor),
                mock.patch.object(torch.autocast, "__init__", on_cpu(torch.autocast.__init__)),
                mock.patch.object(torch, "is_autocast_enabled", on_cpu(torch.is_autocast_enabled)),
                mock.patch.object(torch, "get_autocast_dtype", on_cpu(torch.get_autocast_dtype)),
                mock.patch.object(torch.version, "cuda", None),  # so that nothing takes it for one that runs Triton
                mock.patch.dict("os.environ"),
            ):
                stack.enter_context(patch)
            forget_the_hardware()
            stack.callback(forget_the_hardware)
            with self.in_this_thread():
                yield self


def forget_the_hardware():
    AcceleratorState._reset_state(reset_partial_state=True)
    for name, function in vars(import_utils).items():
        if ("cuda" in name or "gpu" in name or "tf32" in name) and hasattr(function, "cache_clear"):
            function.cache_clear()


class Stream(int):
    def wait_stream(self, other):
        """The CPU does one thing at a time."""

    def is_capturing(self):
        return torch.cuda.is_current_stream_capturing()


class Calls(TorchFunctionMode):
    """Sees each call from Python, and decides where its results lie."""

    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        card, kwargs = self.card, dict(kwargs or {})
        is_there = any(map(card.holds, tensors_in(args, kwargs)))
        if function in ANSWERS and is_there:
            return ANSWERS[function]
        if function is Tensor.numpy and is_there:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if function is Tensor.tolist and is_there:
            card.wait("tolist")
        if function in (Tensor.to, Tensor.cuda, Tensor.cpu):
            return self.move(function, *args, **kwargs)
        if kwargs.get("device") is not None and function is not torch._C._nn._parse_to:
            asked = torch.device(kwargs["device"])
            is_there, kwargs["device"] = asked.type == "cuda", "cpu" if asked.type == "cuda" else asked
        with self.results_on(is_there):
            return function(*args, **kwargs)

    def move(self, function, tensor, *args, copy=False, **kwargs):
        card, dtype, non_blocking = self.card, None, False
        if function is not Tensor.to:
            device = GPU if function is Tensor.cuda else torch.device("cpu")
        else:
            device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
            device = GPU if any(map(card.holds, tensors_in(args))) else device
        goes_there = card.holds(tensor) if device is None else device.type == "cuda"
        if (crosses := goes_there != card.holds(tensor)) and (card.capturing or not non_blocking):
            card.wait("copy")
        with self.results_on(goes_there):
            return tensor.to(dtype or tensor.dtype, copy=copy or crosses)

    @contextmanager
    def results_on(self, is_there):
        earlier, self.card.thread.target = self.card.thread.target, is_there
        try:
            yield
        finally:
            self.card.thread.target = earlier


class Kernels(TorchDispatchMode):
    """Sees each kernel, those of the backward pass too."""

    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            return self.launch(kernel, args, kwargs or {})

    def launch(self, kernel, args, kwargs):
        card, name, inputs = self.card, kernel.overloadpacket.__name__, tensors_in(args, kwargs)
        if not card.thread.target and not any(map(card.holds, inputs)):
            return kernel(*args, **kwargs)
        self.apply_the_rules(kernel, name, args, inputs)
        if card.capturing:
            card.capturing.remember_what_changes(kernel, args, kwargs)
        result = kernel(*args, **kwargs)
        known = [tensor.untyped_storage() for tensor in inputs if name != "lift_fresh"]
        made = [tensor for tensor in tensors_in(result) if not any(tensor.untyped_storage() is each for each in known)]
        if card.thread.target is not False:
            card.storages.update(tensor.untyped_storage() for tensor in made)
        if card.capturing:
            card.capturing.memory += [tensor.untyped_storage() for tensor in made]
        writes = kernel._schema.is_mutable and torch.Tag.inplace_view not in kernel.tags
        if (made or writes) and "empty" not in name:
            if card.capturing:
                card.capturing.add(kernel, args, kwargs, result)
            else:
                card.launches += 1
        return result

    def apply_the_rules(self, kernel, name, args, inputs):
        card = self.card
        on_host = [tensor for tensor in inputs if tensor.ndim and not card.holds(tensor)]
        is_mixed = bool(on_host) and any(map(card.holds, inputs))
        if name in READS:
            card.wait(name)
        elif name in INDEXING and any(index is not None and index.dtype == torch.bool for index in args[1]):
            card.wait("boolean index")
        elif (name == "lift_fresh" and on_host) or (is_mixed and name in (*INDEXING, "copy_")):
            card.wait("copy")
        elif is_mixed and not name.endswith("_like") and "shallow_copy" not in name:
            raise RuntimeError(f"Expected all tensors to be on the same device, in {kernel}")
        if name in PRODUCTS:
            card.blas_handle()
        if card.generator_is_stuck and not card.capturing and torch.Tag.nondeterministic_seeded in kernel.tags:
            raise RuntimeError("Offset increment outside graph capture encountered unexpectedly.")
        card.before_kernel(name, inputs)


class Address:
    """A graph keeps alive only the memory that it has allocated itself."""

    def __init__(self, tensor, card):
        self.storage, self.dtype = ref(tensor.untyped_storage()), tensor.dtype
        self.layout = tensor.storage_offset(), tensor.shape, tensor.stride()
        self.constant = None if card.holds(tensor) else tensor

    def tensor(self):
        assert self.storage() is not None, "CUDA error: an illegal memory access was encountered"
        return torch.empty(0, dtype=self.dtype).set_(self.storage(), *self.layout)


class Graph:
    def __init__(self, card):
        self.card, self.kernels, self.memory, self.changed, self.is_invalid = card, [], [], [], False

    def capture_begin(self, pool, capture_error_mode):
        card = self.card
        self.pool, self.stream, self.random_state = pool, card.thread.stream, torch.get_rng_state()
        if pool in card.used_pools and not any(graph.pool is pool for graph in card.graphs):
            raise RuntimeError("use_count > 0 INTERNAL ASSERT FAILED: this pool has ended")
        card.used_pools.add(pool)
        card.graphs.add(self)
        card.capturing, card.generator_is_stuck = self, True

    def remember_what_changes(self, kernel, args, kwargs):
        given = dict(zip((argument.name for argument in kernel._schema.arguments), args, strict=False)) | kwargs
        for argument in kernel._schema.arguments:
            if argument.alias_info and argument.alias_info.is_write:
                self.changed += [(tensor.detach(), tensor.clone()) for tensor in tensors_in(given.get(argument.name))]

    def add(self, kernel, *tensors):
        self.kernels.append((kernel, *tree_map_only(Tensor, lambda tensor: Address(tensor, self.card), tensors)))

    def capture_end(self):
        """Recording runs nothing, so all that it did is undone."""
        self.card.capturing = None
        with unobserved():
            for tensor, before in reversed(self.changed):
                tensor.copy_(before)
            torch.set_rng_state(self.random_state)
        self.changed = []
        if self.is_invalid:
            raise RuntimeError("CUDA error: operation failed due to a previous error during capture")
        self.card.generator_is_stuck = False
        self.card.recorded += 1

    def replay(self):
        self.card.launches += 1
        self.card.replayed += 1
        with unobserved():
            for kernel, *addresses in self.kernels:
                args, kwargs, result = tree_map_only(Address, Address.tensor, addresses)
                for place, value in zip(tensors_in(result), tensors_in(kernel(*args, **kwargs)), strict=True):
                    place.copy_(value)
            self.card.after_replay(self)


@contextmanager
def unobserved():
    core = torch._C
    with core.DisableTorchFunction(), core._DisableTorchDispatch(), core._DisableAutocast(), torch.inference_mode():
        yield
