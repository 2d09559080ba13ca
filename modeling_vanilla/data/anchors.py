"""Finds the words of a pair that stand for each other, which is where something can be put into both sides."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

# A number, a word of a script that has capitals, or a word of one that has none: "2019년" is two.
WORD = regex.compile(r"[0-9]+(?:[.,:][0-9]+)*|[\p{LC}\p{M}]+(?:['’]\p{LC}+)*|[\p{Lo}\p{Lm}\p{M}]+")
NAME = regex.compile(r"(\p{Lu}\p{LC}{2,})(['’]s)?")
LEXICON_WORDS = 3000  # the commonest of each side
MAX_SHARE = 0.02  # a word that is in more of the sentences than this is grammar, such as "the"
MIN_COUNT, MIN_DICE = 3, 0.4

Span = tuple[int, int]


class Anchor(NamedTuple):
    kind: str  # "number" or "name" if both sides spell it alike, or else "word"
    source: Span
    target: Span


def learn_lexicon(sources: Sequence[str], targets: Sequence[str]) -> dict[str, str]:
    """Words and their translations, in lower case: each is the other's most constant companion (Dice's measure)."""
    words, counts, rows = [], [], []
    for texts in (sources, targets):
        sentences = [dict.fromkeys(WORD.findall(text.lower())).keys() for text in texts]
        common = Counter(word for sentence in sentences for word in sentence).most_common(LEXICON_WORDS)
        index = {word: number for number, (word, _) in enumerate(common)}
        words.append(list(index))
        counts.append(np.array([count for _, count in common], np.float32))
        rows.append([np.array([index[word] for word in each if word in index], int) for each in sentences])
    if not all(words):
        return {}
    together = np.zeros((len(words[0]), len(words[1])), np.float32)
    for source_words, target_words in zip(*rows, strict=True):
        together[source_words[:, None], target_words] += 1
    dice = 2 * together / (counts[0][:, None] + counts[1])
    best_source = dice.argmax(0)
    return {
        words[0][source]: words[1][target]
        for source, target in enumerate(dice.argmax(1))
        if best_source[target] == source
        and dice[source, target] >= MIN_DICE
        and together[source, target] >= MIN_COUNT
        and counts[0][source] <= MAX_SHARE * len(sources)
    }


def find_anchors(source: str, target: str, lexicon: dict[str, str]) -> list[Anchor]:
    """No two of them overlap."""
    anchors, free = [], single_words(target)
    for word, span in single_words(source).items():
        name = NAME.fullmatch(source, *span)
        if word[0].isdigit() and word in free:
            anchors.append(Anchor("number", span, free.pop(word)))
        elif name and (twin := spelling_of(name, target, free)):
            start = free.pop(twin)[0]
            anchors.append(Anchor("name", name.span(1), (start, start + len(name[1]))))
        elif lexicon.get(word) in free:
            anchors.append(Anchor("word", span, free.pop(lexicon[word])))
    return anchors


def spelling_of(name: regex.Match[str], target: str, free: dict[str, Span]) -> str | None:
    """The target's word for a name: the same letters, which a possessive may follow if the source has one."""
    forms = [name[0], name[1], name[1] + "s"] if name[2] else [name[1]]
    return next((form.lower() for form in forms if target[slice(*free.get(form.lower(), (0, 0)))] == form), None)


def single_words(text: str) -> dict[str, Span]:
    """Where each word is, by its lower case. A repeated word is left out: which one is meant cannot be known."""
    spans: dict[str, Span | None] = {}
    for match in WORD.finditer(text):
        word = match[0].lower()
        spans[word] = None if word in spans else match.span()
    return {word: span for word, span in spans.items() if span}
