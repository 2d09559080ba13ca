"""The Transformer of "Attention Is All You Need" (Vaswani et al., 2017). Section numbers are the paper's.

The defaults follow its text: LayerNorm after each residual sum, ReLU, interleaved sinusoids, no bias in attention, and
one matrix for both embeddings and the output. See also masks.py, loss.py and beam_search.py.
"""

import math
from collections.abc import Callable
from typing import Any, Unpack

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.modeling_outputs import (
    BaseModelOutput,
    BaseModelOutputWithPastAndCrossAttentions,
    Seq2SeqLMOutput,
    Seq2SeqModelOutput,
)
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS
from transformers.utils import can_return_tuple

from .cache import CACHE_FIELD, KeysValues, KeyValueCache, adapt_cache, empty_cache
from .configuration_transformer import VanillaConfig
from .generation import VanillaGenerationMixin
from .generation_options import paper_generation_config
from .hf_integration import OutputOptions, TransformersModel, VocabularyMixin, require_learned
from .layer_ops import Dropout, project
from .loss import IGNORED, smoothed_loss
from .masks import Scope, combined_mask, positions_in

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": nn.functional.relu,
    "gelu": nn.functional.gelu,
    "swish": nn.functional.silu,
}


def scaled_dot_product_attention(
    module: nn.Module, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float = 0.0
) -> tuple[Tensor, Tensor]:
    """Section 3.2.1, equation 1: softmax(Q Kᵀ / √d_k) V. The signature is that of transformers' attention backends."""
    scores = q @ k.mT / math.sqrt(q.shape[-1])  # (batch, heads, queries, keys)
    if mask is not None:
        scores = scores + mask
    weights = nn.functional.dropout(scores.softmax(-1), dropout)
    return (weights @ v).transpose(1, 2), weights


class MultiHeadAttention(nn.Module):
    """Section 3.2.2. Each `*_proj` holds the matrices W_i of all the heads, side by side."""

    is_causal = False  # the backend adds no mask of its own
    project = staticmethod(project)

    def __init__(self, config: VanillaConfig, layer_index: int) -> None:
        super().__init__()
        self.config, self.layer_index, self.num_heads = config, layer_index, config.num_heads
        self.q_proj = nn.Linear(config.d_model, config.num_heads * config.d_k, bias=config.attention_bias)
        self.k_proj = nn.Linear(config.d_model, config.num_heads * config.d_k, bias=config.attention_bias)
        self.v_proj = nn.Linear(config.d_model, config.num_heads * config.d_v, bias=config.attention_bias)
        self.out_proj = nn.Linear(config.num_heads * config.d_v, config.d_model, bias=config.attention_bias)

    def heads(self, x: Tensor, *projections: nn.Linear) -> list[Tensor]:
        """(batch, length, d_model) -> one (batch, heads, length, d_k or d_v) for each projection."""
        return [y.view(*y.shape[:2], self.num_heads, -1).transpose(1, 2) for y in self.project(x, *projections)]

    def keys_and_values(self, memory: Tensor) -> KeysValues:
        k, v = self.heads(memory, self.k_proj, self.v_proj)
        return k, v

    def forward(
        self,
        x: Tensor,
        scope: Scope,
        memory: Tensor | None = None,
        cache: KeyValueCache | None = None,
        maps: list[Tensor] | None = None,
    ) -> Tensor:
        """Section 3.2.3: `x` attends to itself, or to the encoder's `memory`. The weights are appended to `maps`."""
        if memory is None:
            q, k, v = self.heads(x, self.q_proj, self.k_proj, self.v_proj)
            if cache is not None:
                k, v = cache.extend(self.layer_index, k, v)
        else:
            (q,) = self.heads(x, self.q_proj)
            if cache is not None:
                k, v = cache.remember(self.layer_index, lambda: self.keys_and_values(memory))
            else:
                k, v = self.keys_and_values(memory)
        return self.out_proj(self.attend(q, k, v, scope, maps).flatten(2))  # Concat(head_1, ..., head_h) W^O

    def attend(self, q: Tensor, k: Tensor, v: Tensor, scope: Scope, maps: list[Tensor] | None) -> Tensor:
        """Equation 1, for every head. A variant of attention overrides this."""
        backend = self.config._attn_implementation if maps is None else "eager"  # fused kernels keep no weights
        backend = "eager" if backend == "sdpa" and q.is_mps else backend  # Apple's have given wrong results
        attention = ALL_ATTENTION_FUNCTIONS.get_interface(backend, scaled_dot_product_attention)
        dropout = self.config.attention_dropout if self.training else 0.0
        heads, weights = attention(self, q, k, v, scope.mask, dropout=dropout)
        if maps is not None:
            maps.append(weights)
        return heads


