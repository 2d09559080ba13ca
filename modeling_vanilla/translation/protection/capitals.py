"""Models see few sentences in capitals, so they read such a sentence as it is usually spelled."""

from typing import Any

from .words import Pattern

ALL_CAPITALS = Pattern(r"[\P{L}\p{Lu}ß]+")
CASED_WORD = Pattern(r"(?<!\p{L}['’])(?P<word>[\p{Lu}ß][\p{Lu}\p{M}ß]*+) | \p{Lu}++")


def is_in_capitals(text: str) -> bool:
    return text.replace("ß", "").isupper() and ALL_CAPITALS.fullmatch(text) is not None


def usual_spelling(text: str, tokenizer: Any) -> str:
    """Each word as the vocabulary knows it best, so that names and acronyms keep their capitals."""
    words = [match["word"] for match in CASED_WORD.finditer(text) if match["word"]]
    spellings = iter(usual_words(words, tokenizer))
    spelled = CASED_WORD.sub(lambda match: next(spellings) if match["word"] else match[0].lower(), text)
    first = next((index for index, character in enumerate(spelled) if character.isalnum()), 0)
    return spelled[:first] + spelled[first : first + 1].upper() + spelled[first + 1 :]


def usual_words(words: list[str], tokenizer: Any) -> list[str]:
    forms = [(word.lower(), word.capitalize(), word.upper()) for word in words]
    ids = iter(
        tokenizer([form for three in forms for form in three], add_special_tokens=False)["input_ids"] if words else ()
    )
    return [usual_word({form: next(ids) for form in three}) for three in forms]


def usual_word(tokens: dict[str, list[int]]) -> str:
    """The spelling in the fewest tokens. Of a single letter, such as "I", the commoner, which has the lower id."""
    lower, *_, upper = tokens
    if 1 < len(tokens[upper]) <= min(map(len, tokens.values())):  # few pieces are capitals, so this is an acronym
        return upper
    return min(tokens, key=lambda form: (len(tokens[form]), tokens[form] if len(lower) == 1 else []))


def cased_like(term: str, source_term: str, starts_sentence: bool, in_capitals: bool) -> str:
    """A glossary's term follows the capitals round it, unless it has inner capitals of its own, as "iPhone" has."""
    if any(word[1:] != word[1:].lower() and not word.isupper() for word in term.split()):
        return term
    if in_capitals or (source_term.isupper() and len(source_term) > 4):
        return term.upper()
    return term[0].upper() + term[1:] if starts_sentence else term
