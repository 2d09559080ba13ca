"""ICU messages such as `{n, plural, one {# book} other {# books}}`: the syntax is kept and each branch translated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from .marks import MARK, Place, place
from .words import shared_beginning

SELECTOR = re.compile(r"\{\s*+\w++\s*+,\s*+(plural|selectordinal|select)\s*+,(?:\s*+offset:\d++)?\s*+(=?[\w-]++)\s*+\{")
NEXT_BRANCH = re.compile(r"\}\s*+(?:(=?[\w-]++)\s*+\{|\})")
SYNTAX = re.compile(r"[{}#]")
SENTENCE_END = re.compile(r"[.!?:]\s+|[。！？\t\n]")
EXAMPLES = {"one": "1", "two": "2", "few": "3"}  # a number that takes the branch's form; any other takes 15
LONGEST_CONTEXT = 300


@dataclass
class Selector:
    """Where the syntax lies: the head up to the first branch, what parts the branches, and the tail."""

    counts: bool
    syntax: list[tuple[int, int]]
    key: str  # of the branch being read
    depth: int = 0  # of other braces inside that branch
    numbers: list[tuple[int, str]] = field(default_factory=list)  # each `#`, and its branch's key


def selectors(text: str) -> Iterator[Selector]:
    """Those that are complete, inner ones first."""
    if "plural" not in text and "select" not in text:
        return
    still_open: list[Selector] = []
    counting: list[Selector] = []
    position = 0
    while sign := SYNTAX.search(text, position):
        position = sign.end()
        if head := SELECTOR.match(text, sign.start()):
            still_open.append(Selector(head[1] != "select", [head.span()], head[2]))
            counting += still_open[-1:] * still_open[-1].counts
            position = head.end()
        elif not still_open:
            continue
        elif sign[0] == "#":
            for selector in counting[-1:]:
                selector.numbers.append((sign.start(), selector.key))
        elif sign[0] == "{" or still_open[-1].depth:
            still_open[-1].depth += 1 if sign[0] == "{" else -1
        elif branch := NEXT_BRANCH.match(text, sign.start()):
            still_open[-1].syntax.append(branch.span())
            still_open[-1].key, position = branch[1], branch.end()
            if not branch[1]:
                del counting[len(counting) - still_open[-1].counts :]
                yield still_open.pop()


def icu_spans(text: str) -> Iterator[Place]:
    for selector in selectors(text):
        for start, end in selector.syntax:
            yield place(text, start, end, "break", kind="placeholder")
        for start, key in selector.numbers:
            number = key[1:] if key.startswith("=") else EXAMPLES.get(key, "15")
            yield place(text, start, start + 1, kind="number", stand_in=(number,))


def only_selector(text: str) -> list[tuple[int, int]] | None:
    found = list(selectors(text))
    return found[0].syntax if len(found) == 1 else None


def branches_of(text: str, syntax: list[tuple[int, int]]) -> list[str]:
    return [text[before[1] : after[0]] for before, after in pairwise(syntax)]


def with_branches(text: str, syntax: list[tuple[int, int]], branches: list[str]) -> str:
    return "".join(text[start:end] + branch for (start, end), branch in zip(syntax, [*branches, ""], strict=True))


def widen_branches(text: str) -> str:
    """Takes the rest of the sentence into each branch, so that the model reads whole sentences."""
    if not (syntax := only_selector(text)):
        return text
    first, last = syntax[0][0], syntax[-1][1]
    start = max((match.end() for match in SENTENCE_END.finditer(text, 0, first)), default=0)
    end = next((match.start() + 1 for match in SENTENCE_END.finditer(text, last)), len(text))
    before, after = text[start:first], text[last:end]
    if len(before + after) > LONGEST_CONTEXT or re.search("[#<>\t\n]", before + after) or MARK.search(text):
        return text
    branches = [before + branch + after for branch in branches_of(text, syntax)]
    return text[:start] + with_branches(text, syntax, branches) + text[end:]


def narrow_branches(text: str) -> str:
    """Takes the words with which every branch begins or ends out of the selector again."""
    if not (syntax := only_selector(text)):
        return text
    branches = [re.findall(r"\{[^{}]*+\}|[\w'’-]++|.", branch) for branch in branches_of(text, syntax)]
    shared = []
    for _ in ("beginning", "end"):
        common = shared_beginning([words[:-1] for words in branches])
        count = min((common.index(sign) for sign in "#<>" if sign in common), default=len(common))
        shared.append(common[:count])
        branches = [words[count:][::-1] for words in branches]
    inner = with_branches(text, syntax, ["".join(words) for words in branches])
    return "".join([text[: syntax[0][0]], *shared[0], inner, *shared[1][::-1], text[syntax[-1][1] :]])