class Layer(GradientCheckpointingLayer):
    """What the layers of both stacks have: self-attention, a feed-forward network, and the wiring around each."""

    def __init__(self, config: VanillaConfig, index: int, d_ff: int | None = None) -> None:
        super().__init__()
        self.self_attn = MultiHeadAttention(config, index)
        self.self_attn_layer_norm = nn.LayerNorm(config.d_model, config.layer_norm_eps)
        self.fc1 = nn.Linear(config.d_model, d_ff or config.d_ff)
        self.fc2 = nn.Linear(d_ff or config.d_ff, config.d_model)
        self.final_layer_norm = nn.LayerNorm(config.d_model, config.layer_norm_eps)
        self.activation = ACTIVATIONS[config.activation]
        self.dropout = Dropout(config.dropout)
        self.pre_norm = config.pre_norm

    def feed_forward(self, x: Tensor) -> Tensor:
        """Section 3.3, equation 2: max(0, x W_1 + b_1) W_2 + b_2."""
        return self.fc2(self.activation(self.fc1(x)))

    def add_and_norm(self, x: Tensor, sublayer: Callable[[Tensor], Tensor], norm: nn.LayerNorm) -> Tensor:
        """Sections 3.1 and 5.4: LayerNorm(x + Dropout(Sublayer(x)))."""
        if self.pre_norm:
            return x + self.dropout(sublayer(norm(x)))
        return norm(x + self.dropout(sublayer(x)))


class EncoderLayer(Layer):
    """The left half of Figure 1."""

    def forward(self, x: Tensor, scope: Scope, maps: list[Tensor] | None = None) -> Tensor:
        x = self.add_and_norm(x, lambda x: self.self_attn(x, scope, maps=maps), self.self_attn_layer_norm)
        return self.add_and_norm(x, self.feed_forward, self.final_layer_norm)


class DecoderLayer(Layer):
    """The right half of Figure 1: a third sub-layer attends to the encoder's output."""

    def __init__(self, config: VanillaConfig, index: int) -> None:
        super().__init__(config, index, config.decoder_d_ff)
        self.encoder_attn = MultiHeadAttention(config, index)
        self.encoder_attn_layer_norm = nn.LayerNorm(config.d_model, config.layer_norm_eps)

    def forward(
        self,
        x: Tensor,
        scope: Scope,
        memory: Tensor,
        memory_scope: Scope,
        cache: KeyValueCache | None = None,
        maps: list[Tensor] | None = None,
    ) -> Tensor:
        x = self.add_and_norm(x, lambda x: self.self_attn(x, scope, None, cache, maps), self.self_attn_layer_norm)
        x = self.add_and_norm(
            x, lambda x: self.encoder_attn(x, memory_scope, memory, cache, maps), self.encoder_attn_layer_norm
        )
        return self.add_and_norm(x, self.feed_forward, self.final_layer_norm)


def sinusoids(positions: Tensor, d_model: int, layout: str = "interleaved") -> Tensor:
    """Section 3.5: PE(pos, 2i) = sin(pos / 10000^(2i / d_model)), and PE(pos, 2i + 1) is the cosine."""
    exact = torch.float32 if positions.is_mps else torch.float64  # a rounded angle is wrong at far positions
    i = torch.arange(d_model // 2, dtype=exact, device=positions.device)
    angles = positions[..., None] / 10000 ** (2 * i / (d_model - 2 if layout == "tensor2tensor" else d_model))
    if layout == "interleaved":
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)  # the authors' code, Marian and fairseq


class VanillaPreTrainedModel(TransformersModel):
    config: VanillaConfig


