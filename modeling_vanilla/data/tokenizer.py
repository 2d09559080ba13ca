"""One BPE vocabulary for both languages (section 5.1) that gives back any text, in NFC, exactly."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from ..console import console, notice
from ..errors import UserError
from .caching import tables_of

EOS, PAD, START = "</s>", "<pad>", "<s>"
RESERVED = [EOS, PAD, START, *(f"<0x{byte:02X}>" for byte in range(256))]
SPACE = "▁"
# NFC turns U+2000 into U+2002, which leaves it free to stand for a "▁" that the text itself contains.
ESCAPED_SPACE = "\u2000"
LETTERS = r"\p{L}\p{M}\x{200C}\x{200D}"  # with the joiners that Persian and Indic words contain
# No piece crosses the edge of a word, a digit or a run of punctuation, so none can spell "</s>" or "<0x41>".
UNIT = rf"{SPACE}?(?:[{LETTERS}]+|\p{{N}}|[^{SPACE}{LETTERS}\p{{N}}]+)|{SPACE}"

SIDES = ("source", "target")
SAMPLE_BYTES = 60_000_000
MIN_COUNT = 2
MAX_PIECE_CHARACTERS = 32

Merges = list[tuple[str, str]]


def train_tokenizer(dataset: Dataset, vocab_size: int, *, spell_words: bool = False) -> PreTrainedTokenizerFast:
    """Learns up to `vocab_size` pieces from the `source` and `target` columns. The same data gives the same ids.

    With `spell_words`, a side that holds single words adds only its characters: a model that is to pronounce or
    inflect new words must see their letters.
    """
    if vocab_size <= len(RESERVED):
        raise UserError(
            f"a vocabulary of {vocab_size} is too small: the bytes and special tokens alone take {len(RESERVED)}. "
            f"Set --vocab-size to {len(RESERVED) + 1} or more."
        )
    with console.status("Learning the vocabulary"):
        phrases = [side for side in SIDES if not (spell_words and holds_single_words(dataset, side))]
        texts = sample_texts(dataset)
        characters = [SPACE, *character_counts(texts)]
        texts = texts if len(phrases) == len(SIDES) else sample_texts(dataset, phrases)
        pieces, merges = learn_pieces(texts, characters, vocab_size - len(RESERVED))
    vocab = {piece: index for index, piece in enumerate([*RESERVED, *pieces])}
    if len(vocab) < vocab_size and not spell_words:
        notice(f"The corpus supports a vocabulary of {len(vocab):,} pieces, not {vocab_size:,}; using {len(vocab):,}.")
    return PreTrainedTokenizerFast(
        tokenizer_object=build_backend(models.BPE(vocab, merges, byte_fallback=True)),
        eos_token=EOS,
        pad_token=PAD,
        bos_token=START,
        split_special_tokens=True,  # a literal "</s>" stays text
        clean_up_tokenization_spaces=False,
        model_input_names=["input_ids", "attention_mask"],
    )


def build_backend(model: models.Model) -> Tokenizer:
    backend = Tokenizer(model)
    backend.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            normalizers.Replace(SPACE, ESCAPED_SPACE),
            normalizers.Prepend(SPACE),  # so that a sentence's first word is like any other
            normalizers.Replace(" ", SPACE),
        ]
    )
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(UNIT), "isolated")
    backend.post_processor = processors.TemplateProcessing(
        single=f"$A {EOS}", pair=f"$A {EOS} $B {EOS}", special_tokens=[(EOS, RESERVED.index(EOS))]
    )
    backend.decoder = decoders.Sequence(
        [
            decoders.Replace(SPACE, " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
            decoders.Replace(ESCAPED_SPACE, SPACE),
        ]
    )
    return backend


def holds_single_words(dataset: Dataset, side: str) -> bool:
    spaced = sum(pc.sum(pc.match_substring(table[side], " "), min_count=0).as_py() for table in tables_of(dataset))
    return spaced < len(dataset) / 4


def sample_texts(dataset: Dataset, sides: Sequence[str] = SIDES) -> list[str]:
    """The sides of every pair, or of pairs drawn from all over a corpus that is too large."""
    share = SAMPLE_BYTES / max(1, sum(table.nbytes for table in tables_of(dataset)))
    random = np.random.default_rng(0)
    texts: list[str] = []
    for table in tables_of(dataset):
        drawn = table.filter(random.random(len(table)) < share)
        texts += [text for side in sides for text in drawn[side].to_pylist()]
    return texts


def learn_pieces(texts: list[str], characters: list[str], size: int) -> tuple[list[str], Merges]:
    alphabet = characters[: max(1, size * 2 // 3)]  # longer pieces get a third, however large the script
    pieces, merges = learn_merges(texts, alphabet, size)
    return (pieces + characters[len(alphabet) :])[:size], merges  # the rarer characters, if room is left


def learn_merges(texts: list[str], alphabet: list[str], size: int) -> tuple[list[str], Merges]:
    """Up to `size` pieces: the alphabet, and the commonest runs of it."""
    backend = build_backend(models.BPE())
    # Other characters are left to the bytes. Cutting at them keeps their neighbours from being counted as a pair.
    others = Regex("[^" + "".join(rf"\x{{{ord(character):X}}}" for character in alphabet) + "]+")
    backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(others, "removed"), backend.pre_tokenizer])
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=MIN_COUNT,
        initial_alphabet=alphabet,
        max_token_length=MAX_PIECE_CHARACTERS,
        show_progress=False,
    )
    backend.train_from_iterator(texts, trainer)
    model = json.loads(backend.to_str())["model"]
    return sorted(model["vocab"], key=model["vocab"].get), [tuple(merge) for merge in model["merges"]]


def character_counts(texts: list[str]) -> Counter[str]:
    """Those seen more than once, commonest first. The trainer's own choice breaks ties differently on each run."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(unicodedata.normalize("NFC", text))
    del counts[" "], counts[SPACE]
    return Counter({character: count for character, count in counts.most_common() if count >= MIN_COUNT})
