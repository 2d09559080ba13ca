import re
from unittest.mock import patch
from xml.etree import ElementTree

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_vanilla import MarkedText, Span, Translator, UserError
from modeling_vanilla.translation.protection.alignment import Alignment
from modeling_vanilla.translation.protection.marks import pair_up
from tests.translation.scripted import MODELS, scripted, shared_toy, well_read

SPANS = [
    *("https://a.example/x?y=1&z=%20", "www.b.example", "me@c.example", "/srv/d.txt", "@e_f", "#gh", "QZ-904-K"),
    *("{name}", "{{ n }}", "%s", "%(key)d", "%3", "$who", "{% endif %}", "<br/>", "`ls -l`", "&copy;", "🐕", "שלום"),
    *("48213", "-77"),
]
PROSE = ["the cat", "Cow.", "Tom", "15", "나는", "你好。", "THE", "sees the old duck, and", "\t"]
VOCABULARIES = {"small": shared_toy, "large": well_read}


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*SPANS, *PROSE]), min_size=1, max_size=10),
    st.sampled_from(sorted(MODELS)),
    st.sampled_from(sorted(VOCABULARIES)),
    st.booleans(),
)
def test_each_span_comes_out_as_often_as_it_went_in_or_the_line_is_reported(parts, model, vocabulary, split):
    with scripted(MODELS[model], VOCABULARIES[vocabulary]()) as translator:
        result = translator.translate(" ".join(parts), split_sentences=split)
    for span in set(parts) & set(SPANS):
        is_reported = span[-1].isdigit() and span[0] not in "%h" and result.findings  # only a number may fail
        assert result.text.count(span) == parts.count(span) or is_reported
    assert result.text.count("\t") == parts.count("\t")


@settings(max_examples=100)
@given(st.text(max_size=40) | st.text("<>/{}%$&#@[]()`*_\\.,-: a1B'\"\n", max_size=40), st.sampled_from(sorted(MODELS)))
def test_any_text_keeps_the_span_at_its_end(text, model):
    with scripted(MODELS[model], well_read()) as translator:
        result = translator(f"{text} cat QZ-904-K")
    assert result.count("QZ-904-K") == 1
    assert result.count("\0") <= text.count("\0")


@pytest.mark.parametrize("vocabulary", VOCABULARIES)
def test_a_span_that_the_model_makes_up_is_taken_out(vocabulary):
    with scripted(MODELS["invents"], VOCABULARIES[vocabulary]()) as translator:
        assert translator(["%s sees the cat", "The cat"]) == ["%s sees the cat", "The cat"]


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


def test_placeholders_that_are_filled_by_position_keep_their_order_and_the_swap_is_reported():
    with scripted(MODELS["reverses"]) as translator:
        by_position, by_name = translator.translate(["%s has %d cats", "{a} has {b} cats"])
    assert (by_position.text, [finding.kind for finding in by_position.findings]) == ("cats %s has %d", ["order"])
    assert (by_name.text, by_name.findings) == ("cats {b} has {a}", ())


def test_a_model_that_knows_placeholders_and_tags_reads_them_as_they_are():
    text = "%s sent <b>{count} files</b> to {name}."
    with scripted(parts=well_read()) as translator:
        assert translator(text) == text
    assert translator.seen == ["%s sent {count} files to {name}.", text]


def test_tags_are_put_in_afterwards_if_they_make_the_model_write_other_words():
    with scripted(lambda source: source.replace("<b>cat", "<b>kat").replace("cat", "Katze"), well_read()) as translator:
        assert translator("A <b>cat</b>.").replace("<b>", "").replace("</b>", "") == "A Katze."


def test_stand_ins_are_the_repair():
    with scripted(lambda source: source.replace("{name}", "{Name}"), well_read()) as translator:
        assert translator("Hello {name}.") == "Hello {name}."
    assert translator.seen[-1] == "Hello Tom."


