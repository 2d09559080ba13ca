"""A tokenizer's two vocabularies, and whether they fit a model."""

from transformers import PreTrainedTokenizerBase

from ..errors import UserError
from ..model.configuration_transformer import VanillaConfig
from .language_lists import STYLES, kind_of


def source_tokens(tokenizer: PreTrainedTokenizerBase) -> dict[int, str]:
    """Id -> token for the input. With two vocabularies, `convert_ids_to_tokens` would look in the target's."""
    return {index: token for token, index in tokenizer.get_vocab().items()}


def target_tokens(tokenizer: PreTrainedTokenizerBase) -> dict[int, str] | None:
    """Id -> token for the output of Marian's and FSMT's tokenizers. The others have one vocabulary, and give None."""
    tokens = None if tokenizer.is_fast else getattr(tokenizer, "decoder", None)
    if tokens is None or tokens == {index: token for token, index in tokenizer.encoder.items()}:
        return None
    return tokens


def unknown_share(tokenizer: PreTrainedTokenizerBase) -> float:
    """Finds a Marian model that was trained with two vocabularies and published with only the target's."""
    if not hasattr(tokenizer, "spm_source"):
        return 0
    pieces = tokenizer.spm_source.id_to_piece(list(range(min(1000, len(tokenizer.spm_source)))))
    return sum(piece not in tokenizer.encoder for piece in pieces) / len(pieces)


def require_fit(tokenizer: PreTrainedTokenizerBase, config: VanillaConfig, source: str) -> None:
    """Refuses a tokenizer whose size or special ids are not the model's."""

    def refuse(reason: str) -> None:
        raise UserError(
            f"{source}: the tokenizer does not fit the weights: {reason}. Use the tokenizer that the model was trained "
            "with. After adding tokens, call `model.resize_token_embeddings(len(tokenizer))` and save both."
        )

    targets = target_tokens(tokenizer)
    sides = {
        "source": (len(tokenizer), config.source_vocab_size or config.vocab_size),
        "target": (max(targets) + 1 if targets else len(tokenizer), config.vocab_size),
    }
    for side, (tokens, rows) in sides.items():
        # By `pad_to_multiple_of`, or by fairseq, which left rows to spare in M2M100 and NLLB
        padded = (rows % 8 == 0 or kind_of(tokenizer) in STYLES) and 0 < rows - tokens < 128
        spare_mask = tokens == rows + 1 and tokenizer.mask_token_id == rows and tokenizer.split_special_tokens
        if not (tokens == rows or padded or spare_mask):
            refuse(f"it has {tokens:,} {side} tokens and the model has {rows:,}")
    if (share := unknown_share(tokenizer)) > 0.25:
        refuse(f"{share:.0%} of the commonest pieces of source.spm are not in vocab.json, so text would become <unk>")
    if targets is None:
        for field in ("eos_token_id", "pad_token_id"):
            if getattr(tokenizer, field) != getattr(config, field):
                refuse(f"its {field} is {getattr(tokenizer, field)} and the model's is {getattr(config, field)}")
