"""Finds the tags, character references and Markdown in a line, which may be only a fragment of its document."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from .marks import MARKS, Place, pair_up, place
from .words import IS_LETTER, LETTER, Pattern

# Without a value, only HTML's own switches count as attributes: in `x<y and y>z` there is no tag.
SWITCH = "checked|disabled|selected|hidden|required|readonly|multiple|open|async|defer|download|controls|autoplay|loop"
VALUE = rf"""(?:"[^"<{MARKS}]*+"|'[^'<{MARKS}]*+'|[^\s<>"'{MARKS}]++)"""
NO_VALUE = rf"""{SWITCH} | \w++-[\w-]++ | (?<=["']\s)\w++ | \w++(?=\s++[\w-]++=)"""
ATTRIBUTES = rf"(?:\s++(?:[\w:@.-]++\s*+=\s*+{VALUE}|{NO_VALUE}))*+"
TAG = rf"<(?P<slash>/)?(?P<name>[A-Za-z][\w:.-]*+|\d++(?=/?>))(?P<attributes>{ATTRIBUTES})\s*+(?P<void>/)?>"
COMMENT = rf"<!--(?:[^<{MARKS}-]|<(?!!--)|-(?!->))*+--> | <[!?][A-Za-z][^<>{MARKS}]*+> | <%(?!=)[^<>{MARKS}]*+>"
TARGET = rf"""\]\((?:[^()\s{MARKS}]|\([^()\s{MARKS}]*+\))*+(?:\s++"[^"{MARKS}]*+")?\) | (?<=\w\w)\]\[[\w -]*+\]"""
MARKUP = Pattern(
    rf"""{TAG} | (?P<comment>{COMMENT} | \[\^\w++\] | \[\d{{1,3}}\](?![(\[]))
    | (?P<code>(?<!`)(?P<ticks>`{{1,3}}+)(?:[^`{MARKS}]|(?!(?P=ticks))`){{1,500}}+(?P=ticks)(?!{LETTER}{{3}})
        | <[A-Za-z][\w+.-]*+[:@][^\s<>{MARKS}]++>)
    | (?P<link>!?\[(?=[^\[\]]*+(?:{TARGET})|!\[)) | (?P<target>{TARGET})
    | (?P<reference>&(?:[A-Za-z][A-Za-z\d]{{1,31}}|\#\d{{1,7}}|\#[xX]\p{{AHex}}{{1,6}});)"""
)
EMPHASIS = Pattern(
    rf"""(?<!{LETTER}|[*~\\])(?P<open>\*{{1,3}}+|~~)(?=[^\s.,/)])(?=[^*~]++(?<!\s)(?P<close>(?P=open))(?![*~]))
    | (?<!{LETTER})(?P<open>__?+)(?=[^\s_])
        (?=(?:(?<!__)|(?=[^_\s]*+\s))[^_]++(?<!\s)(?P<close>(?P=open))(?!{LETTER}))"""
)
REFERENCE = re.compile(r"&(?!amp;)#?\w{1,32};")
SIGN = re.compile(r"[<`\[\]&*~_]")
NOT_FOR_TRANSLATION = Pattern(r"""(?i) translate\s*=\s*["']?no\b | class\s*=\s*["']?[^"'>]{0,200}\bnotranslate\b""")
AMPERSAND_IN_A_NAME = Pattern(rf"(?<=(?P<left>{LETTER}{{1,20}}))&\#?\w++;{LETTER}++")
SHORT_BASE = Pattern(rf"(?r)(?<!{LETTER})(?:\d[\d.,]{{0,20}}(?<=\d)|[A-Z][A-Z\d]{{0,8}}|[a-z]|[kcm]m|ft|log)")

