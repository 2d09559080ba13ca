"""Terms and the translations that they must get."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from ...data.look_alikes import plain
from ...errors import UserError
from .words import WORDS, Pattern, words_of

# A Korean word, "o'clock", "e-mail" and "won't" are whole words. "Acme's" and "l'eau" hold one.
STARTS_INSIDE = Pattern(r"(?<=\p{Hangul})\p{Hangul} | (?<=\b[oO]['’]|\b\p{L}-)")
ENDS_INSIDE = Pattern(r"['’][tT]\b")


class Glossary:
    """A term in lower case matches any capitalisation. Where a term has several translations, any of them will do."""

    def __init__(self, entries: Mapping[str, str] | Iterable[tuple[str, str]]) -> None:
        self.translations: dict[tuple[str, ...], list[str]] = {}
        for entry in entries.items() if isinstance(entries, Mapping) else entries:
            term, translation = (" ".join(unicodedata.normalize("NFC", text).split()) for text in entry)
            if not ordinary(term).strip() or not translation:
                raise UserError(f"A glossary entry needs a term and a translation, not {tuple(entry)!r}.")
            self.translations.setdefault(tuple(words_of(ordinary(term))), []).append(translation)
        self.lengths = sorted({len(term) for term in self.translations}, reverse=True)
        self.in_lower_case = {tuple(map(str.lower, term)): found for term, found in self.translations.items()}
        self.first_words = {term[0] for term in self.in_lower_case}

    @classmethod
    def from_file(cls, path: str | Path, **reading: Any) -> Self:
        """Reads any one file that `train` reads; `reading` holds fields of `Corpus`. Unfinished rows are skipped."""
        from ...data.corpus import Corpus
        from ...data.readers import read_pairs

        pairs = read_pairs(Corpus(files=(str(path),), **reading))
        glossary = cls((pair.source, pair.target) for pair in pairs if pair.source.strip() and pair.target.strip())
        if not glossary.translations:
            raise UserError(f"{path} holds no terms. Each row needs a term and its translation.")
        return glossary

    def find(self, text: str, any_case: bool = False) -> Iterator[tuple[int, int, list[str]]]:
        """Where each term starts and ends, and its translations. The longest wins."""
        matches = list(WORDS.finditer(text))
        words = [match[0] for match in matches] if text.isascii() else [ordinary(match[0]) for match in matches]
        done = 0
        for first, match in enumerate(matches):
            if first < done or words[first].lower() not in self.first_words or STARTS_INSIDE.match(text, match.start()):
                continue
            for last in (first + length for length in self.lengths if first + length <= len(words)):
                translations = self.look_up(words[first:last], any_case)
                if translations and not ENDS_INSIDE.match(text, matches[last - 1].end()):
                    done = last
                    yield match.start(), matches[last - 1].end(), translations
                    break

    def look_up(self, words: list[str], any_case: bool) -> list[str] | None:
        lower = tuple(word.lower() for word in words)
        found = self.translations.get(tuple(words)) or self.translations.get(lower)
        if not found and (any_case or "".join(words).isupper()):
            return self.in_lower_case.get(lower)
        return found or self.translations.get((lower[0], *words[1:]))  # "driver ID" at the start of a sentence


def ordinary(word: str) -> str:
    return plain(word).replace("’", "'").replace("ʼ", "'")
