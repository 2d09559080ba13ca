"""Divides a translation between cues, or between the lines of one."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from ..translation.marked import MarkedText, Part, Span
from ..translation.protection.marks import CLOSING, MARK, OPENING, show
from ..translation.protection.words import Pattern
from ..translation.sentences import with_marks
from .pairs import partners

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
GAP = Pattern(
    rf"(?<=[^\x20{OPENING}])\x20+(?=[^\x20{CLOSING}!?:;»])"
    rf"| (?<=[{UNSPACED}、。，！？])(?![\p{{M}}\p{{P}}])(?=[{UNSPACED}])"
)
PAUSE = re.compile(rf"[,;:.!?…，、。]{CLOSING}*$")
PAUSE_IS_WORTH = 8  # characters by which a piece may miss its share, to end at a comma


def divided(parts: Sequence[Part], shares: Sequence[int], prefer_pauses: bool = True) -> list[list[Part]]:
    """Pieces about as long as the shares, cut between words. There are fewer if the words do not go round."""
    if len(shares) == 1:
        return [list(parts)]
    hidden, spans = with_marks(MarkedText(parts))
    gaps = [gap.span() for gap in GAP.finditer(hidden)]
    count = min(len(shares) - 1, len(gaps))
    cuts, first = [(0, 0)], 0
    for left, total in zip(range(count, 0, -1), accumulate(shares), strict=False):
        ideal = len(hidden) * total / sum(shares)
        misses = {
            index: abs(start - ideal)
            - PAUSE_IS_WORTH * bool(prefer_pauses and PAUSE.search(hidden, max(0, start - 4), start))
            for index, (start, _) in enumerate(gaps[first : len(gaps) - left + 1], first)
        }
        first = min(misses, key=misses.__getitem__) + 1
        cuts.append(gaps[first - 1])
    remaining = iter(spans)
    texts = [hidden[before[1] : after[0]] for before, after in pairwise([*cuts, (len(hidden), 0)])]
    return [show(text, [next(remaining) for _ in MARK.findall(text)]) for text in texts]


def self_contained(pieces: list[list[Part]]) -> list[list[Part]]:
    """A pair that a cut falls inside is closed before it, and opened again after it."""
    closing_of = partners([part for piece in pieces for part in piece])
    results: list[list[Part]] = []
    still_open: list[Span] = []
    for piece in pieces:
        reopened = list(still_open)
        for span in (part for part in piece if isinstance(part, Span)):
            if span in closing_of:
                still_open.append(span)
            elif still_open and closing_of[still_open[-1]] is span:
                still_open.pop()
        results.append([*reopened, *piece, *(closing_of[span] for span in still_open[::-1])])
    return results


def length_of(parts: Sequence[Part]) -> int:
    return sum(len(part) for part in parts if isinstance(part, str))


def in_lines(parts: Sequence[Part], width: int) -> list[list[Part]]:
    """As few lines as fit, of about the same length."""
    fewest = -(-length_of(parts) // width) or 1
    for count in (fewest, fewest + 1):
        for prefer_pauses in (True, False):
            lines = divided(parts, [1] * count, prefer_pauses)
            if max(map(length_of, lines)) <= width:
                return lines
    return lines
