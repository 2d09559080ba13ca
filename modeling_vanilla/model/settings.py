"""The paper's generation settings, and how they give way to a caller's."""

from typing import Any

from transformers import GenerationConfig

# Not a limit: Seq2SeqTrainer pads its predictions to `max_length`, and would fill an unset one with 20.
PADDED_LENGTH = 1024
OURS = ("gnmt_alpha", "max_extra_tokens")


def paper_generation_config(config: Any) -> GenerationConfig:
    """Section 6.1: beam 4, a length penalty with alpha 0.6, and at most 50 tokens more than the source."""
    never_generated = {config.pad_token_id, config.decoder_start_token_id} - {config.eos_token_id}
    return GenerationConfig(
        num_beams=4,
        gnmt_alpha=0.6,
        max_extra_tokens=50,
        max_length=PADDED_LENGTH,
        suppress_tokens=sorted(never_generated) or None,
        bos_token_id=config.bos_token_id,
        eos_token_id=config.eos_token_id,
        pad_token_id=config.pad_token_id,
        decoder_start_token_id=config.decoder_start_token_id,
    )


def fields_of(config: GenerationConfig | None) -> dict[str, Any]:
    """The fields that are set."""
    fields = {} if config is None else vars(config)
    return {name: value for name, value in fields.items() if value is not None and not name.startswith("_")}


def chosen_in(config: GenerationConfig | None) -> dict[str, Any]:
    """The fields that someone chose. Seq2SeqTrainer writes all of transformers' defaults into the rest."""
    fields, defaults = fields_of(config), GenerationConfig._get_default_generation_params()
    if all(name in fields for name, default in defaults.items() if default is not None):
        fields = {name: value for name, value in fields.items() if value != defaults.get(name)}
    if "max_extra_tokens" in fields and fields.get("max_length") == PADDED_LENGTH:
        del fields["max_length"]
    return fields


def unless_replaced(name: str, rivals: tuple[str, ...], call: dict[str, Any], *configs: dict[str, Any]) -> Any:
    """The value of one of our fields, or None if one of transformers' `rivals` was set closer to the call."""
    if call.get(name) is not None and (both := [rival for rival in rivals if call.get(rival) is not None]):
        raise ValueError(f"give either {name} or {both[0]}, and not both")
    for fields in (call, *configs):
        if any(fields.get(rival) is not None for rival in rivals):
            return None
        if name in fields:
            return fields[name]
    return None
