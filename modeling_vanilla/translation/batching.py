"""Searching many sentences: sorted by length, in batches counted in tokens, and returned in the order given."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ..acceleration.devices import is_out_of_memory, memory_of
from ..acceleration.engine import FastEngine
from ..errors import UserError

# A batch is limited by its source tokens times its beams, and by its logits. On a CPU those must stay under 32 MiB: the
# allocator fetches fresh pages for anything larger, at every step.
CPU_TOKENS, CPU_LOGITS = 2**14, 8_000_000
GPU_TOKENS, GPU_LOGITS = 2**17, 2**28
ROOMY_GPU = 32 * 2**30  # bytes. A full batch of base takes a third of this, and a smaller card gets smaller batches.
KERNEL_TOKENS = 2**18  # the CPU kernels divide a batch among threads, and have less to wait for in a large one
MOST_BEAMS = 1024  # the cache of one sentence then takes about 1 GB in the base model


class Hypothesis(NamedTuple):
    ids: list[int]  # without the start token and </s>
    score: float  # the log-probability, divided by the length penalty
    hit_limit: bool  # it was cut off before </s>


def search(
    model: Any,
    sources: Sequence[list[int]],
    *,
    precision: str | None = "auto",
    n_best: int = 1,
    batch_tokens: int | None = None,
    **generate_options: Any,
) -> list[list[Hypothesis]]:
    """The `n_best` hypotheses of each source, best first. A batch that runs out of memory is halved.

    `batch_tokens` counts source tokens, padding included. The default suits the device.
    """
    beams = max(generate_options.get("num_beams") or model.generation_config.num_beams or 1, n_best)
    if beams > MOST_BEAMS:
        raise UserError(f"A search takes at most {MOST_BEAMS:,} beams or translations of a sentence, not {beams:,}.")
    options = {"precision": precision, "num_return_sequences": n_best, **generate_options}
    tokens, logits = batch_limits(model.device)
    most_sentences, total = logits // (beams * model.config.vocab_size), sum(map(len, sources))
    is_large = len(sources) > most_sentences or total * beams > tokens // 4
    if is_large and isinstance(model.engine, FastEngine) and model.engine.divides(model, total, **options):
        tokens, most_sentences = KERNEL_TOKENS, len(sources)
    batch_tokens = batch_tokens or tokens // max(beams, 4)
    order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
    results: list[list[Hypothesis]] = [[] for _ in sources]
    done = 0
    while done < len(order):
        longest = max(1, len(sources[order[done]]))
        batch = order[done : done + max(1, min(batch_tokens // longest, most_sentences))]
        try:
            found = search_batch(model, [sources[index] for index in batch], options)
        except RuntimeError as error:
            if len(batch) == 1 or not is_out_of_memory(error):
                raise
            batch_tokens = len(batch) // 2 * longest
            continue
        for index, hypotheses in zip(batch, found, strict=True):
            results[index] = hypotheses
        done += len(batch)
    return results


def batch_limits(device: torch.device) -> tuple[int, int]:
    if device.type != "cuda":
        return CPU_TOKENS, CPU_LOGITS
    share = min(memory_of(device) / ROOMY_GPU, 1)
    return int(share * GPU_TOKENS), int(share * GPU_LOGITS)


def search_batch(model: Any, sources: list[list[int]], options: dict[str, Any]) -> list[list[Hypothesis]]:
    width, pad = len(sources[0]), model.config.pad_token_id
    input_ids = torch.tensor(np.array([ids + [pad] * (width - len(ids)) for ids in sources], np.int64))
    mask = torch.arange(width) < torch.tensor([len(ids) for ids in sources])[:, None]
    output = model.generate(
        input_ids=input_ids.to(model.device),
        attention_mask=mask.to(model.device, torch.long),
        return_dict_in_generate=True,
        **options,
    )
    sequences = output.sequences[:, 1:].tolist()
    scores = output["sequences_scores"].tolist() if "sequences_scores" in output else [torch.nan] * len(sequences)
    eos, n_best = model.config.eos_token_id, len(sequences) // len(sources)
    found = [as_hypothesis(ids, score, eos, pad) for ids, score in zip(sequences, scores, strict=True)]
    groups = (found[start : start + n_best] for start in range(0, len(found), n_best))
    return [[best, *(other for other in others if other.score != -torch.inf)] for best, *others in groups]


def as_hypothesis(ids: list[int], score: float, eos: int, pad: int) -> Hypothesis:
    if eos in ids:
        return Hypothesis(ids[: ids.index(eos)], score, hit_limit=False)
    while ids and ids[-1] == pad:
        ids.pop()
    return Hypothesis(ids, score, hit_limit=True)