def test_a_tag_that_the_model_misplaces_is_put_in_again():
    with scripted(lambda source: source.replace("<b>the cat</b>", "</b>the cat<b>"), well_read()) as translator:
        assert shape(translator("See <b>the cat</b> now.")) == ("root", [("b", [])])


def test_the_callers_patterns_are_protected_too():
    with scripted(MODELS["stutters"], well_read()) as translator:
        assert translator("See Blue Sky 7", protect=[r"Blue \w+ \d", "(?i)absent|"]) == "Seee Blue Sky 7"
        with pytest.raises(UserError, match="not a regular expression"):
            translator("See", protect=["("])


@given(
    st.lists(st.sampled_from(["the cat ", "sees. ", "a<b> &amp; ", "word", "point", "break", "pair"]), max_size=9),
    st.sampled_from(sorted(MODELS)),
)
def test_the_callers_own_spans_come_back_once_each_and_well_nested(items, model):
    parts = []
    for item in items:
        if item == "pair":
            parts = (
                [*parts[:1], Span("opening"), *parts[1:], Span("closing")]
                if len(parts) < 2 or isinstance(parts[0], str)
                else parts
            )
        else:
            parts.append(item if item.endswith(" ") else Span(item))
    with scripted(MODELS[model], well_read()) as translator:
        result = translator.translate(MarkedText(parts))
    given_spans, spans = ([part for part in row if isinstance(part, Span)] for row in (parts, result.parts))
    assert sorted(map(id, spans)) == sorted(map(id, given_spans))
    assert {(spans[a], spans[b]) for a, b in pair_up(spans).items()} == {
        (given_spans[a], given_spans[b]) for a, b in pair_up(given_spans).items()
    }


def test_the_strings_of_a_marked_text_are_not_markup():
    bold, end = Span("opening", data="bold"), Span("closing")
    result = Translator(*shared_toy()).translate(MarkedText(["The cat sees the ", bold, "old duck", end, "."]))
    assert result.parts == ("Die Katze sieht die ", bold, "alte Ente", end, ".")
    with scripted(parts=well_read()) as translator:
        translator(MarkedText(["<p>caf&eacute;</p>"]))
    assert translator.seen == ["<p>caf&eacute;</p>"]


def test_an_address_does_not_run_into_what_the_model_wrote_after_it():
    with scripted(lambda source: re.sub(r"See (\S+)", r"Die \1-Seite", source)) as translator:
        assert translator("See www.example.org") == "Die www.example.org -Seite"


def test_a_stand_in_is_a_number_for_a_quantity_and_an_unused_name_for_the_rest():
    with scripted(lambda source: source.replace("{", "")) as translator:
        translator("Tom sent %d of {count} files to {name} at www.example.org")
    assert translator.seen[-1] == "Tom sent 15 of 16 files to Max at Anna"


def test_a_stand_in_never_shows_in_the_translation():
    with scripted(MODELS["doubles"]) as translator:
        assert translator("See {name}") == "See {name} See"


def test_protection_can_be_turned_off():
    with scripted() as translator:
        translator("The <b>cat</b> %s", protect=False)
    assert translator.seen == ["The <b>cat</b> %s"]


def placed(source, written, links):
    """`links` gives the source word of each word written, and stands in for the model's attention."""

    def align(model, tokenizer, pairs, languages):
        return [Alignment(torch.eye(len(ends))[links].tolist(), [0.0] * len(links)) for (_, ends), _ in pairs]

    with scripted(lambda _: written) as translator, patch("modeling_vanilla.translation.writing.align", align):
        return translator(source)


def test_a_footnotes_mark_follows_its_word_and_an_emoji_keeps_its_spaces():
    assert (
        placed("I saw<sup>1</sup> it.", "Ich habe es gesehen.", [0, 0, 2, 1, 3]) == "Ich habe es gesehen<sup>1</sup>."
    )
    assert placed("I 🧡 it a lot 🎉!", "Ich es sehr!", [0, 1, 3, 4]) == "Ich 🧡 es sehr 🎉!"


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
