"""Runs the model on given translations: to score them, and to see which source words each target word comes from."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from ...data.multilingual import Frame, LanguageTokens
from ...model.loss import IGNORED
from .words import shared_beginning

BATCH_TOKENS = 2048  # small, because each token has a row of logits

Ids = list[int]
Cut = tuple[str, list[int]]  # a text, and where each of its words ends


class Alignment(NamedTuple):
    attention: list[list[float]]  # (target words, source words); each row sums to 1
    log_probabilities: list[float]  # of each target word


def forced_batches(
    model: Any, sources: Sequence[Ids], targets: Sequence[Ids], languages: LanguageTokens
) -> Iterator[tuple[list[int], dict, Tensor]]:
    """Pairs of similar length: their indices, the model's inputs and the labels."""
    lengths = [max(len(source), len(target)) for source, target in zip(sources, targets, strict=True)]
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        batch = order[start : start + max(1, BATCH_TOKENS // lengths[order[start]])]
        start += len(batch)
        ids, labels = (
            pad_sequence([torch.tensor(side[index]) for index in batch], True, IGNORED).to(model.device)
            for side in (sources, targets)
        )
        inputs = {
            "input_ids": ids.masked_fill(ids == IGNORED, model.config.pad_token_id),
            "attention_mask": (ids != IGNORED).long(),
            "decoder_input_ids": decoder_inputs(model, labels, languages.decoder_start),
            "use_cache": False,
        }
        labels[:, : languages.forced] = IGNORED
        yield batch, inputs, labels


def decoder_inputs(model: Any, labels: Tensor, start: int | None) -> Tensor:
    shifted = model.prepare_decoder_input_ids_from_labels(labels)
    if start is not None:
        shifted[:, 0] = start
    return shifted


def log_probabilities(
    model: Any, sources: Sequence[Ids], targets: Sequence[Ids], languages: LanguageTokens
) -> list[float]:
    """log P(target | source) of each pair."""
    totals: dict[int, float] = {}
    for batch, inputs, labels in forced_batches(model, sources, targets, languages):
        totals.update(zip(batch, token_log_probabilities(model(**inputs).logits, labels).sum(1).tolist(), strict=True))
    return [totals[index] for index in range(len(totals))]


def token_log_probabilities(logits: Tensor, labels: Tensor) -> Tensor:
    losses = cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), ignore_index=IGNORED, reduction="none")
    return -losses.view_as(labels)


def align(model: Any, tokenizer: Any, pairs: Sequence[tuple[Cut, Cut]], languages: LanguageTokens) -> list[Alignment]:
    """Of each (source, target)."""
    limit = model.config.position_limit
    sources = [tokens_of_words(tokenizer, *source, "text", languages.source, limit) for source, _ in pairs]
    targets = [tokens_of_words(tokenizer, *target, "text_target", languages.target, limit) for _, target in pairs]
    source_ids, target_ids = ([ids for ids, _ in side] for side in (sources, targets))
    alignments = {}
    for batch, inputs, labels in forced_batches(model, source_ids, target_ids, languages):
        output = model(**inputs, output_attentions=True)
        maps = token_alignment(output.cross_attentions).float().cpu().numpy()
        log_p = token_log_probabilities(output.logits, labels).cpu().numpy()
        for row, index in enumerate(batch):
            source_words, target_words = sources[index][1], targets[index][1]
            weights = target_words @ maps[row, : target_words.shape[1], : source_words.shape[1]] @ source_words.T
            weights /= weights.sum(1, keepdims=True).clip(min=1e-9)
            of_words = target_words @ log_p[row, : target_words.shape[1]]
            alignments[index] = Alignment(weights.tolist(), of_words.tolist())
    return [alignments[index] for index in range(len(pairs))]


def token_alignment(maps: Sequence[Tensor]) -> Tensor:
    """The lower layers look at the source of the token that they read, and the upper ones at that of the next."""
    layers, half = torch.stack([layer.mean(1) for layer in maps]), len(maps) // 2
    upper = layers[half:].mean(0)
    return upper if half == 0 else (upper + layers[:half].mean(0).roll(-1, dims=1)) / 2


def tokens_of_words(
    tokenizer: Any, text: str, ends: list[int], side: str, frame: Frame, max_tokens: int
) -> tuple[Ids, np.ndarray]:
    """The ids, and a (words, tokens) matrix that says which belong together."""
    first = int(frame.first is not None)  # a language's token belongs to no word
    if tokenizer.is_fast:
        encoded = tokenizer(**{side: text}, return_offsets_mapping=True, verbose=False)
        ids, starts = encoded["input_ids"], [start if end else len(text) for start, end in encoded["offset_mapping"]]
        counts = [first + sum(start < end for start in starts) for end in ends]
    else:  # Marian's and FSMT's tokenizers give no offsets, so this counts the tokens of each beginning of the text
        ids, *parts = tokenizer(**{side: [text, *(text[:end] for end in ends)]}, verbose=False)["input_ids"]
        counts = [min(len(shared_beginning([ids, part])), len(ids) - 1) + first - frame.drops_first for part in parts]
    ids = frame(ids)
    membership, start = np.zeros((len(ends), len(ids)), np.float32), first
    for word, count in enumerate(counts):
        membership[word, start : max(count, start + 1)] = 1
        start = max(start, count)
    return ids[:max_tokens], membership[:, :max_tokens]
