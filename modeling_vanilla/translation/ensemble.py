"""Several models that `Translator` takes for one. Each next token's probability is the mean of theirs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..acceleration.ensemble_search import generate_together, log_mean_probabilities
from ..errors import UserError
from ..languages import language_of
from ..model.generation_options import GenerationCall
from ..pretrained.vocabulary import target_tokens

SHARED_FIELDS = ("vocab_size", "source_vocab_size", "eos_token_id", "pad_token_id", "decoder_start_token_id")


class Ensemble(nn.Module):
    """The first member's config and generation settings stand for all. The members may differ in size."""

    engine = None  # no engine divides its batches

    def __init__(self, members: Sequence[Any]) -> None:
        super().__init__()
        self.members: Any = nn.ModuleList(members)
        self.training = False
        for number, member in enumerate(members[1:], 2):
            if difference := first_difference(members[0].config, member.config):
                raise UserError(f"{member.name_or_path or f'Model {number}'} cannot join the ensemble: {difference}.")

    @classmethod
    def of(cls, loaded: Sequence[tuple[Any, Any]]) -> "Ensemble":
        """From (model, tokenizer) pairs. The same id must be the same token for all."""
        (first, tokenizer), *others = loaded
        for model, other in others:
            if (other.get_vocab(), target_tokens(other)) != (tokenizer.get_vocab(), target_tokens(tokenizer)):
                raise UserError(
                    f"{model.name_or_path} and {first.name_or_path} have different vocabularies, so they cannot be an "
                    "ensemble. Train every member with the first one's, by giving its folder as --tokenizer."
                )
        return cls([model for model, _ in loaded])

    @property
    def config(self) -> Any:
        return self.members[0].config

    @property
    def generation_config(self) -> Any:
        return self.members[0].generation_config

    @property
    def device(self) -> torch.device:
        return self.members[0].device

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        return self.members[0].prepare_decoder_input_ids_from_labels(labels)

    def forward(self, **inputs: Any) -> Any:
        """The first member's output, with the ensemble's log-probabilities as its logits."""
        if "labels" in inputs:
            raise UserError("An ensemble has no loss. Train its members one by one.")
        outputs = [member(**inputs) for member in self.members]
        outputs[0].logits = log_mean_probabilities([output.logits for output in outputs])
        return outputs[0]

    @torch.no_grad()
    def generate(
        self, inputs: Tensor | None = None, generation_config: Any = None, precision: str | None = None, **options: Any
    ) -> Any:
        call = GenerationCall(self.members[0], inputs, generation_config, options)
        return generate_together(list(self.members), call, precision)


def first_difference(first: Any, other: Any) -> str | None:
    for name in (*SHARED_FIELDS, "multilingual"):
        if (value := getattr(other, name, None)) != (wanted := getattr(first, name, None)):
            return f"its {name} is {value}, and the first model's is {wanted}"
    for name in ("source_lang", "target_lang"):
        value, wanted = getattr(other, name), getattr(first, name)
        if value and wanted and language_of(value) != language_of(wanted):
            return f"its {name} is {value}, and the first model's is {wanted}"
    if other.position_limit < first.position_limit:
        return f"it has only {other.position_limit:,} positions, so it must be the first"
    return None
