"""The step for batches of one shape: on our own kernels or compiled layer by layer, and on CUDA replayed as one graph.

Each of the three must first give the plain step's loss and gradients. If it does not, it is turned off.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ...acceleration.cuda.kernel_choice import runs_triton
from ...acceleration.cuda.recorder import Recorder
from ...acceleration.devices import first_line, is_out_of_memory
from ...acceleration.step_check import kept_random_numbers, step_fault, without_dropout
from ...acceleration.stock_modules import Replacement, stock_modules
from ...console import notice
from ...model.layer_ops import Dropout, is_plain
from ...model.modeling_transformer import Layer, Stack, VanillaForConditionalGeneration
from .summed_loss import Batch, SummedLoss

# Layers of a kind share one compilation, so a deep model starts as quickly as a shallow one.
COMPILED_METHODS: dict[Any, str] = {
    Layer: "forward",
    Stack: "add_positions",
    VanillaForConditionalGeneration: "packed_loss",
}

PATHS = {"has_kernels": "The Triton path", "compiles": "Compiling", "replays": "Replaying a CUDA graph"}
Step = Callable[[], Sequence[Tensor]]  # gives the loss and the gradients


def compile_method(method: Callable[..., Any]) -> Callable[..., Any]:
    # Inductor's fused kernel for the norms' two gradients was measured to be slower on an H100.
    return torch.compile(method, dynamic=False, options={"triton.mix_order_reduction": False})


class CompiledSteps:
    def __init__(self, summed_loss: SummedLoss, dtype: torch.dtype) -> None:
        self.summed_loss, self.model, self.dtype = summed_loss, summed_loss.model, dtype
        self.device = self.model.device
        self.has_kernels = suits_kernels(self.model, dtype)  # then nothing is left that the compiler would speed up
        self.compiles, self.replays = True, self.device.type == "cuda"
        self.recorder = Recorder(self.device)
        self.steps: dict[tuple[int, ...], tuple[Batch, Step]] = {}  # with the inputs, as a graph reads fixed addresses
        self.tables: dict[tuple[nn.Module, int], Tensor] = {}  # of positions; a graph keeps nothing alive

        # The rates are multiplied by this, so that the very kernels that train can be checked without dropout.
        self.dropout_switch = torch.ones((), device=self.device)
        dropouts = [module for module in self.model.modules() if isinstance(module, nn.Dropout) and module.p]
        self.switched = [module for module in dropouts if is_unchanged(module)]
        self.has_other_dropout = bool(self.model.config.attention_dropout) or len(self.switched) < len(dropouts)

    def run(self, batch: Batch) -> Sequence[Tensor]:
        """The next call may overwrite the results."""
        shape = (*batch["input_ids"].shape, *batch["labels"].shape)
        if shape not in self.steps:
            inputs = {name: value.to(self.device, copy=True) for name, value in batch.items()}
            # Trial passes must not use up random numbers, or a resumed run would draw other dropout masks.
            with kept_random_numbers(self.device):
                self.steps[shape] = inputs, self.prepare(inputs)
        inputs, step = self.steps[shape]
        for name, value in batch.items():
            inputs[name].copy_(value, non_blocking=True)
        return step()

    def prepare(self, inputs: Batch) -> Step:
        """The fastest step that agrees with the plain one."""
        scale = self.summed_loss.scale.clone()
        try:
            expected = self.plain_results(inputs)
            while self.has_kernels or self.compiles or self.replays:
                if step := self.attempt(inputs, expected):
                    return step
                self.steps.clear()
            return partial(self.summed_loss.with_gradients, inputs)
        finally:
            self.summed_loss.scale.copy_(scale)
            self.dropout_switch.fill_(1)

    def plain_results(self, inputs: Batch) -> Sequence[Tensor]:
        """fp16's loss scale is kept at the brink of overflowing, and begins beyond it. The check takes a lower one."""
        for _ in range(3 if self.dtype == torch.float16 else 1):
            self.summed_loss.scale /= 32
            with without_dropout(self.model):
                results = self.summed_loss.with_gradients(inputs)
            if torch.nn.utils.get_total_norm(results).isfinite():
                break
        return results

    def attempt(self, inputs: Batch, expected: Sequence[Tensor]) -> Step | None:
        """None if the kernels, compiling or replaying had to be turned off."""
        first = "has_kernels" if self.has_kernels else "compiles" if self.compiles else "replays"
        on_trial, fixes_rates = first, self.has_kernels or self.has_other_dropout
        try:
            work = partial(self.summed_loss.with_gradients, inputs, self.stand_ins(inputs))
            step: Step = work
            self.dropout_switch.fill_(0)
            with without_dropout(self.model) if fixes_rates else nullcontext():
                fault = step_fault(work(), expected, self.dtype)
                if self.replays and not fault:
                    on_trial = "replays"
                    step = (Recorder(self.device) if fixes_rates else self.recorder).record(work)
                    fault = step_fault(step(), expected, self.dtype)
            if fixes_rates and not fault:  # the rates are built into the step, which is made again
                step, on_trial = work, first
                work()
                if self.replays:
                    on_trial = "replays"
                    step = self.recorder.record(work)
        except Exception as error:  # no compiler, no Triton, or an operation that a graph cannot hold
            if is_out_of_memory(error):
                raise
            fault = first_line(error) or type(error).__name__
        if not fault:
            return step
        setattr(self, on_trial, False)
        notice(f"{PATHS[on_trial]} failed, so training goes on without it, more slowly: {fault}")
        return None

    def stand_ins(self, inputs: Batch) -> list[Replacement]:
        modules, longest = list(self.model.modules()), max(value.shape[1] for value in inputs.values())
        lookups = [self.position_lookup(module, longest) for module in modules if has_sinusoids(module)]
        if self.has_kernels:
            from ...acceleration.cuda.training import StandIns  # which needs Triton

            return [*lookups, *StandIns(self.model).replacements()]
        dropouts = [(each, "forward", switched_dropout(each.p, self.dropout_switch)) for each in self.switched]
        compiled: list[Replacement] = [
            (module, name, compile_method(getattr(module, name)))
            for module in modules
            for kind, name in COMPILED_METHODS.items()
            if self.compiles and isinstance(module, kind)
        ]
        return [*lookups, *dropouts, *compiled]

    def position_lookup(self, stack: Any, length: int) -> Replacement:
        """The compiler would compute a sine in fp64 for every number of every token."""
        table = stack.encode_positions(torch.arange(length, device=self.device)[None])[0].to(stack.dtype)
        table = self.tables.setdefault((stack, length), table)
        return stack, "encode_positions", lambda positions: table[positions]


def suits_kernels(model: Any, dtype: torch.dtype) -> bool:
    """They are for the paper's layers as they stand. The compiler takes any other."""
    if dtype != torch.bfloat16 or not runs_triton(model.device):
        return False
    layers = [module for module in model.modules() if isinstance(module, Layer)]
    parts = {part for layer in layers for part in layer.modules()}
    is_post_norm = bool(layers) and not any(layer.pre_norm or layer.dropout.p == 1 for layer in layers)
    return parts <= stock_modules(model) and is_post_norm


def switched_dropout(rate: float, switch: Tensor) -> Callable[[Tensor], Tensor]:
    """As the compiler itself spells it. A `partial` would make it compile each layer anew."""
    return lambda x: x * (torch.rand_like(x, dtype=torch.float32) >= rate * switch) * (1 / (1 - rate * switch))


def is_unchanged(module: nn.Dropout) -> bool:
    kind = type(module)
    return kind in (Dropout, nn.Dropout) and is_plain(module, kind) and kind.forward.__module__ == kind.__module__


def has_sinusoids(module: Any) -> bool:
    is_ours = getattr(getattr(module, "encode_positions", None), "__func__", None) is Stack.encode_positions
    return is_ours and module.config.positions == "sinusoidal"
