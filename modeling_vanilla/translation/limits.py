"""How many tokens the search may write for a sentence."""

from typing import Any

from transformers import GenerationConfig

from ..model.generation_options import chosen_in, paper_generation_config, unless_replaced

FIXED_LIMITS = ("max_length", "max_new_tokens")
PLACEHOLDER_LENGTH = GenerationConfig._get_default_generation_params()["max_length"]  # 20, which nobody chose


class OutputLimit:
    """The caller's limit, or else the model's, or else the paper's: transformers' own would stop in mid-sentence."""

    def __init__(self, model: Any, options: dict[str, Any]) -> None:
        saved = chosen_in(model.generation_config)
        if saved.get("max_length") == PLACEHOLDER_LENGTH:
            del saved["max_length"]
        layers = [options, chosen_in(options.get("generation_config")), saved]
        self.settings = {name: value for layer in layers[::-1] for name, value in layer.items() if value is not None}
        self.positions = model.config.position_limit
        self.extra = unless_replaced("max_extra_tokens", FIXED_LIMITS, *layers)
        self.options: dict[str, Any] = {}  # what to add to the call
        if self.extra is None and not self.settings.keys() & FIXED_LIMITS:
            self.extra = self.options["max_extra_tokens"] = paper_generation_config(model.config).max_extra_tokens

    def forced_the_end(self, source_tokens: int, written_tokens: int) -> bool:
        """With `forced_eos_token_id`, a translation that was cut off ends in `</s>` like any other."""
        if self.settings.get("forced_eos_token_id") is None:
            return False
        if self.extra is not None:
            limit = source_tokens + self.extra
        else:
            limit = self.settings.get("max_new_tokens") or self.settings["max_length"] - 1
        return written_tokens + 1 >= min(limit, self.positions)