class Stack(VanillaPreTrainedModel):
    """Section 3.1: N identical layers on top of the embeddings."""

    def __init__(self, config: VanillaConfig, vocab_size: int, layers: list[Layer]) -> None:
        super().__init__(config)
        self.embed_tokens = nn.Embedding(vocab_size, config.d_model)
        if config.positions == "learned":  # Table 3, row E
            self.embed_positions = nn.Embedding(config.max_learned_positions, config.d_model)
        self.layernorm_embedding = self.norm_if(config.embedding_norm)
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(layers)
        self.layer_norm = self.norm_if(config.pre_norm)  # after post-norm layers there is nothing left to normalise
        self.post_init()

    def norm_if(self, wanted: bool) -> nn.Module:
        return nn.LayerNorm(self.config.d_model, self.config.layer_norm_eps) if wanted else nn.Identity()

    def embed(self, ids: Tensor | None, embeddings: Tensor | None) -> Tensor:
        """Section 3.4: the embeddings are multiplied by √d_model. As in Marian, so are a caller's own."""
        if (ids is None) == (embeddings is None):
            raise ValueError(f"{type(self).__name__} needs either token ids or their embeddings, and not both")
        x = self.embed_tokens(ids) if embeddings is None else embeddings
        return x * math.sqrt(self.config.d_model) if self.config.scale_embedding else x

    def encode_positions(self, positions: Tensor) -> Tensor:
        """Section 3.5: (batch or 1, length) -> (batch or 1, length, d_model)."""
        config, first = self.config, self.config.first_position
        if config.positions == "learned":
            return self.embed_positions(require_learned(positions + first, config))
        if config.positions == "none":  # for a variant whose attention reads the positions itself
            return positions.new_zeros(*positions.shape, config.d_model)
        if len(positions) == 1:
            return sinusoids(positions + first, config.d_model, config.sinusoid_layout)
        # The rows of a packed batch repeat the same few positions.
        table = self.encode_positions(positions_in(positions.shape[1], None, positions.device))
        return table[0][positions]

    def add_positions(self, x: Tensor, positions: Tensor) -> Tensor:
        """Section 5.4: Dropout(embedding + positional encoding)."""
        return self.dropout(self.layernorm_embedding(x + self.encode_positions(positions).to(x.dtype)))

    def run_layers(self, x: Tensor, *inputs: Any, options: dict[str, Any]) -> tuple[Tensor, Any, Any]:
        """The output and, where asked for, the hidden states and the attention weights."""
        states: list[Tensor] | None = [] if self.asked_for("output_hidden_states", options) else None
        maps: list[Tensor] | None = [] if self.asked_for("output_attentions", options) else None
        for layer in self.layers:
            if states is not None:
                states.append(x)
            x = layer(x, *inputs, maps=maps)
        x = self.layer_norm(x)
        return x, states and (*states, x), maps and tuple(maps)


class VanillaEncoder(Stack):
    def __init__(self, config: VanillaConfig) -> None:
        layers: list[Layer] = [EncoderLayer(config, index) for index in range(config.encoder_layers)]
        super().__init__(config, config.source_vocab_size or config.vocab_size, layers)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        segment_ids: Tensor | None = None,
        **options: Any,
    ) -> BaseModelOutput:
        x = self.embed(input_ids, inputs_embeds)
        positions = positions_in(x.shape[1], segment_ids, x.device)
        scope = Scope(combined_mask(x, x.shape[1], attention_mask, segment_ids, segment_ids), positions, positions)
        x, states, maps = self.run_layers(self.add_positions(x, positions), scope, options=options)
        return BaseModelOutput(last_hidden_state=x, hidden_states=states, attentions=maps)


class VanillaDecoder(Stack):
    def __init__(self, config: VanillaConfig) -> None:
        layers: list[Layer] = [DecoderLayer(config, index) for index in range(config.decoder_layers)]
        super().__init__(config, config.vocab_size, layers)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None,
        encoder_hidden_states: Tensor,
        attention_mask: Tensor | None = None,
        encoder_attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        segment_ids: Tensor | None = None,
        encoder_segment_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        cache: Any = None,
        **options: Any,
    ) -> BaseModelOutputWithPastAndCrossAttentions:
        x, memory, keys_and_values = self.embed(input_ids, inputs_embeds), encoder_hidden_states, adapt_cache(cache)
        slots = torch.arange(x.shape[1], device=x.device)
        positions = key_positions = positions_in(x.shape[1], segment_ids, x.device)
        if keys_and_values is not None and segment_ids is None:
            past, key_positions = keys_and_values.extent(x)
            slots = slots + past
            positions = slots[None]
        if position_ids is not None:  # in a search, the queries of a row are beams that stand at one position
            positions = position_ids.expand(1, x.shape[1])
        mask = combined_mask(x, key_positions.shape[1], attention_mask, segment_ids, segment_ids, slots)
        memory_mask = combined_mask(x, memory.shape[1], encoder_attention_mask, segment_ids, encoder_segment_ids)
        scope = Scope(mask, positions, key_positions)
        memory_scope = Scope(memory_mask, positions, positions_in(memory.shape[1], encoder_segment_ids, x.device))
        x = self.add_positions(x, positions)
        x, states, maps = self.run_layers(x, scope, memory, memory_scope, keys_and_values, options=options)
        return BaseModelOutputWithPastAndCrossAttentions(
            last_hidden_state=x,
            hidden_states=states,
            attentions=maps and maps[::2],
            cross_attentions=maps and maps[1::2],
        )


