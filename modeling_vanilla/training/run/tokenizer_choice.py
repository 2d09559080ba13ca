"""The tokenizers that a run does not learn anew: one that it is given, and a starting model's, grown if need be."""

import json
import math
import shutil
from pathlib import Path
from typing import Any

import xxhash
from datasets import Dataset

from ...console import notice
from ...data.encoding import describe
from ...data.new_pieces import add_pieces, can_take_pieces
from ...data.tokenizer import EOS, PAD, SPACE, START, character_counts, learn_merges, sample_texts
from ...errors import UserError
from ...pretrained.bundled import locate
from ...pretrained.checkpoint import Checkpoint
from ...pretrained.credit import is_hub_id
from ...translation.protection.alphabet import Alphabet
from .starting_model import StartingModel

LEAST_SHARE = 0.003  # of the corpus's characters. A few foreign names are no reason to change a model's vocabulary.
MOST_LONGER_PIECES = 16_000


def given_tokenizer(source: str, start: StartingModel | None) -> Any:
    """That of `--tokenizer`. A trained model takes only one in which all its tokens have their ids."""
    folder = Path(locate(source)).expanduser()
    if not (folder / "tokenizer_config.json").is_file() and (folder.exists() or not is_hub_id(source)):
        raise UserError(f"{source} holds no tokenizer. Give --tokenizer a model's folder, or its Hub id.")
    given = Checkpoint(str(folder)).read_tokenizer(None)
    if start:
        own = start.loaded[1]
        if type(given) is not type(own) or not own.get_vocab().items() <= given.get_vocab().items():
            raise UserError(
                f"the tokenizer of {source} gives other ids than the model was trained with. "
                "Give the model's own, or one that grew from it."
            )
    elif not given.is_fast or given.convert_ids_to_tokens([0, 1, 2]) != [EOS, PAD, START]:
        raise UserError(
            f"{source} has another kind of tokenizer than `vanilla train` makes, and a new model cannot take it. "
            "Leave out --tokenizer, or fine-tune its own model with --model."
        )
    return given


def tokenizer_digest(source: str, start: StartingModel | None) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(describe(given_tokenizer(source, start))).encode())


def for_fine_tuning(start: StartingModel, source: str | None, pairs: Dataset, folder: Path) -> Any:
    """It is saved in `folder`, unless it is the starting model's own."""
    shutil.rmtree(folder, ignore_errors=True)
    if source is None:
        return grown(start.loaded[1], pairs, folder)
    (tokenizer := given_tokenizer(source, start)).save_pretrained(folder)
    return tokenizer


def grown(tokenizer: Any, pairs: Dataset, folder: Path) -> Any:
    """With pieces for what it would spell in bytes or lose. Text without those characters is cut as it was."""
    texts, alphabet = sample_texts(pairs), Alphabet(tokenizer)
    counts = character_counts(texts)
    unknown = [character for character in counts if not character.isspace() and not alphabet.knows(character)]
    share = sum(counts[character] for character in unknown if character.isalpha()) / max(counts.total(), 1)
    if share < LEAST_SHARE:
        return tokenizer
    problem = f"The model's vocabulary lacks {share:.1%} of this text's characters"
    if not can_take_pieces(tokenizer):
        notice(f"Warning: {problem}, and this kind cannot grow. Expect poor results, or start from another model.")
        return tokenizer

    # The odd letter that it has of a new script must join the others in longer pieces.
    new = list(dict.fromkeys([*unknown, *filter(alphabet.is_foreign, counts)]))
    new_bytes = sum(counts[character] * len(character.encode()) for character in new)
    size = len(new) + min(round(2 * math.sqrt(new_bytes)), MOST_LONGER_PIECES)
    larger = add_pieces(tokenizer, *learn_merges(texts, [SPACE, *new], size), folder)
    notice(f"{problem}, so it grows from {len(tokenizer):,} to {len(larger):,} pieces.")
    return larger
