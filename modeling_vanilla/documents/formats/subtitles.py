"""SRT and WebVTT. A sentence is translated whole, and shared out between its cues as its source was."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from ...translation.marked import MarkedText, Part, Role, Span, text_of
from ...translation.protection.marks import CLOSING, OPENING, show
from ...translation.protection.words import space_after
from ...translation.sentence_boundaries import split_sentences
from ...translation.sentences import HAS_LETTER, take, with_marks
from ..cues import Cue, cues_in
from ..dividing import divided, in_lines, length_of, self_contained
from ..document import LINE_END, Document, Segment, Write, joined, line_end_of
from ..pairs import core_of, with_strays_as
from ..splicing import Splicer

WIDTH = 42  # characters, unless the file's own lines are longer
LONGEST_PAUSE = 2.0  # seconds between two cues of one sentence
MOST_CUES = 6  # of one sentence: automatic captions have no full stops
TAGS = r"(?:<[^<>]*>|\{\\[^{}]*\})*"
NEW_SPEAKER = re.compile(rf"{TAGS}(?:[-–—](?![\d-])|>>|&gt;&gt;|[A-Z][A-Z .]+:\s)|{TAGS}<v[ .]")
MARKUP = re.compile(
    r"<(?P<slash>/?)(?P<name>[A-Za-z]+)(?:[\s.][^<>]*)?> | \{\\[^{}]*\} | [ ]?[♪♫]+[ ]? | [][]"
    r"| (?:^|(?<=[>}]))(?P<speaker>[-–—](?![\d-])[ ]?|(?:>>|&gt;&gt;)[ ]?|[A-Z][A-Z .]+:[ ](?=.*[a-z]))",
    re.VERBOSE,
)
BRACKETS: dict[str, Role] = {"[": "opening", "]": "closing"}  # round a sound's description
ELLIPSIS_BETWEEN_CUES = re.compile(r"(?:\.\.\.|…) (?:\.\.\.|…) ?")
WORD_TIMES = re.compile(r"<\d[\d:.]+>|<c>([^<>]*)</c>")  # of karaoke and automatic captions: no translation has them
REOPENED = re.compile(r"</(\w+)>\s*\n\s*<\1>")
SENTENCE_END = re.compile(r"(?<!\.\.)(?<!\bMr|\bDr|\bMs)(?<!\bMrs)[.!?。！？؟।\])][\s\"'”’»]*$")
SRT_SYNTAX = re.compile(r"<(?=[A-Za-z/!\d])|\{(?=\\|\w:)|-->|\\(?=[Nnh])|:(?=\d\d[,.]\d{3})")
LOOK_ALIKES = {"<": "‹", "{": "(", "-->": "→", "\\": "⧵", ":": "∶"}  # SRT has no way to escape


@dataclass(eq=False)
class Turn:
    """What one speaker says in one cue."""

    cue: Cue
    lines: list[int]
    before: list[Part]
    core: list[Part]
    after: list[Part]
    is_new: bool
    pieces: list[tuple["Utterance", int]] = field(default_factory=list)  # each with its number in its sentence


@dataclass
class Utterance:
    pieces: list[list[Part]]  # one for each cue
    segment: Segment = field(init=False)

    def translated(self, number: int) -> list[Part]:
        """With fewer words than cues, the last words stay on the screen."""
        if len(self.pieces) == 1:
            return list(self.segment.parts)
        pieces = self_contained(divided(self.segment.parts, [length_of(piece) or 1 for piece in self.pieces]))
        return pieces[min(number, len(pieces) - 1)]


def parse(document: Document) -> Write:
    splicer = Splicer(text := document.decode())
    lines = LINE_END.split(text)
    turns = [turn for cue in cues_in(document, lines) for turn in turns_of(cue, lines, document.format == "vtt")]
    add_sentences(document, turns)
    lengths = sorted(len(MARKUP.sub("", lines[index])) for turn in turns for index in turn.lines)
    width = max([WIDTH, *lengths[: len(lengths) - len(lengths) // 20]])  # a few long lines are no rule
    for turn in turns:
        start, end = (
            splicer.line_starts[turn.lines[0]],
            splicer.line_starts[turn.lines[-1]] + len(lines[turn.lines[-1]]),
        )
        splicer.replace(start, end, partial(written, turn, width, line_end_of(text), document.format == "vtt"))
    return lambda: document.encode(splicer.render())


def turns_of(cue: Cue, lines: list[str], is_vtt: bool) -> Iterator[Turn]:
    starts = [n for n, index in enumerate(cue.lines) if n == 0 or NEW_SPEAKER.match(lines[index].lstrip())]
    for start, end in pairwise([*starts, len(cue.lines)]):
        text = REOPENED.sub(" ", "\n".join(lines[index].strip() for index in cue.lines[start:end])).replace("\n", " ")
        parts = with_strays_as("point", joined(parts_of(WORD_TIMES.sub(r"\1", text), is_vtt)))
        core = core_of(parts)
        is_new = bool(start or NEW_SPEAKER.match(text))
        yield Turn(cue, cue.lines[start:end], parts[: core.start], parts[core], parts[core.stop :], is_new)


def parts_of(text: str, is_vtt: bool) -> Iterator[Part]:
    done, read = 0, html.unescape if is_vtt else str
    for found in MARKUP.finditer(text):
        role: Role = "closing" if found["slash"] else "opening" if found["name"] else "point"
        role = BRACKETS.get(found[0], role)
        yield from (read(text[done : found.start()]), Span(role, found[0], (found["name"] or "").lower()))
        done = found.end()
    yield read(text[done:])


def add_sentences(document: Document, turns: list[Turn]) -> None:
    texts = ["".join(part for part in turn.core if isinstance(part, str)).strip() for turn in turns]
    is_punctuated = 4 * sum(bool(SENTENCE_END.search(text)) for text in texts) >= len(texts)

    def goes_on(index: int) -> bool:
        """Whether this turn ends in the middle of a sentence, which the next one takes up."""
        if index + 1 >= len(turns) or not (texts[index] and texts[index + 1]) or SENTENCE_END.search(texts[index]):
            return False
        turn, following, start = turns[index], turns[index + 1], texts[index + 1].lstrip(".… ")[:1]
        edges = text_of([*turn.before, *turn.core[-1:], *turn.after, *following.before])
        is_no_speech = any(sign in edges for sign in "♪♫[]")
        if (
            following.cue.start - turn.cue.end > LONGEST_PAUSE
            or is_no_speech
            or (following.is_new and not start.islower())
        ):
            return False
        if texts[index].endswith(("..", "…", "-", "—", ":")) or (
            texts[index].isupper() and not texts[index + 1].isupper()
        ):
            return start.islower()
        return following.cue is not turn.cue and start not in "[(" and (is_punctuated or not start.isupper())

    sentences: list[tuple[Turn, Utterance]] = []
    continues = False
    for index, turn in enumerate(turns):
        is_linked = continues | (goes := goes_on(index))
        for piece in sentence_pieces(turn.core, document.source_lang) if is_linked else [turn.core]:
            if not continues or len(sentences[-1][1].pieces) == MOST_CUES:
                sentences.append((turn, Utterance([])))
            sentence, continues = sentences[-1][1], False
            turn.pieces.append((sentence, len(sentence.pieces)))
            sentence.pieces.append(piece)
        continues = goes
    for turn, sentence in sentences:
        parts = [part for piece in sentence.pieces for part in (*piece, space_after(text_of(piece)))]
        sentence.segment = document.add(
            (ELLIPSIS_BETWEEN_CUES.sub(" ", x) if isinstance(x, str) else x for x in joined(parts[:-1])),
            f"line {turn.lines[0] + 1}",
        )


def sentence_pieces(parts: list[Part], language: str | None) -> Iterator[list[Part]]:
    """No cut falls inside a pair of tags."""
    hidden, spans = with_marks(MarkedText(parts))
    remaining, held = iter(spans), ""
    for piece in split_sentences(hidden, language):
        held += piece
        if HAS_LETTER.search(held) and held.count(OPENING) == held.count(CLOSING):
            yield show(held.strip(), take(remaining, held))
            held = ""
    if held.strip():
        yield show(held.strip(), take(remaining, held))


def written(turn: Turn, width: int, newline: str, is_vtt: bool) -> str | None:
    if not any(sentence.segment.is_changed for sentence, _ in turn.pieces):
        return None
    pieces = [sentence.translated(number) for sentence, number in turn.pieces]
    parts = [part for piece in pieces for part in (*piece, space_after(text_of(piece)))][:-1]
    parts = [re.sub(r"\s*[\r\n]\s*", " ", part) if isinstance(part, str) else part for part in joined(parts)]
    lines = in_lines(parts, max(10, width - len(re.sub(TAGS, "", text_of(turn.before + turn.after)))))

    def write(part: Part) -> str:
        if isinstance(part, Span):
            return part.text
        return html.escape(part, quote=False) if is_vtt else SRT_SYNTAX.sub(lambda sign: LOOK_ALIKES[sign[0]], part)

    return text_of(turn.before) + newline.join("".join(map(write, line)) for line in lines) + text_of(turn.after)
