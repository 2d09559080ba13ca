"""Translators that need no model, each for showing one property of a format's module."""

from types import SimpleNamespace

from hypothesis import strategies as st

from modeling_vanilla import MarkedText, translate_content
from modeling_vanilla.data.multilingual import LanguageTokens
from modeling_vanilla.translation.results import Translation

# What a model could write that some format would take for its own syntax
SYNTAX = [
    *("<b>", "</p>", "<!--", "-->", "]]>", "&amp;", "&", '"', "'", "\\", "\\n", "\n", "\n\n", "\t", "*", "**", "_"),
    *("[a](b)", "![", "]", "# ", " #", "> ", "- ", "1. ", "|", "~~", "=SUM(A1)", "@", ": ", ",", ";", "{", "}", "%"),
    *("`", "%s", "!", "(", "---", "Wort", "é", "한", " "),
]
hostile_texts = st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=6).map(lambda row: ("".join(row) + "x").strip())


class StandIn:
    """Applies `write` to each string, and leaves the spans where they are. `seen` lists the texts that it got."""

    def __init__(self, write=str, source_lang="en", target_lang="de"):
        self.languages = lambda *asked: LanguageTokens(source_lang, target_lang)
        self.model = SimpleNamespace(device=SimpleNamespace(type="cpu"))
        self.write, self.seen = write, []

    def translate(self, texts, **options):
        self.seen += map(str, texts)
        rows = [text.parts if isinstance(text, MarkedText) else [text] for text in texts]
        return [Translation(tuple(self.write(x) if isinstance(x, str) else x for x in row), -1.0, 0.5) for row in rows]


def accented(text):
    """A translation that can be taken back, so that all else can be compared."""
    return text.replace("o", "ǒ")


def unaccented(text):
    return text.replace("ǒ", "o")


def through(content, format, write=accented, target_lang="de", **options):
    return translate_content(StandIn(write, target_lang=target_lang), content, format, **options).content


def segments_of(content, format, **options):
    translate_content(translator := StandIn(), content, format, **options)
    return translator.seen
