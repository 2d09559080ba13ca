"""The search with steps of a fixed shape, which a CUDA graph can replay."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers.modeling_outputs import BaseModelOutput

from ...model.beam_search import rounded_up
from ...model.decoder_steps import SharedCacheStepper
from ...model.generation_options import GenerationCall
from ..ranking import QuickLoop, QuickSearch
from ..twin import JoiningTwin
from .graphs import MOST_ENCODED_TOKENS, Graphs, padded_length

# cuDNN compiles its attention anew for each shape.
WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class GraphDecoder:
    """One model in one precision, with its graphs. A second thread does without them while the first has them."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self.twin, self.graphs = JoiningTwin(model, dtype), Graphs(model.device)

    def is_current(self) -> bool:
        return True  # the twin takes the weights anew for each call

    def generate(self, model: Any, call: GenerationCall) -> Any:
        twin = self.twin.for_call(model, call)
        if self.graphs.failed or not self.graphs.lock.acquire(blocking=False):
            return QuickLoop(call).run(twin)
        try:
            with sdpa_kernel(WITHOUT_CUDNN):
                return GraphLoop(call, self.graphs).run(twin)
        finally:
            self.graphs.lock.release()


class GraphLoop(QuickLoop):
    def __init__(self, call: GenerationCall, graphs: Graphs) -> None:
        super().__init__(call)
        self.graphs = graphs

    def run(self, model: Any) -> Any:
        source, options = self.call.source, self.call.options
        if self.call.leaves_the_encoder_to_us and source is not None and source.numel() <= MOST_ENCODED_TOKENS:
            mask = options.get("attention_mask", torch.ones_like(source))
            with torch.inference_mode():
                options["encoder_outputs"] = BaseModelOutput(self.graphs.encode(model.model.encoder, source, mask))
        return super().run(model)

    def search(
        self, model: Any, prefix: Tensor, limit: Tensor, memory: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Rounds the batch up to a shape that recurs. The extra sentences have a limit of 0, and so no steps."""
        if not self.rules.row_wise:
            return super().search(model, prefix, limit, memory, mask)
        (sentences, length), pad = memory.shape[:2], nn.functional.pad
        rows, columns = rounded_up(sentences, bits=2) - sentences, padded_length(length, model.config) - length
        mask = pad(prefix.new_ones(sentences, length) if mask is None else mask, (0, columns, 0, rows))
        prefix, memory = pad(prefix, (0, 0, 0, rows)), pad(memory, (0, 0, 0, columns, 0, rows))
        stepper = StaticStepper(model, prefix, memory, mask, self.policy.beams)
        search = GraphSearch(stepper, self.rules, self.policy, prefix, pad(limit, (0, rows)))
        search.graphs = self.graphs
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

    def grow(self, steps: int) -> None:
        super().grow(steps)
        self.cache.window = len(self.cache.positions)


class GraphSearch(QuickSearch):
    size_bits = 2
    graphs: Graphs
    replay: Callable[[], None] | None = None
    replayed_shape = None

    def step(self) -> None:
        rules = self.rules
        if rules.criteria or any(rules.acts(processor, self) for processor in rules.processors):
            return super().step()  # a graph runs no Python
        if self.replay is None or self.replayed_shape != self.history.shape:
            self.replay, self.replayed_shape = self.graphs.stepping(self, super().step), self.history.shape
        return self.replay()
