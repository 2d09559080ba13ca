"""Models see few sentences in capitals, so they read such a sentence as it is usually spelled."""

from typing import Any

from ..marked import Part, Span
from .alphabet import Alphabet
from .marks import hide, kind_of, marked_places, place
from .tokens import encode
from .words import Pattern

ALL_CAPITALS = Pattern(r"[\P{L}\p{Lu}ß]+")
# A shorter word in capitals is more often an acronym, such as IT or WHO.
EMPHASISED = Pattern(r"(?<![\w'’-])(?:\p{Lu}{4,}+|NOT|ALL|ANY|AND|YOU|NIE|NUR|PAS|НЕ)(?![\w'’-])")
ROLES = ("opening", "closing")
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


def with_emphasis_marked(text: str, spans: list[Span], alphabet: Alphabet) -> tuple[str, list[Span]]:
    """In "do NOT press STOP", the model reads common words as usual, and a pair of spans remembers the capitals."""
    if text[1:].islower() or not (words := list(EMPHASISED.finditer(text))):
        return text, spans
    pieces, places, done = [], [], 0
    for word, usual in zip(words, usual_words([word[0] for word in words], alphabet.tokenizer), strict=True):
        is_common = not usual.isupper() and alphabet.count_tokens(usual) <= (len(usual) + 3) // 4
        if is_common and len(usual) == len(word[0]):
            pieces += [text[done : word.start()], usual if word.start() else usual.capitalize()]
            done = word.end()
            places += [
                place(text, at, at, role, name="capitals", kind="capitals")
                for at, role in zip(word.span(), ROLES, strict=True)
            ]
    if not places:
        return text, spans
    return hide("".join([*pieces, text[done:]]), [*marked_places(text, spans), *places])


def emphasised(parts: list[Part]) -> list[Part]:
    """With the capitals that `with_emphasis_marked` took away."""
    result, depth = [], 0
    for part in parts:
        if isinstance(part, Span) and kind_of(part) == "capitals":
            depth += 1 if part.role == "opening" else -1
        result.append(part.upper() if depth > 0 and isinstance(part, str) else part)
    return result


def usual_words(words: list[str], tokenizer: Any) -> list[str]:
    forms = [(word.lower(), word.capitalize(), word.upper()) for word in words]
    ids = iter(encode(tokenizer, [form for three in forms for form in three], add_special_tokens=False))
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
