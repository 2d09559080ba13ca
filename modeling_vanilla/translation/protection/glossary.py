"""Terms and the translations that they must get."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import regex

from ...errors import UserError
from .words import WORDS, words_of

INSIDE_KOREAN_WORD = regex.compile(r"(?<=\p{Hangul})\p{Hangul}")


class Glossary:
    """A term in lower case matches any capitalisation. Where a term has several translations, any of them will do."""

    def __init__(self, entries: Mapping[str, str] | Iterable[tuple[str, str]]) -> None:
        self.translations: dict[tuple[str, ...], list[str]] = {}
        for entry in entries.items() if isinstance(entries, Mapping) else entries:
            term, translation = (" ".join(unicodedata.normalize("NFC", text).split()) for text in entry)
            if not term or not translation:
                raise UserError(f"A glossary entry needs a term and a translation, not {tuple(entry)!r}.")
            self.translations.setdefault(tuple(words_of(term)), []).append(translation)
        self.lengths = sorted({len(term) for term in self.translations}, reverse=True)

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

    def find(self, text: str, taken: Iterable[int] = ()) -> Iterator[tuple[range, list[str]]]:
        """Which words of `text` each term covers, and its translations. The longest wins; `taken` words are out."""
        matches, taken = list(WORDS.finditer(text)), set(taken)
        words = ["" if index in taken else match[0] for index, match in enumerate(matches)]
        end = 0
        for start, match in enumerate(matches):
            if start < end or INSIDE_KOREAN_WORD.match(text, match.start()):
                continue
            for length in self.lengths:
                if start + length <= len(words) and (translations := self.look_up(words[start : start + length])):
                    end = start + length
                    yield range(start, end), translations
                    break

    def look_up(self, words: list[str]) -> list[str] | None:
        return self.translations.get(tuple(words)) or self.translations.get(tuple(word.lower() for word in words))
