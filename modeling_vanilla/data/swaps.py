"""Teaches a model to copy: pairs of the corpus with the same random values swapped into both sides."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
import regex
from datasets import Dataset

from .anchors import Anchor, Span, find_anchors, learn_lexicon
from .swap_values import Values

SAMPLE_PAIRS = 60_000  # from which the lexicon is learnt
NUMBERED_SHARE = 0.08  # of the pairs are drawn from those that have a number already, as few corpora have many
JOINED_SHARE, JOINED_CHARACTERS = 0.3, 200  # short pairs are joined, or only short sentences would keep their values
LATIN_WORD = regex.compile(r"\p{Latin}{3,}")
LANGUAGE_LABEL = regex.compile(r">>[\w-]+<< ?")  # a multilingual model needs it to stay in front
EDGES = ["{value}: {text}", "{value} {text}", "{text} {value}", "{text} ({value})", "{value} - {text}"]

TextPair = tuple[str, str]


class Swaps:
    def __init__(self, pairs: Dataset, languages: Sequence[str | None], share: float = 1.0) -> None:
        """With a small `share` of training, few pairs are joined: long ones would need wider, slower rows."""
        self.pairs, self.languages, self.joined_share = pairs, languages, JOINED_SHARE * min(share, 1)
        sample = self.read(np.random.default_rng(0).choice(len(pairs), min(len(pairs), SAMPLE_PAIRS), replace=False))
        self.lexicon = learn_lexicon(*zip(*sample, strict=True))
        with_digits = (pair for pair in sample if regex.search("[0-9]", pair[0]))
        self.numbered = [pair for pair in with_digits if any(a.kind == "number" for a in find_anchors(*pair, {}))]
        self.words = sorted({word for pair in sample for word in LATIN_WORD.findall(" ".join(pair).lower())})

    def read(self, rows: Sequence[int] | np.ndarray) -> list[TextPair]:
        table = self.pairs.with_format("arrow")[np.asarray(rows)]
        return list(zip(table["source"].to_pylist(), table["target"].to_pylist(), strict=True))

    def draw(self, count: int, seed: str) -> list[TextPair]:
        """The same seed gives the same pairs."""
        random = Random(seed)
        values, originals, drawn = Values(random, self.words, self.languages), self.originals(random), []
        for _ in range(count):
            label, pair = next(originals)
            pair = swap(pair, self.lexicon, values)
            room = random.uniform(0, JOINED_CHARACTERS) if random.random() < self.joined_share else 0
            while len(pair[0]) < room:
                other_label, other = next(originals)
                if other_label != label:
                    break
                pair = join(pair, swap(other, self.lexicon, values) if random.random() < 0.6 else other, random)
            drawn.append((label + pair[0], pair[1]))
        return drawn

    def originals(self, random: Random) -> Iterator[tuple[str, TextPair]]:
        """Random pairs, each with the label that its source begins with, such as ">>deu<< ", taken off."""
        while True:
            for pair in self.read(random.choices(range(len(self.pairs)), k=256)):
                is_numbered = self.numbered and random.random() < NUMBERED_SHARE
                source, target = random.choice(self.numbered) if is_numbered else pair
                label = found[0] if (found := LANGUAGE_LABEL.match(source)) else ""
                yield label, (source[len(label) :], target)


def swap(pair: TextPair, lexicon: dict[str, str], values: Values) -> TextPair:
    """Changes the pair's numbers, and one or two of its other anchors. With no anchor, a value goes at an edge."""
    random, anchors = values.random, find_anchors(*pair, lexicon)
    others = [anchor for anchor in anchors if anchor.kind != "number"]
    chosen = [anchor for anchor in anchors if anchor.kind == "number"]
    chosen += random.sample(others, min(len(others), random.choice([0, 0, 1] if chosen else [1, 1, 1, 2, 3])))
    changes = [replacement(anchor, pair, values) for anchor in chosen]
    source = replaced(pair[0], [(anchor.source, new[0]) for anchor, new in zip(chosen, changes, strict=True)])
    target = replaced(pair[1], [(anchor.target, new[1]) for anchor, new in zip(chosen, changes, strict=True)])
    if chosen and random.random() < 0.95:
        return source, target
    if random.random() < 0.15:
        return enclosed((source, target), values)
    form, value = random.choice(EDGES), any_value(values, is_latin(pair))
    return form.format(value=value[0], text=source), form.format(value=value[1], text=target)


def replacement(anchor: Anchor, pair: TextPair, values: Values) -> TextPair:
    words, how = (pair[0][slice(*anchor.source)], pair[1][slice(*anchor.target)]), values.random.random()
    if anchor.kind == "number":
        is_plain = words[0].isdigit()  # another shape may be a time or a version, which the corpus leaves as it is
        return twice(values.like(words[0])) if not is_plain else twice(values.integer(len(words[0]) + int(how * 5)))
    if anchor.kind == "name" and how < 0.6:
        return twice(values.name())
    if how > 0.9:
        return enclosed(words, values)
    source, target = any_value(values, is_latin(words))
    form = values.random.choice(["{value}", "{value}", "{value}", "{value} {word}", "{value} {word}", "{word} {value}"])
    return form.format(value=source, word=words[0]), form.format(value=target, word=words[1])


def any_value(values: Values, with_names: bool) -> TextPair:
    kind = values.random.uniform(0, 1 if with_names else 0.75)
    if kind < 0.42:
        return values.number()
    return twice(values.code() if kind < 0.63 else values.placeholder() if kind < 0.75 else values.name())


def is_latin(pair: TextPair) -> bool:
    """Between two scripts a name is transliterated, so it must not be copied."""
    return all(LATIN_WORD.match(side) for side in pair)


def enclosed(pair: TextPair, values: Values) -> TextPair:
    opening, closing = values.tags()
    return opening + pair[0] + closing, opening + pair[1] + closing


def twice(value: str) -> TextPair:
    return value, value


def replaced(text: str, changes: list[tuple[Span, str]]) -> str:
    for (start, end), new in sorted(changes, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def join(first: TextPair, second: TextPair, random: Random) -> TextPair:
    """Mostly as the clauses of one sentence."""
    if all(side.endswith(".") for side in first) and random.random() < 0.85:
        mark = random.choice([", ", ", ", ", ", " ", "; ", ": ", " - "])
        return first[0][:-1] + mark + second[0], first[1][:-1] + mark + second[1]
    return f"{first[0]} {second[0]}", f"{first[1]} {second[1]}"
