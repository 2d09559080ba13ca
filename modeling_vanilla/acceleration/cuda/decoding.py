"""The search with steps of a fixed shape, which a CUDA graph can replay."""

import warnings
from collections.abc import Hashable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ...model.beam_search import rounded_up
from ...model.decoder_steps import SharedCacheStepper
from ...model.generation_options import GenerationCall
from ..devices import first_line, is_out_of_memory
from ..preambles import PreambleLoop, is_plain_search
from ..ranking import QuickLoop, QuickSearch
from ..twin import alike
from .graphs import MOST_ENCODED_TOKENS, Graphs, padded_length
from .kernel_choice import TiledTwin, runs_triton, without_cudnn_attention

STEPS_BETWEEN_LOOKS = 4  # to see which sentences are done, the host must wait for the GPU, which then stands idle


class GraphDecoder:
    """One model in one precision, with its graphs. A second thread does without them while the first has them."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self.twin = checked_kernel_twin(model, dtype) or TiledTwin(model, dtype)
        self.graphs, self.preambles = Graphs(model.device), dict[str, Any]()

    def is_current(self) -> bool:
        return True  # the twin takes the weights anew for each call

    def generate(self, model: Any, call: GenerationCall) -> Any:
        twin = self.twin.for_call(model, call)
        if self.graphs.failed or not is_plain_search(call) or not self.graphs.lock.acquire(blocking=False):
            return QuickLoop(call).run(twin)
        try:
            with without_cudnn_attention(), torch.cuda.device(model.device):
                return GraphLoop(call, self).run(twin)
        finally:
            call.options.pop("custom_generate", None)  # a cycle, which would hold the graphs after `model.cpu()`
            self.graphs.lock.release()


def checked_kernel_twin(model: Any, dtype: torch.dtype) -> TiledTwin | None:
    if dtype.itemsize != 2 or not runs_triton(model.device):
        return None
    try:
        from .kernel_twin import KernelTwin  # which needs Triton

        twin = KernelTwin(model, dtype)
        fault = twin.fault(model)
    except Exception as error:  # Triton needs a C compiler
        if is_out_of_memory(error):
            raise
        fault = first_line(error) or type(error).__name__
    if fault:
        warnings.warn(f"decoding goes on without the Triton kernels, more slowly: {fault}", stacklevel=2)
    return None if fault else twin


class GraphLoop(PreambleLoop):
    def __init__(self, call: GenerationCall, decoder: GraphDecoder) -> None:
        super().__init__(call, decoder.preambles)
        self.graphs, self.twin = decoder.graphs, decoder.twin

    def encode(self, encoder: Any, mask: Tensor | None) -> Tensor:
        source = self.call.source
        if source.numel() > MOST_ENCODED_TOKENS:
            return encoder(source, mask, return_dict=True).last_hidden_state
        with torch.inference_mode():
            return self.graphs.encode(encoder, source, torch.ones_like(source) if mask is None else mask)

    def search(
        self, model: Any, prefix: Tensor, limit: Tensor, memory: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Rounds the batch up to a shape that recurs. The extra sentences have a limit of 0, and so no steps."""
        if self.call.leaves_the_encoder_to_us:
            memory = self.encode(model.model.encoder, mask)
        if not self.rules.row_wise:
            return super().search(model, prefix, limit, memory, mask)
        (sentences, length), pad = memory.shape[:2], nn.functional.pad
        rows, columns = rounded_up(sentences, bits=2) - sentences, padded_length(length, model.config) - length
        mask = pad(prefix.new_ones(sentences, length) if mask is None else mask, (0, columns, 0, rows))
        prefix, memory = pad(prefix, (0, 0, 0, rows)), pad(memory, (0, 0, 0, columns, 0, rows))
        stepper = StaticStepper(model, prefix, memory, mask, self.policy.beams)
        search = GraphSearch(stepper, self.rules, self.policy, prefix, pad(limit, (0, rows)))
        search.use(self.graphs, self.twin)
        histories, scores = search.run()
        return histories[:sentences], scores[:sentences]


class StaticStepper(SharedCacheStepper):
    """Attention reads the whole cache, used or not, so that one step has the shapes of the next."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        cache = self.cache
        # What the first step would do on its way is done now, so that it is like any other.
        for index, layer in enumerate(self.decoder.layers):
            keys, values = cache.remember(index, partial(layer.encoder_attn.keys_and_values, self.memory))
        if not self.shared:
            cache.keys, cache.values = cache.allocate(keys, 0), cache.allocate(values, 0)
        self.memory = self.memory[..., :0]  # only its length is still read

        # A step looks its positions up, which is one kernel where their sinusoids are a dozen.
        self.encode_positions = self.decoder.encode_positions
        self.decoder = alike(self.decoder, self.decoder._modules, self.decoder._parameters)
        self.decoder.encode_positions = lambda positions: vars(cache)["encodings"][positions]

    def grow(self, steps: int) -> None:
        super().grow(steps)
        self.cache.window = len(self.cache.positions)
        count = min(self.shared + steps, self.decoder.config.position_limit)
        encodings = self.encode_positions(torch.arange(count, device=self.mask.device)[None])[0]
        vars(self.cache)["encodings"] = encodings.to(self.mask.dtype)  # with the state that moves into the arena


class GraphSearch(QuickSearch):
    size_bits = 2
    shapes: Hashable = None
    placed_shape = None

    def use(self, graphs: Graphs, twin: TiledTwin) -> None:
        self.graphs, self.rank = graphs, twin.ranking(self.policy.beams, self.vocab, self.policy.candidates)
        if self.rank:
            self.banned_until = self.length.new_zeros(len(twin.tiled["weight"]), dtype=torch.int32)  # of every token
            self.banned_until[self.rules.banned] = self.rules.banned_until.clamp(0, 2**31 - 1).int()

    def candidates(self) -> tuple[Tensor, Tensor]:
        if not self.rank or self.needs_python():
            return super().candidates()
        logits, bans = self.stepper.next_logits(self.tokens), (self.banned_until, self.length, self.rules.renormalise)
        return self.rank(self.log_p, logits, self.policy.candidates, *bans)

    def step(self) -> None:
        """Takes several. A sentence that is done stays as it is, so a few steps too many change nothing."""
        if self.needs_python():
            return super().step()
        if self.placed_shape != self.history.shape:
            self.shapes, self.placed_shape = self.graphs.place_state(self), self.history.shape
        end = min(self.steps + STEPS_BETWEEN_LOOKS, self.history.shape[2], max(self.all_limits))
        while self.steps < end and not self.needs_python():
            self.graphs.run("step", self.shapes, super().step)
            self.steps += 1
        self.steps -= 1  # `run` counts one
        return None

    def needs_python(self) -> bool:
        """A graph runs none."""
        rules = self.rules
        return bool(rules.criteria) or any(rules.acts(processor, self) for processor in rules.processors)