BLOCKS = {
    *("p", "br", "hr", "div", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl", "li", "dd", "dt", "blockquote"),
    *("table", "thead", "tbody", "tfoot", "tr", "td", "th", "caption", "pre", "title", "option", "button", "label"),
    *("section", "article", "header", "footer", "nav", "main", "aside", "figure", "figcaption", "summary", "legend"),
    *("html", "head", "body", "script", "style"),
}
VOID = {"img", "input", "wbr", "meta", "link"}
INLINE = {"a", "b", "i", "u", "s", "em", "strong", "span", "small", "big", "font", "mark", "q", "sub", "sup", "tt"}
VERBATIM = {"code", "kbd", "samp", "var", "pre", "script", "style", "math", "svg"}
RAISED = {"sup", "sub"}
READ_AS_TEXT = "'\"‘’‚“”„«»-.,:;!?()\u00ad"


def markup_spans(text: str) -> list[Place]:
    if not SIGN.search(text):
        return []
    places, tags = [], []
    for match in MARKUP.finditer(text):
        if match["name"]:
            role = "closing" if match["slash"] else "opening"
            name = match["name"].lower()
            role = "point" if match["void"] or name in VOID else role
            tags.append(place(text, match.start(), match.end(), role, name=name, kind="markup"))
        elif match["reference"]:
            places += reference(text, *match.span())
        elif match["code"]:
            places.append(place(text, *match.span()))
        else:
            role = "point" if match["comment"] else "opening" if match["link"] else "closing"
            places.append(place(text, match.start(), match.end(), role, name="[", kind="markup"))
    for match in EMPHASIS.finditer(text):
        for role, group in (("opening", "open"), ("closing", "close")):
            places.append(place(text, match.start(group), match.end(group), role, name=match["open"], kind="markup"))
    return [*elements(text, tags), *places]


def elements(text: str, tags: list[Place]) -> Iterator[Place]:
    """Gives each tag the role that its element has. Some elements are one span, from end to end."""
    pairs, done = pair_up([tag.span for tag in tags]), 0
    for index, (start, end, tag) in enumerate(tags):
        if start < done:
            continue
        if index in pairs:
            inside, outside = tags[pairs[index]][:2]
            is_verbatim = tag.name in VERBATIM or NOT_FOR_TRANSLATION.search(tag.text)
            is_raised = tag.name in RAISED and inside - end <= 60 and text.find(" ", end, inside) < 0
            if (is_verbatim or is_raised) and all(text.find(mark, end, inside) < 0 for mark in MARKS):
                yield whole_element(text, start, outside, tag.name)
                done = outside
                continue
        if tag.name in BLOCKS:
            yield place(text, start, end, "break", kind="markup")
        elif index not in pairs and tag.role == "opening" and is_placeholder(text, start, end, tag.name):
            yield place(text, start, end, kind="placeholder")
        else:
            yield tags[index]
    for left, right in pairwise(tags):  # two links or buttons side by side are not one word
        touch = (left.end, left.span.role, right.span.role) == (right.start, "closing", "opening")
        if touch and (left.span.name == right.span.name == "a" or text[right.end : right.end + 1].isupper()):
            yield place(text, left.end, left.end, "break", kind="markup")


def whole_element(text: str, start: int, end: int, name: str) -> Place:
    if name not in RAISED:
        return place(text, start, end, "break" if name in BLOCKS else "word", kind="verbatim")
    if base := SHORT_BASE.match(text, 0, start):  # 10<sup>3</sup> and H<sub>2</sub>O are one word
        while IS_LETTER.match(text, end):
            end += 1
        return place(text, base.start(), end, kind="verbatim")
    return place(text, start, end, "point", kind="verbatim")  # the mark of a footnote


def is_placeholder(text: str, start: int, end: int, name: str) -> bool:
    """`<file>` in a program's usage, and not a tag that the next line closes."""
    return name not in INLINE and end - start == len(name) + 2 and not text[end : end + 1].isalnum() and start > 0


def reference(text: str, start: int, end: int) -> list[Place]:
    """A letter or a punctuation mark is no span: the model reads the character, and the reference is written back."""
    character = html.unescape(text[start:end])
    if is_read_as_text(character):
        return []
    if character == "&" and (name := AMPERSAND_IN_A_NAME.match(text, start)):
        return [place(text, name.start("left"), name.end())]
    role = "word" if character == "&" or len(character) > 2 else "point"  # a long one is an entity of the document's
    return [place(text, start, end, role, kind="symbol")]


def is_read_as_text(character: str) -> bool:
    return len(character) == 1 and (character.isalnum() or character in READ_AS_TEXT)


def decode_references(text: str) -> tuple[str, dict[int, str]]:
    """The text with each remaining reference as its character, and a table that writes those characters as before."""
    table: dict[int, str] = {}

    def decode(match: re.Match[str]) -> str:
        if not is_read_as_text(character := html.unescape(match[0])):
            return match[0]
        table[ord(character)] = match[0]
        return character

    return REFERENCE.sub(decode, text), table


def without_references(text: str) -> str:
    """With letters in place of each reference, so that no part of one is taken for a span."""
    return REFERENCE.sub(lambda match: "x" * len(match[0]), text) if "&" in text else text
