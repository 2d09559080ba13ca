"""The search's results, in the shapes that transformers returns."""

import warnings
from typing import Any

import torch
from torch import Tensor
from transformers.generation import GenerateBeamEncoderDecoderOutput, GenerateEncoderDecoderOutput

from .search import NOTHING, Search


def as_output(search: Search, histories: Tensor, scores: Tensor, prefix: Tensor, config: Any, encoded: Any) -> Any:
    returned = config.num_return_sequences
    histories, scores = histories[:, :returned].flatten(0, 1), scores[:, :returned].flatten().clone()
    written = (histories != NOTHING) & (scores != -torch.inf)[:, None]
    if not scores[::returned].isfinite().all():
        message = "a sentence has no possible output: every token is banned, or the model's numbers are not finite"
        warnings.warn(message, stacklevel=2)
    length = max(1, int(written.sum(1).max()))
    histories, written = histories[:, :length], written[:, :length]
    pad = config.pad_token_id if config.pad_token_id is not None else search.eos[0] if len(search.eos) else NOTHING
    tokens = torch.where(written, histories % search.vocab, pad)
    sequences = torch.cat([prefix.repeat_interleave(returned, 0), tokens], dim=1)
    if not config.return_dict_in_generate:
        return sequences

    fields = search.stepper.records() | {
        "sequences": sequences,
        "scores": search.steering.scores and tuple(search.steering.scores),
        "logits": search.steering.logits and tuple(search.steering.logits),
        "encoder_attentions": getattr(encoded, "attentions", None),
        "encoder_hidden_states": getattr(encoded, "hidden_states", None),
    }
    if config.num_beams == 1:
        output = GenerateEncoderDecoderOutput(**fields)
        output["sequences_scores"] = scores
        return output
    first_beam = torch.arange(len(scores), device=scores.device)[:, None] // returned * config.num_beams
    beam_indices = torch.where(written, first_beam + histories // search.vocab, NOTHING)
    return GenerateBeamEncoderDecoderOutput(sequences_scores=scores, beam_indices=beam_indices, **fields)
