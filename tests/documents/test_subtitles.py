import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from tests.documents.stand_ins import hostile_texts, segments_of, through, unaccented

TEXTS = [
    "So it goes",
    "on and on.",
    "<i>No one</i>\n<i>knows. Or</i>",
    "- Who?\n- Tom.",
    "{\\an8}Go <b>on</b>,",
    "♪ Oh no ♪",
]
cue_texts = st.lists(st.sampled_from(TEXTS), min_size=1, max_size=6)


def srt(*texts):
    return "\n".join(f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{text}\n" for n, text in enumerate(texts))


def events_of(content, format="srt"):
    return list(pysubs2.SSAFile.from_string(content, format))


@given(cue_texts, st.sampled_from(["\n", "\r\n"]))
def test_times_and_words_stay(texts, newline):
    source = srt(*texts).replace("\n", newline)
    assert through(source, "srt", str) == source
    before, after = events_of(source), events_of(through(source, "srt"))
    assert [(event.start, event.end) for event in after] == [(event.start, event.end) for event in before]
    assert [unaccented(event.plaintext).split() for event in after] == [event.plaintext.split() for event in before]


@given(cue_texts, hostile_texts)
def test_what_the_model_writes_starts_no_cue_and_no_tag(texts, text):
    source = srt(*texts)
    result = through(source, "srt", lambda _: f"{text}\n\n9\n00:00:09,000 --> 00:00:10,000\nx")
    assert len(events_of(result)) == len(texts)
    assert result.count("<b>") == result.count("</b>")


def test_a_sentence_is_translated_whole_and_wrapped_again():
    source = srt("Hello. When the old man", "came home late\nthat night,", "he slept.", "- Who?\n- Tom.")
    sentence = "When the old man came home late that night, he slept."
    assert segments_of(source, "srt") == ["Hello.", sentence, "Who?", "Tom."]
    words = {
        "Hello.": "Hallo.",
        sentence: "Als der alte Mann in jener dunklen und kalten Nacht sehr spät nach Hause kam, schlief er ein.",
    }
    assert through(source, "srt", lambda text: words.get(text, text)) == srt(
        "Hallo. Als der alte Mann in jener",
        "dunklen und kalten Nacht\nsehr spät nach Hause kam,",
        "schlief er ein.",
        "- Who?\n- Tom.",
    )


def test_no_cue_is_left_empty_and_a_script_without_spaces_is_divided():
    source = srt("It is what", "it is.")
    assert through(source, "srt", lambda _: "Tja.") == srt("Tja.", "Tja.")
    assert through(source, "srt", lambda _: "事情就是这样。") == srt("事情就是", "这样。")


def test_webvtt_keeps_its_notes_names_and_settings():
    source = "WEBVTT - foo\nKind: foo\n\nNOTE no\nno\n\nSTYLE\n::cue { color: red }\n\n"
    source += "intro\n00:01.000 --> 00:02.000 position:10% align:start\n<v Tom>Go &amp; <c.loud>Go</c>.\n"
    assert through(source, "vtt") == source.replace("Go", "Gǒ")
    assert "a --&gt; &lt;b&gt;" in through(source, "vtt", lambda _: "a --> <b>")


def test_broken_times_are_named_by_their_line():
    with pytest.raises(UserError, match="line 6: expected a cue's times"):
        through(srt("One.", "Two.").replace("01,000 -->", "01,000 ->"), "srt")


def test_an_ellipsis_between_cues_and_a_sound_are_no_part_of_the_sentence():
    source = srt("I wonder...", "...who it is", "[door closes]", "and why.")
    assert segments_of(source, "srt") == ["I wonder who it is", "door closes", "and why."]


def test_the_times_of_single_words_are_dropped():
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
    assert through(cue + "go<00:01.500><c> on</c>", "vtt") == cue + "gǒ ǒn"
