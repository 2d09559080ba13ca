import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from modeling_vanilla import translate_content
from tests.documents.stand_ins import hostile_texts, segments_of, through, unaccented
from tests.translation.scripted import MODELS, scripted, well_read

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
INLINES = [
    *("word", "two words", "*soft words*", "**bold _and so_ on**", "~~gone~~", "`co*de`", "[go on](/to_do 'top')"),
    *("[foo]", "[go][foo]", "![a photo](photo.png)", "<https://foo.org>", "<b>so</b>", r"\*not\*", "&copy; so", "a_o"),
]
BLOCKS = [
    *("{0}\n{1}", "# {0} #", "{0}\n===", "> {0}\n> {1}", "> {0}\n{1}", "- {0}  \n  {1}\n- so", "1. > {0}\\\n   > {1}"),
    *("| {0} | so |\n|---|--:|\n| o \\| o | {1} |", "```\nfoo\n```", "    foo", "<div>\nso\nlong\n</div>"),
]
inlines = st.lists(st.sampled_from(INLINES), min_size=1, max_size=3).map(lambda row: "So " + " ".join(row))
blocks = st.builds(str.format, st.sampled_from(BLOCKS), inlines, inlines)
pages = st.lists(blocks, min_size=1, max_size=3).map(lambda row: "\n\n".join([*row, "[foo]: /foo\n"]))


def tree_of(page):
    """All but the text."""
    tokens = [one for token in PARSER.parse(page) for one in [token, *(token.children or [])]]
    return [
        (token.type, token.attrs, token.content * ("code" in token.type or token.type == "fence"))
        for token in tokens
        if token.type not in ("text", "softbreak")
    ]


def words_of(page):
    return unaccented(PARSER.render(page)).split()


@settings(max_examples=100)
@given(pages, st.sampled_from(["\n", "\r\n"]))
def test_only_the_prose_changes(page, newline):
    page = page.replace("\n", newline)
    assert through(page, "markdown", str) == page
    result = through(page, "markdown")
    assert (tree_of(result), words_of(result)) == (tree_of(page), words_of(page))
    assert "So " not in result
    assert result.count("\n") == result.count(newline)


@settings(max_examples=200)
@given(pages, hostile_texts, st.booleans())
def test_what_the_model_writes_stays_text(page, text, is_last):
    def write(source):
        return (
            source
            if not source.strip()
            else source[:1].isspace() * " " + f"x {text[:-1]}".strip() + " "
            if is_last
            else f"{text} "
        )

    def elements(page):
        return [
            (x[0].replace("html_inline", "em"), x[1])
            for x in tree_of(page)
            if not x[0].startswith(("em", "s", "html_i"))
        ]

    result = through(page, "markdown", write)
    assert elements(result) == elements(page)
    for tag in ("<em>", "<strong>", "<b>", "<!--"):
        assert PARSER.render(result).count(tag) == PARSER.render(page).count(tag)


@pytest.mark.parametrize("model", MODELS)
def test_no_model_loses_a_link_or_breaks_the_nesting(model):
    page = "See **the [old *red* book](a.md)** and `x = 1`, or ![a cat](cat.png) here.\n"
    with scripted(MODELS[model], well_read()) as translator:
        result = translate_content(translator, page, "markdown").content
    for piece in ('<a href="a.md">', "<code>x = 1</code>", '<img src="cat.png"', "<strong>", "<em>"):
        assert PARSER.render(result).count(piece) == 1


def test_a_wrapped_paragraph_is_one_segment():
    assert segments_of("- One\n  *long*\n  sentence.\n", "markdown") == ["One *long* sentence."]


def test_emphasis_that_markdown_cannot_express_becomes_html():
    words = {"Say ": "Sag", "hello": "„hallo“", " now": "jetzt"}
    assert through("Say **hello** now", "markdown", words.get) == "Sag<strong>„hallo“</strong>jetzt"


def test_front_matter_and_extensions_stay():
    page = """---
title: Go
layout: post
---
## Go {#top}

> [!NOTE]
> Go

- [x] Go[^note] $a_o$ {{ foo.o }} [[foo]] :rocket: <kbd>o</kbd> https://a.b/c_d_

:::info foo
Go
:::

!!! note "Go"
    Go

[^note]: Go

> <p title="Go">
> Go
> </p>
"""
    assert through(page, "markdown") == page.replace("Go", "Gǒ")


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_a_subscript_stays_in_its_word(format):
    assert through("A H<sub>2</sub>O b<sup>1</sup>", format, str.lower) == "a H<sub>2</sub>O b<sup>1</sup>"
