"""The model's settings. The defaults are the base model of "Attention Is All You Need"."""

import sys
from collections.abc import Iterable
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from transformers import PreTrainedConfig

from .hf_integration import AUTO_MAP, PushesPrivately, copy_code

PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {"encoder_layers": 4, "decoder_layers": 4, "d_model": 128, "d_ff": 256, "num_heads": 4},
    "small": {"encoder_layers": 6, "decoder_layers": 6, "d_model": 256, "d_ff": 1024, "num_heads": 4},
    "base": {},
    "big": {"d_model": 1024, "d_ff": 4096, "num_heads": 16, "dropout": 0.3},
}
CHOICES = {
    "positions": ("sinusoidal", "learned", "none"),
    "sinusoid_layout": ("interleaved", "marian", "tensor2tensor"),
    "activation": ("relu", "gelu", "swish"),
}
SIZES = ("vocab_size", "d_model", "d_ff", "num_heads", "encoder_layers", "decoder_layers", "max_learned_positions")
OPTIONAL_SIZES = ("d_k", "d_v", "decoder_d_ff", "source_vocab_size")
RATES = ("dropout", "attention_dropout", "label_smoothing")
SWITCHES = ("pre_norm", "attention_bias", "output_bias", "scale_embedding", "embedding_norm", "tie_word_embeddings")
OTHER_ARGUMENTS = ("attn_implementation", "output_attentions", "torch_dtype", "name_or_path", "num_labels")
MISSPELT = 0.85  # how alike; transformers lets a config carry fields of any other name
TOKEN_IDS = ("eos_token_id", "pad_token_id", "decoder_start_token_id")


class VanillaConfig(PushesPrivately, PreTrainedConfig):
    """Sizes and variants of the Transformer. `docs/model.md` describes each field."""

    model_type = "vanilla"
    keys_to_ignore_at_inference = ["past_key_values", "cache"]
    attribute_map = {
        "hidden_size": "d_model",
        "num_attention_heads": "num_heads",
        "num_hidden_layers": "encoder_layers",
    }

    # The columns of the paper's Table 3
    vocab_size: int = 37000
    encoder_layers: int = 6
    decoder_layers: int = 6
    d_model: int = 512
    d_ff: int = 2048
    num_heads: int = 8
    d_k: Any = None  # a whole number; None becomes d_model / num_heads
    d_v: Any = None
    dropout: float = 0.1
    label_smoothing: float = 0.1
    positions: str = "sinusoidal"
    max_learned_positions: int = 1024  # sinusoids have no limit

    # Departures from the paper, for experiments and for imported checkpoints
    pre_norm: bool = False
    decoder_d_ff: int | None = None  # None: d_ff
    activation: str = "relu"
    attention_bias: bool = False
    attention_dropout: float = 0.0
    output_bias: bool = False
    scale_embedding: bool = True
    embedding_norm: bool = False
    sinusoid_layout: str = "interleaved"
    first_position: int = 0
    layer_norm_eps: float = 1e-5
    source_vocab_size: int | None = None  # None: the source shares the target's vocabulary and matrix
    tie_word_embeddings: bool = True

    source_lang: str | None = None
    target_lang: str | None = None

    # transformers pads beams wrongly when the pad id is 0.
    eos_token_id: int = 0
    pad_token_id: int = 1
    bos_token_id: int | None = 2
    decoder_start_token_id: int = 2
    is_encoder_decoder: bool = True
    use_cache: bool = True
    format_version: int = 1

    def __post_init__(self, **kwargs: Any) -> None:
        if self.transformers_version is None:  # a saved config has one, and opens whatever else it holds
            self.refuse_misspelt([name for name in kwargs if not name.startswith("_")], MISSPELT)
        super().__post_init__(**kwargs)
        self.refuse_impossible_values()
        self.d_k = self.d_k or self.d_model // self.num_heads
        self.d_v = self.d_v or self.d_model // self.num_heads

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """The config of `tiny`, `small`, `base` or `big`, with any field overridden."""
        if name not in PRESETS:
            raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {name!r}")
        cls.refuse_misspelt(overrides, cutoff=0)
        return cls(**{**PRESETS[name], **overrides})

    @property
    def position_limit(self) -> int:
        """The most tokens that a sequence may have. Sinusoids set no limit."""
        return self.max_learned_positions - self.first_position if self.positions == "learned" else sys.maxsize

    def save_pretrained(self, save_directory: Any, push_to_hub: bool = False, **kwargs: Any) -> None:
        """Unlike `register_for_auto_class`, this never copies the file that defines a user's subclass."""
        self.auto_map: dict[str, str] = {**AUTO_MAP, **getattr(self, "auto_map", {})}
        copy_code(Path(save_directory))
        super().save_pretrained(save_directory)
        if push_to_hub:
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)

    @classmethod
    def refuse_misspelt(cls, names: Iterable[str], cutoff: float) -> None:
        """Refuses each name that is not a field, and is at least `cutoff` alike to one."""
        known = [*(field.name for field in fields(cls)), *cls.attribute_map, *OTHER_ARGUMENTS]
        for name in names:
            if name not in known and (nearest := get_close_matches(name, known, 1, cutoff)):
                raise ValueError(
                    f"{cls.__name__} has no field {name!r}; the nearest is {nearest[0]!r}. "
                    "To add a field of your own, declare it in a subclass or set it as an attribute."
                )

    def refuse_impossible_values(self) -> None:
        def require(field: str, holds: bool, expected: str) -> None:
            if not holds:
                raise ValueError(f"{field} must be {expected}, not {getattr(self, field)!r}")

        for field in (*SIZES, *OPTIONAL_SIZES):
            size = getattr(self, field)
            if size is not None or field in SIZES:
                require(field, type(size) is int and size > 0, "a positive whole number")
        for field in RATES:
            rate = getattr(self, field)
            require(field, isinstance(rate, int | float) and 0 <= rate < 1, "at least 0 and below 1")
        for field in SWITCHES:
            require(field, isinstance(getattr(self, field), bool), "true or false")
        for field, choices in CHOICES.items():
            require(field, getattr(self, field) in choices, "one of " + ", ".join(choices))
        for field in TOKEN_IDS:
            token = getattr(self, field)
            require(field, type(token) is int and 0 <= token < self.vocab_size, "an id below vocab_size")
        require("layer_norm_eps", isinstance(self.layer_norm_eps, float) and self.layer_norm_eps > 0, "above 0")
        require("first_position", type(self.first_position) is int and self.first_position >= 0, "0 or more")
        require("format_version", self.format_version == 1, "1 (a higher one needs a newer modeling-vanilla)")
        if self.d_k is None or self.d_v is None:
            expected = f"a divisor of d_model ({self.d_model}), unless d_k and d_v are given"
            require("num_heads", self.d_model % self.num_heads == 0, expected)
        if self.positions == "sinusoidal":
            require("d_model", self.d_model % 2 == 0, "even, to hold pairs of sines and cosines")