class VanillaModel(VanillaPreTrainedModel, VocabularyMixin):
    """Section 3: the encoder and the decoder, without the output layer."""

    def __init__(self, config: VanillaConfig) -> None:
        super().__init__(config)
        config.refuse_impossible_values()  # `from_pretrained` changes fields after the config has checked them
        self.encoder, self.decoder = VanillaEncoder(config), VanillaDecoder(config)
        if config.tie_word_embeddings:  # section 3.4
            self.shared = nn.Embedding(config.vocab_size, config.d_model)
            stacks = ["decoder"] if config.source_vocab_size else ["encoder", "decoder"]
            self._tied_weights_keys = {f"{stack}.embed_tokens.weight": "shared.weight" for stack in stacks}
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: Any = None,
        past_key_values: Any = None,
        inputs_embeds: Tensor | None = None,
        decoder_inputs_embeds: Tensor | None = None,
        use_cache: bool | None = None,
        cache: Any = None,
        segment_ids: Tensor | None = None,
        decoder_segment_ids: Tensor | None = None,
        **kwargs: Unpack[OutputOptions],
    ) -> Seq2SeqModelOutput:
        """The arguments are Marian's. In a packed batch, the `segment_ids` number each row's pairs; 0 is padding."""
        options = {name: kwargs.get(name) for name in ("output_attentions", "output_hidden_states")}
        cache = past_key_values if cache is None else cache
        if self.training and torch.is_grad_enabled() and self.decoder.layers[0].gradient_checkpointing:
            cache = None  # a recomputed layer would write its keys twice
        elif cache is None and (self.config.use_cache and not self.training if use_cache is None else use_cache):
            cache = empty_cache()

        if encoder_outputs is None:
            encoder_outputs = self.encoder(
                input_ids, attention_mask, inputs_embeds, segment_ids, return_dict=True, **options
            )
        elif isinstance(encoder_outputs, tuple):
            encoder_outputs = BaseModelOutput(*encoder_outputs)
        decoded = self.decoder(
            decoder_input_ids,
            encoder_outputs.last_hidden_state,
            attention_mask=decoder_attention_mask,
            encoder_attention_mask=attention_mask,
            inputs_embeds=decoder_inputs_embeds,
            segment_ids=decoder_segment_ids,
            encoder_segment_ids=segment_ids,
            cache=cache,
            return_dict=True,
            **options,
        )
        return Seq2SeqModelOutput(
            last_hidden_state=decoded.last_hidden_state,
            decoder_hidden_states=decoded.hidden_states,
            decoder_attentions=decoded.attentions,
            cross_attentions=decoded.cross_attentions,
            encoder_last_hidden_state=encoder_outputs.last_hidden_state,
            encoder_hidden_states=encoder_outputs.hidden_states,
            encoder_attentions=encoder_outputs.attentions,
            **{CACHE_FIELD: cache},
        )


class VanillaForConditionalGeneration(VanillaGenerationMixin, VanillaPreTrainedModel, VocabularyMixin):
    """The whole of Figure 1: the two stacks, the output layer (section 3.4) and the loss (section 5.4)."""

    _tied_weights_keys = {"lm_head.weight": "model.shared.weight"}

    def __init__(self, config: VanillaConfig) -> None:
        super().__init__(config)
        self.model = VanillaModel(config)
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=config.output_bias)
        self.generation_config = paper_generation_config(config)
        self.post_init()

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        """Figure 1's "outputs (shifted right)": each position is given the word before the one it must predict."""
        shifted = nn.functional.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        return shifted.masked_fill(shifted == IGNORED, self.config.pad_token_id)

    def packed_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        return self.engine.packed_loss(hidden, self.lm_head, labels, self.config.label_smoothing)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: Any = None,
        past_key_values: Any = None,
        inputs_embeds: Tensor | None = None,
        decoder_inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        cache: Any = None,
        segment_ids: Tensor | None = None,
        decoder_segment_ids: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Unpack[OutputOptions],
    ) -> Seq2SeqLMOutput:
        """With `labels`, the loss is divided by `num_items_in_batch`, or else by this batch's target tokens.

        A packed batch with `labels` returns no logits: they would take more memory than the rest of the step.
        """
        if labels is not None and decoder_input_ids is None and decoder_inputs_embeds is None:
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        outputs = self.model(
            input_ids,
            attention_mask,
            decoder_input_ids,
            decoder_attention_mask,
            encoder_outputs,
            past_key_values,
            inputs_embeds,
            decoder_inputs_embeds,
            use_cache=use_cache if labels is None else bool(use_cache),
            cache=cache,
            segment_ids=segment_ids,
            decoder_segment_ids=decoder_segment_ids,
            return_dict=True,
            **kwargs,
        )
        hidden, loss = outputs.last_hidden_state, None
        logits = self.lm_head(hidden) if labels is None or decoder_segment_ids is None else None
        if labels is not None:
            if logits is None:
                loss = self.packed_loss(hidden, labels)
            else:
                loss = smoothed_loss(logits, labels.to(logits.device), self.config.label_smoothing)
            loss = loss / ((labels != IGNORED).sum().clamp(min=1) if num_items_in_batch is None else num_items_in_batch)
        others = {name: value for name, value in outputs.items() if name != "last_hidden_state"}
        return Seq2SeqLMOutput(loss=loss, logits=logits, **others)
