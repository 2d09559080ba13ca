"""Finds the names and acronyms that a translation has lost.

"Prague" may become "Prag" and "GDP" "BIP", so absence proves nothing. A name is lost if the vocabulary spells it in
pieces, and the model was only guessing at the word that it wrote for it.
"""

import math
import re
from bisect import bisect_left
from dataclasses import replace

from .alignment import Alignment, Cut
from .alphabet import Alphabet
from .marks import Found, Place, hide, marked_places
from .placement import LEAST_SHARE
from .readings import Reading, Sentence
from .words import WORDS

SURE_SENTENCE, SURE_WORD = 0.6, 0.15  # probabilities: the mean of a sentence's tokens, and that of a whole word
RARE, VERY_RARE = 2, 4  # tokens
CHARACTERS_A_TOKEN = 2.5  # a word that is cut finer than this was rare in training, however long it is
NOUNS_HAVE_CAPITALS = ("de", "lb")
WORD = re.compile(r"\b[^\W\d_]{2,}\b")
NOT_IN_LOWER_CASE = re.compile(r"\b[^\W\d_a-z][^\W\d_]+\b")


def absent_names(reading: Reading, text: str, confidence: float, alphabet: Alphabet) -> list[re.Match[str]]:
    """The words that may be names, are rare, and are not in the translation."""
    languages, in_capitals = reading.sentence.languages, reading.sentence.in_capitals
    if not in_capitals and reading.source[1:].islower():
        return []
    lower, absent = text.lower(), []
    for word in (WORD if in_capitals else NOT_IN_LOWER_CASE).finditer(reading.prose):
        if word[0].lower() in lower:
            continue
        if in_capitals:
            fewest = max(RARE, len(word[0]) / CHARACTERS_A_TOKEN)
        elif word[0].isupper():
            fewest = RARE
        elif word[0][0].isupper() and follows_a_word(word):
            fewest = RARE if confidence < SURE_SENTENCE else VERY_RARE
        else:
            continue
        if alphabet.count_tokens(word[0]) >= fewest:
            absent.append(word)
    if not absent or not languages.is_translation or not languages.share_a_script:
        return []
    is_any_noun = languages.source.language in NOUNS_HAVE_CAPITALS
    return [word for word in absent if word[0].isupper() or not is_any_noun]


def follows_a_word(word: re.Match[str]) -> bool:
    return word.start() > 1 and word.string[word.start() - 2] not in ".!?:" and word.string[word.start() - 1] in " (-"


def cuts_of(reading: Reading, text: str) -> tuple[Cut, Cut]:
    source = reading.sentence.prefix + reading.source
    return (source, [word.end() for word in WORDS.finditer(source)]), (text, [w.end() for w in WORDS.finditer(text)])


def lost_names(
    names: list[re.Match[str]], reading: Reading, text: str, alignment: Alignment, alphabet: Alphabet
) -> set[str]:
    (_, ends), written, lost = cuts_of(reading, text)[0], WORDS.findall(text), set()
    for name in names:
        column = bisect_left(ends, len(reading.sentence.prefix) + name.end())
        index = max(range(len(written)), key=lambda row: alignment.attention[row][column])
        tokens, is_acronym = alphabet.count_tokens(name[0]), name[0].isupper()
        is_guessed = math.exp(alignment.log_probabilities[index]) < SURE_WORD
        # Where the model drops a name, it is quite sure of some ordinary word nearby.
        is_name = written[index][0].isupper() and (index > 0 or len(written[index]) > 4 or written[index].isupper())
        is_dropped = (is_acronym or tokens >= VERY_RARE) and not (
            is_name and alignment.attention[index][column] > LEAST_SHARE
        )
        # In a line of capitals, only the vocabulary's having a piece such as "US" shows that this is an acronym.
        is_certain = reading.sentence.in_capitals and is_acronym and tokens < len(name[0])
        if is_guessed or is_dropped or is_certain:
            lost.add(name[0])
    return lost


def with_names_protected(sentence: Sentence, names: set[str]) -> Sentence:
    places = [
        Place(*word.span(), Found("word", word[0].upper() if sentence.in_capitals else word[0], kind="name"))
        for word in WORD.finditer(sentence.body)
        if word[0] in names
    ]
    body, spans = hide(sentence.body, [*marked_places(sentence.body, sentence.spans), *places])
    return replace(sentence, body=body, spans=spans)
