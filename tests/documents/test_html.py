import html5lib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.stand_ins import hostile_texts, segments_of, through, unaccented

LEAVES = [
    "word",
    "so\n long",
    "a &amp; o",
    "<br>",
    "<img alt=foo>",
    "<!-- foo -->",
    "<code>foo</code>",
    "1 < 2 so",
    " ",
]
WRAPS = [
    "<b>{}</b>",
    "<a href='/foo' title='go \"on\"'>{}</a>",
    "<p>{}",
    "<div>{}</div>",
    "<ul><li>{}<li>so</ul>",
    "<i>{}",
]
pages = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(str.format, st.sampled_from(WRAPS), st.lists(inner, max_size=4).map("".join)),
    max_leaves=12,
).map("<p>So {} on".format)


def elements_of(page):
    """As a browser's parser builds them."""
    return list(html5lib.parse(page, namespaceHTMLElements=False).iter())


def contents_of(page):
    texts = (text for x in elements_of(page) for text in (x.text, x.tail, *x.attrib.values()))
    return [unaccented(text or "").split() for text in texts]


@settings(max_examples=100)
@given(pages)
def test_only_the_prose_changes(page):
    assert through(page, "html", str) == page
    result = through(page, "html")
    assert contents_of(result) == contents_of(page)
    assert "word" not in result
    assert all(result.count(kept) == page.count(kept) for kept in ("<!-- foo -->", "<code>foo</code>", "'/foo'"))


@given(pages, hostile_texts)
def test_what_the_model_writes_stays_text(page, text):
    def shape(page):
        return [(element.tag, list(element.attrib)) for element in elements_of(page)]

    assert shape(through(page, "html", lambda _: text)) == shape(page)


def test_what_is_translated_and_what_stays():
    page = """<title>Go</title><meta name=description content="Go"><meta name="robots" content="noindex">
<style>p { color: red }</style><script>if (a < b) foo("<p>no</p>")</script>
<p translate="no" title="no">no <b>no</b> <i translate="yes">Go</i><p>Go <span class="a notranslate">no</span>
<ul><li translate=no>no<li>Go <i lang="fr">non</i> {{ foo > 1 }}</ul><pre>no</pre>
<textarea placeholder="Go"><b>no</textarea>
<input type="submit" value="Go"><input value="no"><svg><text>no</text></svg><button aria-label="Go">Go</button>"""
    assert through(page, "html") == page.replace("Go", "Gǒ")


def test_a_sentence_spans_lines_and_tags_but_a_menu_is_no_sentence():
    page = "<p>\n  One <b>long\n  sentence</b>.\n</p><h1><a href=a>Title</a></h1>"
    assert segments_of(page, "html") == ["One <b>long sentence</b>.", "Title"]
    with_breaks = []
    through("<a href=a>Home</a> | <a href=b>Shop</a>", "html", lambda text: with_breaks.append(text) or text)
    assert with_breaks == ["Home", " | ", "Shop"]


@pytest.mark.parametrize(
    ("page", "language", "expected"),
    [
        ("<html lang=en-GB><p lang='en'>", "de", '<html lang="de"><p lang="de">'),
        ("<HTML class=a>", "pt_BR", '<HTML lang="pt-BR" class=a>'),
        ("<!DOCTYPE html><p>", "ar", '<!DOCTYPE html><html lang="ar" dir="rtl"><p>'),
    ],
)
def test_the_language_is_set(page, language, expected):
    assert through(page, "html", target_lang=language) == expected


@pytest.mark.parametrize("head", [b"<meta charset=iso-8859-1><p>\x93\xe9", b"<html><p>"])
def test_a_browser_reads_the_translation_in_the_pages_own_encoding(head):
    assert elements_of(through(head + b"Go", "html"))[-1].text.endswith("Gǒ")
