"""The model's forward for batches of the usual shape: compiled layer by layer and, on CUDA, replayed as one graph."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import Seq2SeqLMOutput

from ...console import notice
from ...model.modeling_transformer import Layer, Stack, VanillaForConditionalGeneration

# Layers of a kind share one compilation, so a deep model starts as quickly as a shallow one.
COMPILED_METHODS = {Layer: "forward", Stack: "add_positions", VanillaForConditionalGeneration: "packed_loss"}
PACKED_INPUTS = {"input_ids", "segment_ids", "decoder_input_ids", "decoder_segment_ids", "labels"}

Batch = dict[str, Tensor]


@contextmanager
def replaced(owner: object, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Replaces a method of one object for a while."""
    earlier = vars(owner).get(name)
    vars(owner)[name] = replacement
    try:
        yield
    finally:
        del vars(owner)[name]
        if earlier is not None:
            vars(owner)[name] = earlier


def compile_method(method: Callable[..., Any]) -> Callable[..., Any]:
    # Inductor's fused kernel for the norms' two gradients was measured to be slower on an H100.
    return torch.compile(method, dynamic=False, options={"triton.mix_order_reduction": False})


def capture_graph(work: Callable[[], Sequence[Tensor]]) -> Callable[[], Sequence[Tensor]]:
    """Records the kernels that `work` launches. Each replay overwrites the tensors that the last one returned."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # after a failed capture, `torch.cuda.graph` does not switch back by itself
        work()  # libraries allocate their workspaces on a stream's first use
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):  # NCCL has threads of its own
            outputs = work()

    def replay() -> Sequence[Tensor]:
        graph.replay()
        return outputs

    return replay


class SummedLoss(nn.Module):
    """The model's own forward on a packed batch, with its pieces compiled."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model, self.plain_forward = model, model.forward
        self.pieces = [
            (module, name, compile_method(getattr(module, name)))
            for module in model.modules()
            for kind, name in COMPILED_METHODS.items()
            if isinstance(module, kind)
        ]

    def forward(self, batch: Batch) -> Tensor:
        with ExitStack() as stack:
            for piece in self.pieces:
                stack.enter_context(replaced(*piece))
            return self.plain_forward(**batch, num_items_in_batch=1).loss

    def with_gradients(self, batch: Batch) -> Sequence[Tensor]:
        """The loss, then its gradients. Aliases stand in for the weights, so that DDP's hooks do not see this pass."""
        aliases = {name: weight.detach().requires_grad_() for name, weight in self.trained_weights().items()}
        loss = torch.func.functional_call(self, aliases, (batch,))
        return loss.detach(), *torch.autograd.grad(loss, list(aliases.values()))

    def trained_weights(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


class KnownGradients(torch.autograd.Function):
    """Hands autograd gradients that are already computed, so that accumulation and DDP work as usual."""

    @staticmethod
    def forward(ctx: Any, results: Sequence[Tensor], *weights: Tensor) -> Tensor:
        loss, *ctx.gradients = results
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, *torch._foreach_mul(ctx.gradients, scale)  # new tensors, which the next replay leaves alone


class CompiledForward:
    """Stands in for `model.forward`. Any other shape or kind of call goes to the plain one."""

    def __init__(self, model: nn.Module, usual_shape: tuple[int, ...]) -> None:
        self.model, self.usual_shape = model, usual_shape
        self.summed_loss = SummedLoss(model)
        self.weights = list(self.summed_loss.trained_weights().values())
        self.inputs: Batch = {}  # a graph reads fixed addresses
        self.run: Callable[[], Sequence[Tensor]] | None = None
        functools.update_wrapper(self, model.forward, updated=())  # transformers reads forward's signature

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        batch = {name: value for name, value in kwargs.items() if value is not None}
        token_count = batch.pop("num_items_in_batch", None)
        is_packed = not args and token_count is not None and batch.keys() == PACKED_INPUTS
        if is_packed and self.model.training and torch.is_grad_enabled() and batch["labels"].shape == self.usual_shape:
            if not self.inputs:
                self.inputs = {name: value.to(self.weights[0].device, copy=True) for name, value in batch.items()}
                self.prepare()
            if self.run is not None and batch["input_ids"].shape == self.inputs["input_ids"].shape:
                for name, value in batch.items():
                    self.inputs[name].copy_(value, non_blocking=True)
                return Seq2SeqLMOutput(loss=KnownGradients.apply(self.run(), *self.weights) / token_count)
        return self.summed_loss.plain_forward(*args, **kwargs)

    def prepare(self) -> None:
        work, device = functools.partial(self.summed_loss.with_gradients, self.inputs), self.weights[0].device
        # Trial passes must not use up random numbers, or a resumed run would draw other dropout masks.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            try:
                work()
                self.run = work
                if can_capture(device):
                    self.run = capture_graph(work)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # no compiler, no Triton, or an operation that a graph cannot hold
                failed = "Capturing a CUDA graph" if self.run else "Compiling"
                reason = str(error).strip().partition("\n")[0]
                notice(f"{failed} failed, so training goes on without it, more slowly: {reason}")


def can_capture(device: torch.device) -> bool:
    return device.type == "cuda"
