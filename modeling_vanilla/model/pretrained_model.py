"""What transformers needs to know about the model, and its initial weights. None of this is in the paper."""

from typing import Any, TypedDict

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init

from .configuration_transformer import VanillaConfig
from .remote_code import SavesItsCode


class OutputOptions(TypedDict, total=False):
    output_attentions: bool | None
    output_hidden_states: bool | None


class VanillaPreTrainedModel(SavesItsCode, PreTrainedModel):
    config: VanillaConfig
    base_model_prefix = "model"
    supports_gradient_checkpointing = True
    _no_split_modules = ["EncoderLayer", "DecoderLayer"]
    _skip_keys_device_placement = ["past_key_values", "cache", "maps"]
    _supports_sdpa = True
    _can_compile_fullgraph = True

    def _init_weights(self, module: nn.Module) -> None:
        """As in the authors' code, which draws W^Q, W^K and W^V as one Glorot matrix and so makes each smaller."""
        if isinstance(module, nn.Linear):
            name = next((name for name, candidate in self.named_modules() if candidate is module), "")
            init.xavier_uniform_(module.weight, gain=0.5**0.5 if name.endswith(("q_proj", "k_proj", "v_proj")) else 1)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=self.config.d_model**-0.5)
        elif isinstance(module, nn.LayerNorm):
            init.ones_(module.weight)
        if isinstance(module, nn.Linear | nn.LayerNorm) and module.bias is not None:
            init.zeros_(module.bias)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        """A checkpoint stores a tied matrix under one name. Without this, Trainer reports the others as missing."""
        for alias, source in self.all_tied_weights_keys.items():
            if prefix + source in state_dict:
                state_dict.setdefault(prefix + alias, state_dict[prefix + source])
        super()._load_from_state_dict(state_dict, prefix, *args)

    def asked_for(self, name: str, options: dict[str, Any]) -> bool:
        """An option such as `output_attentions`: the call decides, or else the config."""
        return getattr(self.config, name) if options.get(name) is None else options[name]


class VocabularyMixin(PreTrainedModel):
    """Finds and resizes the embeddings of a whole model, whether they are one matrix, two or three."""

    def get_input_embeddings(self) -> nn.Module:
        return self.base_model.shared if self._has_one_matrix() else self.base_model.encoder.embed_tokens

    def set_input_embeddings(self, embeddings: nn.Module) -> None:
        self.base_model.encoder.embed_tokens = embeddings
        if self._has_one_matrix():
            self.base_model.shared = self.base_model.decoder.embed_tokens = embeddings

    def _has_one_matrix(self) -> bool:
        return self.config.tie_word_embeddings and not self.config.source_vocab_size

    def resize_token_embeddings(
        self, new_num_tokens: int | None = None, pad_to_multiple_of: int | None = None, mean_resizing: bool = True
    ) -> nn.Module:
        """Resizes the joint vocabulary or, as in Marian, the source's if there are two."""
        source = self.base_model.encoder.embed_tokens
        self._get_resized_embeddings(source, new_num_tokens, pad_to_multiple_of, mean_resizing)  # in place
        if self.config.source_vocab_size:
            self.config.source_vocab_size = len(source.weight)
        else:
            self._resize_target(len(source.weight), mean_resizing)
        return self.get_input_embeddings()

    def resize_decoder_token_embeddings(self, new_num_tokens: int, mean_resizing: bool = True) -> nn.Embedding:
        """Resizes the target's vocabulary, in a model that has two."""
        if not self.config.source_vocab_size:
            raise ValueError("this model has one joint vocabulary: call resize_token_embeddings")
        self._resize_target(new_num_tokens, mean_resizing)
        return self.base_model.decoder.embed_tokens

    def _resize_target(self, size: int, mean_resizing: bool) -> None:
        self._get_resized_embeddings(self.base_model.decoder.embed_tokens, size, mean_resizing=mean_resizing)
        if self.config.tie_word_embeddings:
            self.base_model.shared.num_embeddings = size
        if (head := self.get_output_embeddings()) is not None:
            resized = self._get_resized_lm_head(head, size, mean_resizing=mean_resizing)
            self.set_output_embeddings(resized.requires_grad_(head.weight.requires_grad))
        self.config.vocab_size = self.vocab_size = size
        self.tie_weights()


def require_learned(positions: Tensor, config: VanillaConfig) -> Tensor:
    """Past the end of the table, a lookup would fail obscurely on a CPU and take the process down on a GPU."""
    # Reading a value back is impossible while a graph is being recorded.
    recording = torch.compiler.is_compiling() or (positions.is_cuda and torch.cuda.is_current_stream_capturing())
    if not recording and (last := int(positions.max())) >= config.max_learned_positions:
        limit, length = config.position_limit, last + 1 - config.first_position
        raise ValueError(
            f"this model has learned positions for {limit:,} tokens, and a sequence has reached {length:,}. "
            "Split the text, or lower max_new_tokens."
        )
    return positions
