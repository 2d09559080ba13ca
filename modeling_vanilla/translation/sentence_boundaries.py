"""Cuts a line into sentences, and a sentence that is too long into parts. The pieces add up to the line."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from ..languages import language_of
from .protection.locales import conventions_of
from .protection.marks import BREAK, CLOSING, OPENING, POINT, WORD

WINDOW = 4000  # characters at a time: sentencex's time grows with the square of the length
SHORTEST_CLAUSE = 15  # characters
QUOTES = '"“”„«»()（）「」『』'
READABLE = str.maketrans({WORD: "#", OPENING: " ", CLOSING: " ", POINT: " "})
UNQUOTED = str.maketrans(dict.fromkeys(QUOTES, " "))
BULLET = re.compile(r"\s*+(?:[-*+•>]|#{1,6}|\d{1,3}[.)])\s+")
QUOTE = re.compile(f"[{QUOTES}]")
INNER_STOP = re.compile(r"[^\w\s,'’-]\W{0,20}\w")  # without one, the text is one sentence
ABBREVIATION = re.compile(r"\b(?:Nos?|Nr|Art|Abs|Fig|Vol|Ch|Sec|pp?|S|ca)\.\s$")  # as in "No. 7"
ORDINAL = re.compile(r"(?<![\d.,:])\d{1,3}\.\s$")
ORDINALS_END_IN_A_DOT = {"de", "cs", "da", "et", "fi", "hr", "hu", "is", "lv", "nb", "no", "pl", "sk", "sl", "sr", "tr"}
GERMAN_OPENERS = re.compile(  # words with which a sentence may begin, and that never follow an ordinal
    r"ich|du|er|sie|es|wir|ihr|man|d(?:er|ie|as|en|em|ann|anach|och|ort|ies)e?[rsn]?|(?:m|d|s|k)?eine?[rnm]?|"
    r"aber|und|auch|am|an|auf|bei|für|im|in|mit|nach|seit|von|vor|zu|als|wenn|w(?:as|er|ie|o|ann|arum)|bitte|nun|so"
)
PAUSES = [re.compile(pattern) for pattern in (r"[.!?;:]\s|[。！？；：]", r",\s|[，、]", r"\s")]  # best first


def split_sentences(line: str, language: str | None, unbroken: Sequence[tuple[int, int]] = ()) -> list[str]:
    """`line` has its spans hidden. A block tag and a list's bullet are pieces of their own. No cut falls `unbroken`."""
    inside = {position for start, end in unbroken for position in range(start + 1, end)}
    pieces, offset = [], 0
    for block in re.split(f"({BREAK})", line):
        cuts = {0, len(block), *(cut for cut in cuts_in(block, language or "en") if offset + cut not in inside)}
        pieces += [block[start:end] for start, end in pairwise(sorted(cuts))]
        offset += len(block)
    return pieces


def cuts_in(block: str, language: str) -> set[int]:
    text = block.translate(READABLE) if not block.isascii() else block
    cuts = set()
    if INNER_STOP.search(text):
        cuts |= set(sentence_starts(text, language))
        if QUOTE.search(text):  # sentencex keeps a quotation whole, however many sentences it has
            inner = sentence_starts(text.translate(UNQUOTED), language)
            cuts |= {cut for cut in inner if not QUOTE.search(text[cut - 2 : cut])}
    if bullet := BULLET.match(block):
        cuts.add(bullet.end())
    cuts = {cut for cut in cuts if not (text[cut : cut + 1].isdigit() and ABBREVIATION.search(text, cut - 7, cut))}
    return {before_opening_tags(block, cut) for cut in cuts if not follows_ordinal(text, cut, language)}


def follows_ordinal(text: str, cut: int, language: str) -> bool:
    """In German and some other languages, "am 3. Mai" and "der 2. Weltkrieg" go on."""
    if not ORDINAL.search(text, max(0, cut - 6), cut) or language_of(language) not in ORDINALS_END_IN_A_DOT:
        return False
    following = re.match(r"\w*", text[cut : cut + 20])[0]  # type: ignore[index]
    if cut <= 5:  # the number of a list's item, unless it is a date
        return any(conventions_of(language).names_month(month, following) for month in range(1, 13))
    return not GERMAN_OPENERS.fullmatch(following.lower())


def sentence_starts(text: str, language: str) -> Iterator[int]:
    import sentencex

    offset = 0
    while offset < len(text):
        sentences = sentencex.get_sentence_boundaries(language_of(language), text[offset : offset + WINDOW])
        starts = [offset + sentence["start_index"] for sentence in sentences[1:]]
        yield from starts
        if offset + WINDOW >= len(text):
            return
        offset = max([*starts[-1:], offset + WINDOW // 2])  # the last sentence may go on in the next window


def before_opening_tags(text: str, cut: int) -> int:
    while cut > 0 and text[cut - 1] == OPENING:
        cut -= 1
    return cut


def split_long(sentence: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Halves the sentence at a pause, until each part fits."""
    if len(sentence) < 2 or fits(sentence):
        yield sentence
        return
    middle, reach = len(sentence) // 2, len(sentence) // 4
    for pause in PAUSES:
        if cuts := [match.end() for match in pause.finditer(sentence, middle - reach, middle + reach)]:
            break
    cut = min(cuts, key=lambda cut: abs(cut - middle), default=middle)
    yield from split_long(sentence[:cut], fits)
    yield from split_long(sentence[cut:], fits)


def clause_boundary(sentence: str) -> int | None:
    """The pause nearest to the middle that leaves a few words on either side."""
    for pause in PAUSES[:2]:
        cuts = [match.end() for match in pause.finditer(sentence, SHORTEST_CLAUSE, len(sentence) - SHORTEST_CLAUSE)]
        if cuts:
            return min(cuts, key=lambda cut: abs(cut - len(sentence) // 2))
    return None
