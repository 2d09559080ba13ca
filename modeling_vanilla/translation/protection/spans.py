"""Finds the parts of a line that must come out unchanged: addresses, placeholders and markup tags."""

import regex

from .words import GLUED, LETTER

# Each span is hidden behind one of these characters, which Unicode keeps for a program's own use.
WORD, OPENING, CLOSING, BREAK = MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3"
TAG_MARKS = OPENING + CLOSING + BREAK

# Every repeat is bounded, possessive or stopped by its opening character, so that matching takes linear time.
BRACES = r"\$?\{\{[^{}]*+\}\} | [$%]?\{[ ]?[^{}\s]*+[ ]?\}"
URL = rf"""(?i:https?://|ftp://|(?<!{LETTER})(?:mailto:|www\.))
    (?:{LETTER}|{BRACES}|[-.~:/?\#\[\]@!$&'*+,;=%|]|\([^\s<>()]*+\)|(?<=[/=\#_])[{GLUED}]++)+(?<![.,;:!?'*\]])"""
EMAIL = rf"(?<!{LETTER}){LETTER}(?:{LETTER}|[.+'-]){{0,63}}+@(?:{LETTER}|-)++(?:\.(?:{LETTER}|-)++)++"
PRINTF = r"(?<!\d)%(?:[A-Za-z_]{3,}+%|%|(?:\d++\$|\(\w++\))?[-+\#]*+\d*+(?:\.\d++)?(?:ll?|h|z)?[sdifuxXeEgGcr@])"
ATTRIBUTES = r"""(?:\s++[\w:@.-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++))?)*+\s*+"""
CODE = rf"<(?P<element>code|script|style){ATTRIBUTES}>[^<]*+</(?P=element)>"
TAG = rf"<(?P<slash>/)?(?P<name>[A-Za-z][\w:.-]*+|\d++(?=/?>)){ATTRIBUTES}/?>"
COMMENT = r"<!--(?:[^<-]|-(?!->))*+--> | <[!?][A-Za-z][^<>]*+>"
SPAN = regex.compile(
    rf"(?P<word>(?:{URL}|{EMAIL}|{BRACES}|{PRINTF}|{CODE})++|[{MARKS}]) | {TAG} | {COMMENT}", regex.VERBOSE
)
SIGN_OF_A_SPAN = regex.compile(rf"[<{{%@{MARKS}]|://|(?i:www\.|mailto:)")  # quicker to rule out
MARK = regex.compile(f"(?P<word>[{MARKS}])")

BLOCK = regex.compile(
    "p|br|hr|div|h[1-6]|[uod]l|li|d[td]|table|t[rdh]|caption|blockquote|pre|title|option|section|article|figcaption",
    regex.IGNORECASE,
)
QUANTITY = regex.compile(
    r"^%[^%{]*[difueg](?:%%)?$|:[^{}]*[df%]\}|(?:\b|_)(?i:n|count|num|number|total|limit|min|max)(?:\b|_)"
)
UNNAMED_PLACEHOLDER = regex.compile(r"\{(?:[:!][^{}]*)?\}|%(?!%|\{|\(|\d+\$|[A-Za-z_]{3,}%)")


def hide_spans(line: str, protect: bool = True) -> tuple[str, list[str]]:
    """The line with a mark in place of each span, and the spans in order."""
    spans: list[str] = []
    if not SIGN_OF_A_SPAN.search(line):
        return line, spans

    def mark(match: regex.Match[str]) -> str:
        spans.append(match[0])
        if match["word"]:
            return WORD
        if BLOCK.fullmatch(match["name"] or ""):
            return BREAK
        return CLOSING if match["slash"] else OPENING

    return (SPAN if protect else MARK).sub(mark, line), spans


def show_spans(hidden: str, spans: list[str]) -> str:
    remaining = iter(spans)
    return MARK.sub(lambda _: next(remaining), hidden)


def pair_tags(spans: list[str]) -> dict[int, int]:
    """For each tag that is closed again among `spans`: its index -> the index of the closing tag."""
    pairs: dict[int, int] = {}
    unclosed: dict[str, list[int]] = {}
    for index, span in enumerate(spans):
        tag = SPAN.fullmatch(span)
        if tag and tag["name"] and not span.endswith("/>"):
            same_name = unclosed.setdefault(tag["name"].lower(), [])
            if not tag["slash"]:
                same_name.append(index)
            elif same_name:
                pairs[same_name.pop()] = index
    return pairs


def is_filled_in_order(span: str) -> bool:
    """`%s` and `{}` take their values by position, so a translation may not swap them."""
    return span[0] in "%{" and UNNAMED_PLACEHOLDER.search(span) is not None


def is_quantity(span: str) -> bool:
    """`%d`, `{price:.2f}` or `{count}`, by its format or its name."""
    return span[0] in "%{$" and QUANTITY.search(span[:100]) is not None
