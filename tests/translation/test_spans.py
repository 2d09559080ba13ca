import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_vanilla import Translator
from modeling_vanilla.translation.protection.placement import Draft
from modeling_vanilla.translation.protection.spans import hide_spans
from modeling_vanilla.translation.protection.words import words_of
from modeling_vanilla.translation.sentences import Preparer
from tests.translation.scripted import scripted, shared_toy

SPANS = [
    "https://a.example/x?y=1&z=%20",
    "www.b.example",
    "me@c.example",
    "{name}",
    "{{ n }}",
    "%s",
    "%(key)d",
    "<br/>",
]
MODELS = {
    "copies": lambda source: source,
    "drops": lambda source: "Nur dies.",
    "says nothing": lambda source: "",
    "doubles": lambda source: f"{source} {source}",
    "reverses": lambda source: " ".join(source.split()[::-1]),
    "glues": lambda source: source.replace(" ", ""),
    "invents": lambda source: f"%s {source} {{name}} <br/> </b>",
}


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("See https://example.com/a_(b)?q=1#top.", ["https://example.com/a_(b)?q=1#top"]),
        ("(www.example.org), [it](http://x.example/y)", ["www.example.org", "http://x.example/y"]),
        ("请访问https://example.com了解", ["https://example.com"]),
        (
            "https://ko.example/wiki/서울 그리고 a.b+c@example.co.kr로",
            ["https://ko.example/wiki/서울", "a.b+c@example.co.kr"],
        ),
        ("{0} {} {n:>3} {{ user.name }} ${HOME} %{x}", ["{0}", "{}", "{n:>3}", "{{ user.name }}", "${HOME}", "%{x}"]),
        ("%s, %1$d, %(n)s, %.2f%%, %count%", ["%s", "%1$d", "%(n)s", "%.2f%%", "%count%"]),
        (
            '<a href="x.html" title="a > b">it</a><!-- note -->',
            ['<a href="x.html" title="a > b">', "</a>", "<!-- note -->"],
        ),
        ("Run <code>make test</code> <0>now</0>", ["<code>make test</code>", "<0>", "</0>"]),
        ("50% of 3 < 4 > 2, 100%sure, 5 % done, @home, I <3 you", []),
    ],
)
def test_spans_are_found_whole_and_prose_is_left_alone(text, spans):
    assert hide_spans(text)[1] == spans


@settings(max_examples=100)
@given(
    st.lists(
        st.sampled_from([*SPANS, "the cat", "Cow.", "Tom", "15", "나는", "你好。", "THE"]), min_size=1, max_size=12
    ),
    st.sampled_from(sorted(MODELS)),
    st.booleans(),
)
def test_each_span_comes_out_as_often_as_it_went_in(parts, model, split):
    text = " ".join(parts)
    with scripted(MODELS[model]) as translator:
        result = translator(text, split_sentences=split)
    if any(span in parts for span in SPANS) and model != "invents":
        assert sorted(hide_spans(result)[1]) == sorted(hide_spans(text)[1])
    if model != "invents":
        assert [result.count(span) for span in SPANS] == [parts.count(span) for span in SPANS]
    assert not any(span in source for span in SPANS for source in translator.seen)


def test_a_span_that_the_model_makes_up_does_not_double_a_real_one():
    with scripted(MODELS["invents"]) as translator:
        assert translator("The cat %s") == "The cat %s"


MARKUP = st.recursive(
    st.sampled_from(["the cat", "sees", "old cow.", "The duck", "{n}", "<br/>", ""]),
    lambda inner: st.builds("<{0}>{1}</{0}>".format, st.sampled_from("bip"), st.lists(inner, max_size=3).map(" ".join)),
    max_leaves=8,
)


def shape(markup):
    def of(element):
        return element.tag, sorted(of(child) for child in element)

    return of(ElementTree.fromstring(f"<root>{markup}</root>"))


@settings(max_examples=60)
@given(st.lists(MARKUP, max_size=4).map(" ".join), st.sampled_from(["copies", "drops", "reverses", "says nothing"]))
def test_markup_keeps_its_nesting(markup, model):
    with scripted(MODELS[model]) as translator:
        assert shape(translator(markup)) == shape(markup)


def test_placeholders_that_are_filled_by_position_keep_their_order():
    with scripted(MODELS["reverses"]) as translator:
        assert translator("%s has %d cats") == "cats %s has %d"
        assert translator("{a} has {b} cats") == "cats {b} has {a}"


def test_an_address_does_not_run_into_what_the_model_wrote_after_it():
    with scripted(lambda source: re.sub(r"See (\S+)", r"Die \1-Seite", source)) as translator:
        assert translator("See www.example.org") == "Die www.example.org -Seite"


def test_the_model_reads_a_number_for_a_quantity_and_an_unused_name_for_the_rest():
    with scripted() as translator:
        translator("Tom sent %d of {count} files to {name} at www.example.org")
    assert translator.seen == ["Tom sent 15 of 16 files to Max at Anna"]


def test_a_stand_in_never_shows_in_the_translation():
    with scripted(MODELS["doubles"]) as translator:
        assert translator("See {name}") == "See {name} See"


def test_protection_can_be_turned_off():
    with scripted() as translator:
        translator("The <b>cat</b> %s", protect=False)
    assert translator.seen == ["The <b>cat</b> %s"]


def placed(source, written, links, **options):
    """`links` gives the source word of each word written, and stands in for the model's attention."""
    (sentence,) = Preparer(shared_toy()[1], "en", 200, **options)(source)
    draft = Draft(sentence, written)
    draft.align([[float(link == index) for index in range(len(words_of(sentence.source)))] for link in links])
    return draft.finish()


def test_tags_move_with_their_words():
    source = "I have <b>seen</b> the <i>red car</i>."
    expected = "Ich habe das <i>rote Auto</i> <b>gesehen</b>."
    assert placed(source, "Ich habe das rote Auto gesehen.", [0, 1, 3, 4, 5, 2, 6]) == expected


def test_a_tag_inside_a_word_grows_to_hold_the_word():
    assert placed("It is un<b>believ</b>able.", "Es ist unglaublich.", [0, 1, 2, 3]) == "Es ist <b>unglaublich</b>."


def test_a_span_takes_the_place_of_what_the_model_wrote_for_it():
    assert placed("I saw {name} today.", "Ich sah jemanden heute.", [0, 1, 2, 3, 4]) == "Ich sah {name} heute."


def test_a_dropped_span_goes_between_its_neighbours():
    assert placed("I saw {name} today.", "Ich sah heute.", [0, 1, 3, 4]) == "Ich sah {name} heute."


def test_a_span_dropped_at_the_end_goes_before_the_full_stop():
    assert placed("I saw it {when}.", "Ich sah es.", [0, 1, 2, 2]) == "Ich sah es {when}."


def test_a_trained_model_places_tags_by_its_own_attention():
    translator = Translator(*shared_toy())
    assert translator("<p>The cat <i>hears</i> the <b>old duck</b>.</p>") == (
        "<p>Die Katze <i>hört</i> die <b>alte Ente</b>.</p>"
    )
