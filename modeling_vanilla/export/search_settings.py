"""A model's search settings in the terms of other runtimes, and a note for each that they cannot follow."""

from typing import Any

from transformers import GenerationConfig

from ..data.multilingual import Multilingual
from ..model.generation_options import OURS, chosen_in, unless_replaced
from ..model.modeling_transformer import VanillaForConditionalGeneration
from .weights import MAX_POSITIONS

CTRANSLATE2_NAMES = {
    "num_beams": "beam_size",
    "length_penalty": "length_penalty",
    "repetition_penalty": "repetition_penalty",
    "no_repeat_ngram_size": "no_repeat_ngram_size",
}
HOW_TO_NAME_LANGUAGES = {
    "target_first": "Put the id of the target language's token before each source's ids. The tokens are {tokens}.",
    "each_first": "Set the tokenizer's src_lang, and force the target language's token as the first of the output.",
    "each_last": "Set the tokenizer's src_lang, and start the decoder from the target language's token.",
}
NOT_STOCK = {*OURS, "transformers_version"}
NOT_SEARCH = {"bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "use_cache"}


def for_transformers(model: VanillaForConditionalGeneration) -> tuple[dict[str, Any], list[str]]:
    """Fields of a stock `GenerationConfig`."""
    chosen, notes = chosen_in(model.generation_config), []
    # Seq2SeqTrainer writes all of transformers' defaults into a model's settings. They say nothing, and are left out.
    defaults = GenerationConfig._get_default_generation_params() | {"max_length": None}
    settings = {name: value for name, value in chosen.items() if name not in NOT_STOCK and value != defaults.get(name)}
    if "max_new_tokens" not in settings:  # transformers' own limit of 20 would end a translation in mid-sentence
        settings.setdefault("max_length", MAX_POSITIONS)
    alpha = unless_replaced("gnmt_alpha", ("length_penalty",), {}, chosen)
    if alpha is not None and settings.get("num_beams", 1) > 1:
        settings["length_penalty"] = alpha
        notes.append(
            f"gnmt_alpha={alpha} becomes length_penalty={alpha}, which divides by n^{alpha} instead of "
            f"((5 + n) / 6)^{alpha} and stops by another rule. Beam search may choose other translations."
        )
    extra_tokens = unless_replaced("max_extra_tokens", ("max_length", "max_new_tokens"), {}, chosen)
    if extra_tokens is not None:
        notes.append(f"max_extra_tokens={extra_tokens} is dropped. One length limit holds for every sentence.")
    if multilingual := Multilingual.of(model.config):
        notes.append(HOW_TO_NAME_LANGUAGES[multilingual.style].format(tokens=", ".join(multilingual.tokens.values())))
    return settings, notes


def for_ctranslate2(model: VanillaForConditionalGeneration, tokens: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Arguments of `translate_batch`."""
    settings, notes = for_transformers(model)
    options = {"beam_size": 1} | {new: settings.pop(old) for old, new in CTRANSLATE2_NAMES.items() if old in settings}
    # transformers counts the start token in max_length and min_length.
    longest, shortest = settings.pop("max_length", MAX_POSITIONS) - 1, max(settings.pop("min_length", 0) - 1, 0)
    config = model.config
    positions = config.position_limit if config.positions == "learned" else MAX_POSITIONS
    options["max_decoding_length"] = min(settings.pop("max_new_tokens", longest), positions)
    options["min_decoding_length"] = settings.pop("min_new_tokens", shortest)
    options["max_input_length"] = 0  # too long a source is an error; by default it would be cut silently
    banned = [*settings.pop("bad_words_ids", []), *([token] for token in settings.pop("suppress_tokens", []))]
    options["suppress_sequences"] = [[tokens[index] for index in ids] for ids in banned]

    if (first := settings.pop("forced_bos_token_id", None)) is not None:
        notes.append(f"forced_bos_token_id needs target_prefix=[[{tokens[first]!r}]] * len(batch) in each call.")
    if options["beam_size"] > 1:
        notes.append("CTranslate2 ends a beam search by a rule of its own. Only greedy output is sure to match.")
    if dropped := sorted(name for name in settings.keys() - NOT_SEARCH if settings[name]):
        notes.append(f"These settings are dropped: {', '.join(dropped)}.")
    return options, notes


def as_section(notes: list[str]) -> str:
    """For the exported model's card."""
    return "\n## Search settings that differ\n\n" + "".join(f"- {note}\n" for note in notes) if notes else ""
