"""The text of a run: each corpus's clean pairs in its direction, and the validation pairs of each direction."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal

from datasets import Dataset, concatenate_datasets

from ...console import notice
from ...data.cleaning import clean
from ...data.corpus import Corpus
from ...data.look_alikes import plain
from ...data.monolingual import read_monolingual
from ...data.multilingual import listed
from ...data.readers import read_pairs
from ...data.splitting import count_overlap, flipped, hold_out, remove_overlap, remove_sentences
from ...errors import UserError
from .directions import Direction, Directions
from .recipe import Recipe
from .run_folder import RunFolder

SPLIT_SEED = 0  # not the run's: runs that differ in seed must share their validation pairs
MOST_SAMPLED_UP = 10  # a model would only learn a small corpus by heart from seeing it more often


@dataclass(frozen=True)
class Part:
    pairs: Dataset
    direction: Direction
    corpus: Corpus  # which it comes from, and whose weight it has
    origin: Literal["given", "back-translated", "teacher"] = "given"


@dataclass(frozen=True)
class Texts:
    parts: list[Part]
    valid: dict[Direction, Dataset]
    monolingual: Dataset | None = None  # in the target language of the first part
    translates: bool = True

    @property
    def pairs(self) -> Dataset:
        return concatenate_datasets([part.pairs for part in self.parts if len(part.pairs)])

    @property
    def directions(self) -> list[Direction]:
        return list(dict.fromkeys(part.direction for part in self.parts))

    def given(self, direction: Direction) -> Dataset:
        parts = (part for part in self.parts if part.direction == direction and part.origin == "given")
        return concatenate_datasets([part.pairs for part in parts if len(part.pairs)])

    def without_validation_sentences(self, pairs: Dataset, folder: RunFolder) -> Dataset:
        """Of either side and any direction: one direction's reference is another's source."""
        valid = [as_read_in_training(pairs) for pairs in self.valid.values()]
        sentences = {text for pairs in valid for side in pairs.column_names for text in pairs[side]}
        return remove_sentences(pairs, sentences, folder.cache)


def read_texts(recipe: Recipe, directions: Directions, folder: RunFolder) -> Texts:
    """A direction with no validation pairs of its own has some held out of its first corpus."""
    valid: dict[Direction, Dataset] = {}
    for corpus in recipe.validation_corpora:  # they are read first, as they fail sooner
        direction, pairs = directions.validated_by(corpus), read_validation(directions.named(corpus))
        valid[direction] = concatenate_datasets([valid[direction], pairs]) if direction in valid else pairs
    parts = []
    for corpus in recipe.corpora:
        pairs, report = clean(directions.named(corpus), folder.cache, resuming=folder.read("plan") is not None)
        notice((report if directions.translates else replace(report, drift=None)).summary())
        direction = directions.of(corpus)
        if direction not in valid and not (recipe.both_directions and direction[::-1] in valid):
            size = recipe.valid_size or min(max(len(pairs) // 20, 1), 1000 if len(pairs) < 10**6 else 3000)
            pairs, valid[direction] = hold_out(pairs, size, SPLIT_SEED, folder.cache)
            notice(f"Held out {len(valid[direction]):,} pairs for validation.")
        parts.append(Part(pairs, direction, corpus))
    if recipe.both_directions:
        valid |= {each[::-1]: flipped(pairs, folder.cache) for each, pairs in valid.items() if each[::-1] not in valid}

    texts = without_validation(Texts(parts, valid, translates=directions.translates), recipe, folder)
    if recipe.both_directions:
        back = [Part(flipped(part.pairs, folder.cache), part.direction[::-1], part.corpus) for part in texts.parts]
        texts = replace(texts, parts=texts.parts + back)
    if recipe.monolingual:
        pairs, encoding = texts.given(texts.directions[0]), recipe.corpora[0].encoding
        sentences = read_monolingual(recipe.monolingual, encoding, pairs, folder.cache)
        texts = replace(texts, monolingual=texts.without_validation_sentences(sentences, folder))
    return texts


def without_validation(texts: Texts, recipe: Recipe, folder: RunFolder) -> Texts:
    """A validation sentence that was trained on would make the score too kind, and choose the wrong weights."""
    if recipe.valid and folder.is_format_1():  # that run began with them in
        return texts

    def kept(part: Part) -> Dataset:
        if recipe.validation_corpora and "in_validation" in part.corpus.keep:
            return part.pairs
        if len(texts.valid) > 1:
            return texts.without_validation_sentences(part.pairs, folder)
        valid = as_read_in_training(texts.valid[part.direction])
        return remove_overlap(part.pairs, valid, folder.cache) if count_overlap(part.pairs, valid) else part.pairs

    parts = [replace(part, pairs=kept(part)) for part in texts.parts]
    for direction in texts.directions:
        if not any(len(part.pairs) for part in parts if part.direction == direction):
            which = f" for {listed([direction])}" if len(texts.valid) > 1 else ""
            raise UserError(
                f"every training sentence{which} is also a validation sentence. Leave out --valid to hold some out, "
                "or add --keep in_validation."
            )
    if removed := sum(len(part.pairs) for part in texts.parts) - sum(len(part.pairs) for part in parts):
        sides = "sentences" if len(texts.valid) > 1 else "source sentences"
        notice(f"Took {removed:,} pairs out of training, because their {sides} are in the validation data.")
    return replace(texts, parts=parts)


def weights_of(parts: list[Part]) -> list[float]:
    """The recipe's, if it gives any. Otherwise a direction is sampled up by the root of how much smaller it is.

    Back-translated pairs count as a direction of their own, so they do not drown the rest, and are never repeated.
    """
    if any(part.corpus.weight != 1 for part in parts):
        return [part.corpus.weight for part in parts]
    groups = [None if part.origin == "back-translated" else part.direction for part in parts]
    sizes = Counter[Any]()
    for group, part in zip(groups, parts, strict=True):
        sizes[group] += len(part.pairs)
    weights: dict[Any, float] = {None: 1.0}
    for direction in filter(None, sizes):
        weights[direction] = min(round(math.sqrt(max(sizes.values()) / sizes[direction]), 1), MOST_SAMPLED_UP)
        if weights[direction] > 1:
            notice(f"An epoch sees the {sizes[direction]:,} pairs of {listed([direction])} {weights[direction]} times.")
    return [weights[group] for group in groups]


def as_read_in_training(pairs: Dataset) -> Dataset:
    return Dataset.from_dict({side: [plain(text).strip() for text in pairs[side]] for side in pairs.column_names})


def read_validation(corpus: Corpus) -> Dataset:
    """Validation pairs are not cleaned, so that their score is the one that `vanilla evaluate` gives."""
    pairs = [pair for pair in read_pairs(corpus) if pair.source.strip() and pair.target.strip()]
    if not pairs:
        raise UserError(f"{corpus.name} holds no validation pair. Leave out --valid to hold some out of training.")
    return Dataset.from_dict({"source": [pair.source for pair in pairs], "target": [pair.target for pair in pairs]})
