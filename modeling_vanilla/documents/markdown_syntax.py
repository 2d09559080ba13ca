"""markdown-it's parser, made to remember how each inline element was written, and to keep common extensions whole."""

import re
from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt, rules_inline
from markdown_it.helpers import parseLinkLabel
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.footnote import footnote_plugin

Rule = Callable[[StateInline, bool], bool]

# What site generators add to CommonMark. Each group is named for its span's role, if that is known.
EXTENSIONS = re.compile(
    r"""(?P<break> (?:\A|\n)[ ]*+(?: :::.* | \{%.*%\} | \{:.*\} | \{\{[<%].*\}\} | \[![A-Za-z]++\][+-]? )[ ]*+(?:\n|\Z)
        | \A\[[ xX]\][ ] | \A\[![A-Za-z]++\][+-]?[ ] | \n:[ ]++ | \A:[ ]++ | \{%[^{}]*+\} | \{\{[<%][^{}]*+\}\}
        | \{[:#.][^{}]*+\}\Z | <br[ ]?/?> )
    | (?P<point> \[\^[^\]\s]++\] | (?<!\w):[a-z][a-z\d_+-]++:(?!\w) | (?<=[)\]`])\{[:#. ][^{}]*+\} )
    | (?P<raised> <su[bp]>[^<>\s]++</su[bp]> )
    | (?P<word> \{\{[^{}]*+\}\} | \[\[[^\[\]\n]++\]\](?![(\[]) | \$\$[^$]++\$\$
        | (?<![\w$])\$(?=\S)[^$\n`]++(?<=\S)\$(?!\w)
        | \{[\w:-]++\}`[^`]++` | <(?P<name>code|kbd|samp|var|tt|math|svg)\b[^<>]*+>(?s:.{0,2000}?)</(?P=name)>
        | <(?P<kept>\w++)\s(?=[^<>]*(?:translate=["']?no|notranslate))[^<>]*+>(?s:.{0,2000}?)</(?P=kept)> )""",
    re.VERBOSE,
)


@cache
def markdown_parser() -> MarkdownIt:
    """`parse` gives only the blocks. Their inline content is parsed where it may hold syntax."""
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).use(admon_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False).disable(["inline", "text_join", "footnote_ref"])
    parser.inline.ruler.before("text", "extension", extension)
    for name in ("link", "image"):
        parser.inline.ruler.at(name, with_target(getattr(rules_inline, name), offset=name == "image"))
    parser.inline.ruler.at("backticks", as_written(rules_inline.backtick))
    parser.inline.ruler.at("autolink", as_written(rules_inline.autolink))
    return parser


def extension(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "\n:{[$<" or (silent and state.src[state.pos] == "["):
        return False
    if not (found := EXTENSIONS.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("extension", "", 0).meta = {"role": found.lastgroup, "written": found[0]}
    state.pos = found.end()
    return True


def as_written(rule: Rule) -> Rule:
    """The last token that the rule makes gets the text that it read."""

    def recording(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if len(state.tokens) > count:
            state.tokens[-1].meta["written"] = state.src[start : state.pos]
        return matched

    return recording


def with_target(rule: Rule, offset: int) -> Rule:
    """The last token gets all from the closing bracket on. A short reference gets its label spelled out."""

    def recording(state: StateInline, silent: bool) -> bool:
        start = state.pos + offset
        if not rule(state, silent):
            return False
        if not silent:
            end = parseLinkLabel(state, start)
            target, label = state.src[end : state.pos], state.src[start + 1 : end]
            state.tokens[-1].meta["target"] = f"][{label}]" if target in ("]", "][]") else target
        return True

    return recording
