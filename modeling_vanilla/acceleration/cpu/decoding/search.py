"""The one search, with the kernels' stepper: a batch is divided among the threads, and a few sentences share them."""

import copy
import math
import threading
from typing import Any

import numpy as np
import torch
import transformers as hf
from torch import Tensor

from ....model.beam_search import resized
from ....model.generation_options import GenerationCall
from ...preambles import FORCED, PreambleLoop, has_only_plain_processors
from ...ranking import QuickSearch
from ..kernels.sharing import shared_among
from ..threads import in_threads, thread_count
from .stepper import KernelStepper, Sources

MOST_CANDIDATES = 64  # the kernel keeps the best in a sorted list, which is slow for more
PART_TOKENS = 8192  # source tokens times beams. This bounds a thread's cache of keys and values
SHORTEST = 10  # a shorter source needs as much cache for its output
PART_LOGITS = 2**22  # where all of them are wanted
FEWEST_ROWS = 16  # for a thread of its own: with fewer, reading the weights takes longer than multiplying by them
WORTH_SHARING = 2**23  # bytes of weights. Smaller products take about as long as handing them to another core


class KernelSearch(QuickSearch):
    size_bits = 1  # a sentence that is done costs the kernels nothing

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        rules = self.rules
        self.bans, self.bans_until = rules.banned.numpy()[None], rules.banned_until.numpy()[None]
        self.ban_changes = {0, *rules.banned_until.tolist()}
        self.ngrams = [p.ngram_size for p in rules.processors if type(p) is hf.NoRepeatNGramLogitsProcessor]
        self.can_fuse = can_fuse(rules, self.policy) and hasattr(self.stepper, "best_continuations")

    def grow(self, steps: int) -> None:
        super().grow(min(steps, max(self.all_limits)))

    def candidates(self) -> tuple[Tensor, Tensor]:
        rules, policy = self.rules, self.policy
        if self.steps in self.ban_changes:
            self.banned = np.where(self.steps < self.bans_until, self.bans, -1)
        if not self.can_fuse or any(isinstance(p, FORCED) and rules.acts(p, self) for p in rules.processors):
            return super().candidates()
        # Under the exact rule, a beam that cannot improve has no descendant that can, and none that outranks another's.
        wanted = self.hopeful if policy.stop == "exact" else self.hopeful[:, :1] & (self.log_p > -torch.inf)
        banned = self.banned_for_each(wanted) if self.ngrams else self.banned
        count = min(policy.candidates, policy.beams * self.vocab)
        renormalise = rules.renormalise or (rules.greedy and bool(self.ngrams))
        return self.stepper.best_continuations(self.tokens, self.log_p, wanted, count, banned, renormalise)

    def banned_for_each(self, wanted: Tensor) -> np.ndarray:
        """Adds the tokens that would repeat an n-gram."""
        sequences = self.sequences(self.history, self.steps).numpy()[wanted.numpy().ravel()]
        banned = [self.banned.repeat(len(sequences), 0)]
        for n in self.ngrams:
            if n <= sequences.shape[1]:
                ngrams = np.lib.stride_tricks.sliding_window_view(sequences, n, axis=1)
                continues = (ngrams[..., :-1] == ngrams[:, -1:, 1:]).all(-1)
                banned.append(np.where(continues, ngrams[..., -1], -1))
        return np.ascontiguousarray(np.concatenate(banned, axis=1))


def can_fuse(rules: Any, policy: Any) -> bool:
    """Whether the kernel can rank the tokens as it computes them. Otherwise transformers' processors get the logits."""
    return has_only_plain_processors(rules) and not rules.records and policy.candidates <= MOST_CANDIDATES


class KernelLoop(PreambleLoop):
    def __init__(self, call: GenerationCall, decoder: Any) -> None:
        super().__init__(call, decoder.preambles)
        self.decoder = decoder

    def search(
        self, model: Any, prefix: Tensor, limit: Tensor, memory: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        sources, threads = self.sources(model, memory, mask), thread_count()
        require_tokens(prefix.numpy(), model.model.decoder)
        parts = self.parts(np.maximum(sources.visible.sum(1), SHORTEST), threads)
        passes = max(1, len(prefix) * self.policy.beams // FEWEST_ROWS)
        shares = len(parts) == 1 and passes * self.decoder.weight_bytes >= WORTH_SHARING
        spare = threading.local()

        def search_part(part: Any) -> tuple[Tensor, Tensor]:
            # Some of transformers' processors prepare themselves at their first call.
            rules = copy.deepcopy(self.rules) if len(parts) > 1 and self.rules.processors else self.rules
            own = Sources(sources.ids[part], sources.visible[part], sources.memory)
            with torch.inference_mode(rules.row_wise), torch.no_grad(), shared_among(threads if shares else 1) as job:
                stepper = self.stepper(job, own, prefix[part], vars(spare))
                return KernelSearch(stepper, rules, self.policy, prefix[part], limit[part]).run()

        found = in_threads(search_part, parts, threads)
        if len(found) == 1:
            return found[0]
        order, steps = torch.from_numpy(np.concatenate(parts).argsort()), max(part.shape[2] for part, _ in found)
        histories, scores = zip(*found, strict=True)
        return torch.cat([resized(part, steps) for part in histories])[order], torch.cat(scores)[order]

    def stepper(self, job: np.ndarray, sources: Sources, prefix: Tensor, spare: dict[str, Any]) -> Any:
        program, encodings = self.decoder.program, self.decoder.encodings
        return KernelStepper(program, encodings, job, sources, prefix, self.policy.beams, spare)

    def sources(self, model: Any, memory: Tensor, mask: Tensor | None) -> Sources:
        shape = tuple(memory.shape[:2])
        visible = np.ones(shape, bool) if mask is None else mask.bool().numpy().copy()
        if visible.shape != shape:
            raise ValueError(f"the attention mask has the shape {visible.shape}, but the source has {shape}")
        visible[:, 0] |= ~visible.any(1)  # as in `to_additive`
        if not self.call.leaves_the_encoder_to_us:
            rows = np.arange(math.prod(shape), dtype=np.int64).reshape(shape)
            return Sources(rows, visible, self.decoder.memory_rows(memory))
        return Sources(require_tokens(self.call.source.long().numpy(), model.model.encoder), visible)

    def parts(self, lengths: np.ndarray, threads: int) -> list[Any]:
        """Sentences of like length go together, and all parts have about as many tokens. The longest come first."""
        rows = len(lengths) * self.policy.beams
        count = math.ceil(lengths.sum() * self.policy.beams / PART_TOKENS)
        if not can_fuse(self.rules, self.policy):
            count = max(count, math.ceil(rows * self.rules.vocab / PART_LOGITS))
        count = max(count, min(threads, rows // FEWEST_ROWS))
        if count <= 1 or len(lengths) == 1 or not self.rules.row_wise:
            return [slice(None)]
        count += -count % threads if count > threads else 0
        order = np.argsort(-lengths, kind="stable")
        tokens = lengths[order].cumsum()
        cuts = tokens.searchsorted(tokens[-1] * np.arange(1, count) / count, "right")
        return [part for part in np.split(order, cuts) if len(part)]


def require_tokens(ids: np.ndarray, stack: Any) -> np.ndarray:
    vocab = len(stack.embed_tokens.weight)
    if ids.min() < 0 or ids.max() >= vocab:
        raise IndexError(
            f"token ids must be from 0 to {vocab - 1:,}, and these are from {ids.min():,} to {ids.max():,}"
        )
    return ids
