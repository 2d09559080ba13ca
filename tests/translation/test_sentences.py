import time
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_vanilla import Translator, UserError
from modeling_vanilla.translation.inputs import MAX_LINE_CHARACTERS
from modeling_vanilla.translation.sentence_boundaries import WINDOW, split_long, split_sentences
from modeling_vanilla.translation.translator import LONG_SENTENCE
from tests.pretrained.originals import marian
from tests.toy_translator import toy_translator
from tests.toys import toy_model
from tests.translation.scripted import bracketed, scripted, shared_toy, well_read

SEPARATORS = "\u2028\u2029\x85\v\f\r"
TEXTS = st.lists(
    st.sampled_from(
        [*SEPARATORS, *' \t.?!。"(', "Dr. ", "The cat", "나는", "你好", "<b>", "</b>", "<p>", "%s", "\ufdd1"]
    )
    | st.text(max_size=3),
    max_size=25,
).map("".join)


def test_every_sentence_of_every_paragraph_is_translated():
    text = "Number one is here. Number two?  Number three!\n\n  Number four. Number five.\r\n"
    with scripted(bracketed) as translator:
        expected = "[Number one is here.] [Number two?]  [Number three!]\n\n  [Number four.] [Number five.]\r\n"
        assert translator(text) == expected


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Dr. Lee paid $3.50 in the U.S. today. He left.", ["Dr. Lee paid $3.50 in the U.S. today.", "He left."]),
        ("나는 학생입니다. 키는 1.8미터입니다. 너는?", ["나는 학생입니다.", "키는 1.8미터입니다.", "너는?"]),
        ("你好。我是学生！你呢？", ["你好。", "我是学生！", "你呢？"]),
        (
            '"Go home. It is late," she said. "Why?" he asked.',
            ['"Go home.', 'It is late," she said.', '"Why?" he asked.'],
        ),
        ("He is No. 7 now. She is not.", ["He is No. 7 now.", "She is not."]),
        ("- A list item", ["A list item"]),
        ("<li>One thing</li><li>Another thing</li>", ["One thing", "Another thing"]),
    ],
)
def test_the_model_reads_one_sentence_at_a_time(text, sentences):
    with scripted(parts=well_read()) as translator:
        assert translator(text) == text
        assert translator.seen == sentences


@pytest.mark.parametrize("code", ["de", "deu", "de-DE", "de_AT"])
def test_an_ordinal_does_not_end_a_german_sentence(code):
    sentences = ["Wir kamen am 3. Mai an. ", "Der 2. Weltkrieg war vorbei. ", "Sie ist 30. ", "Er z. B. nicht."]
    assert split_sentences("".join(sentences), code) == sentences
    assert split_sentences("3. Oktober ist frei.", code) == ["3. Oktober ist frei."]
    assert split_sentences("3. Tür öffnen", code) == ["3. ", "Tür öffnen"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"aAéÉ나 ,'’-.?", "the ", "Dr", "NOT", "ﬁ", "½", "е́"]), max_size=8).map("".join))
def test_the_shortcut_for_simple_lines_changes_nothing(text):
    with scripted(bracketed, well_read()) as translator:
        assert translator(text) == translator(text, protect=["never matches"])


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("The\u00a0cat sees\u202fthe co\u00adw.", "The cat sees the cow."),
        ("The cat ﬁnds the c\u200bow.", "The cat finds the cow."),
        ("The cat&#39;s caf&eacute;.", "The cat's café."),
        ("🐈 The cat sees 👁️ the cow. 🐄", "The cat sees the cow."),
    ],
)
def test_the_model_reads_ordinary_characters(text, read):
    with scripted(parts=well_read()) as translator:
        result = translator(text)
    assert translator.seen == [read]
    assert result == (text if "&" in text or "🐈" in text else read)


def test_a_cell_or_a_label_gets_no_full_stop_that_it_did_not_have():
    with scripted(lambda source: source.rstrip(".") + ".") as translator:
        assert translator(["The cat\tThe cow.", "The duck"]) == ["The cat\tThe cow.", "The duck"]


@pytest.mark.parametrize(
    "unit", [*"{<1%$[`*&@/\\🐕", "1,", "1 ", "a.", "A1-", "<a b ", "<code>", "](", "{n, plural, one {"]
)
def test_a_long_line_takes_linear_time(unit):
    def seconds(length):
        start = time.process_time()
        translator.translate("a " + unit * (length // len(unit)))
        return time.process_time() - start

    with scripted(parts=well_read()) as translator:
        seconds(100)
        assert seconds(16_000) < 20 * seconds(2000) + 0.5  # the square would be 64 times


def test_splitting_can_be_turned_off():
    with scripted(bracketed) as translator:
        assert translator("One is here. Two is too.", split_sentences=False) == "[One is here. Two is too.]"


def test_the_space_between_sentences_follows_the_target_language():
    with scripted(lambda source: "Hello.", well_read()) as translator:
        assert translator(["你好。再见。", "<b>你好。</b>再见。"]) == ["Hello. Hello.", "<b>Hello.</b> Hello."]
    with scripted(lambda source: "你好。") as translator:
        assert translator("Hello there. Hello again.") == "你好。你好。"


@pytest.mark.parametrize("split", [True, False])
def test_lines_with_no_words_never_reach_the_model(split):
    lines = ["", " ", "\t", "-", "...", "* * *", "?!", "3.50", "😀", "https://example.com/a", "<hr/>", "{name}: %s"]
    with scripted() as translator:
        assert translator(lines, split_sentences=split) == lines
        assert translator.seen == []


@given(TEXTS)
def test_the_pieces_add_up_to_the_line(text):
    assert "".join(split_sentences(text, "en")) == text
    assert "".join(split_long(text, lambda piece: len(piece) < 5)) == text


@given(st.lists(TEXTS, max_size=5), TEXTS, st.booleans())
def test_lines_out_equal_lines_in_whatever_the_model_writes(texts, written, split):
    with scripted(lambda source: f"{written}\n{written}") as translator:
        results = translator(texts, split_sentences=split)
    assert [result.count("\n") for result in results] == [text.count("\n") for text in texts]


def test_a_separator_inside_a_sentence_is_read_and_written_as_a_space():
    with scripted(lambda source: f"one{SEPARATORS}two") as translator:
        assert translator(f"the{SEPARATORS}cat") == "one two"
        assert translator.seen == ["the cat"]


def test_a_line_longer_than_the_window_is_cut_at_the_same_places():
    sentences = [f"Dr. Lee has {number} cats. " for number in range(WINDOW // 5)]
    assert split_sentences("".join(sentences), "en") == sentences


@pytest.mark.parametrize("tokens", [LONG_SENTENCE - 1, LONG_SENTENCE, LONG_SENTENCE + 1, 10 * LONG_SENTENCE])
def test_a_long_sentence_is_split_and_nothing_is_lost(tokens):
    lines = ["cat", " ".join(["cat"] * tokens), "cow"]
    with scripted() as translator:
        assert translator(lines) == lines
        assert max(len(ids) for ids in translator.tokenizer(translator.seen)["input_ids"]) <= LONG_SENTENCE


def test_a_long_sentence_is_split_at_a_comma_rather_than_a_space():
    assert list(split_long("aa bb cc, dd ee ff gg", lambda piece: len(piece) < 15)) == ["aa bb cc, ", "dd ee ff gg"]


def test_a_table_of_learned_positions_is_never_overrun():
    tokenizer = shared_toy()[1]
    model = toy_model(vocab_size=len(tokenizer), positions="learned", max_learned_positions=24)
    result = Translator(model, tokenizer)("cat <b>cow</b> {a} " * 12, split_sentences=False, num_beams=1)
    assert result.count("{a}") == result.count("<b>") == 12


def test_a_line_past_the_limit_is_refused_before_any_is_translated():
    with scripted() as translator, pytest.raises(UserError, match="text 2: longer than 2,000,000 characters"):
        translator(["cat", "a" * (MAX_LINE_CHARACTERS + 1)])
    assert translator.seen == []


def test_a_byte_order_mark_changes_nothing():
    with scripted() as translator:
        assert translator("\ufeffThe cat.") == "The cat."
        assert translator.seen == ["The cat."]


def test_capitals_are_read_in_the_usual_spelling_and_written_as_capitals():
    with scripted(parts=well_read()) as translator:
        assert translator("THE CAT SEES {name}.") == "THE CAT SEES {name}."
        assert translator.seen[0].startswith("The cat sees ")
        assert translator("TV를 봐요") == translator.seen[1] == "TV를 봐요"


def test_names_and_acronyms_keep_their_capitals_for_the_model():
    with scripted(parts=well_read()) as translator:
        assert translator("I LIVE IN BOSTON, USA WITH TOM.") == "I LIVE IN BOSTON, USA WITH TOM."
    assert translator.seen == ["I live in Boston, USA with Tom."]


def test_a_word_in_capitals_is_read_as_usual_and_comes_out_in_capitals():
    assert Translator(*shared_toy())("The cat HEARS the cow.") == "Die Katze HÖRT die Kuh."


def test_a_language_token_reaches_every_sentence():
    model, tokenizer = toy_translator()
    tokenizer.add_tokens([">>deu<<", ">>nld<<"])
    with scripted(lambda source: "Ja.", (model, tokenizer)) as translator:
        assert translator(">>deu<< The cat. The cow.\nThe duck.\n>>nld<< The goat.") == "Ja. Ja.\nJa.\nJa."
    read = [text.split() for text in translator.seen]
    assert [(words[0], words[-1]) for words in read] == [
        (">>deu<<", "cat."),
        (">>deu<<", "cow."),
        (">>deu<<", "duck."),
        (">>nld<<", "goat."),
    ]


def test_an_imported_marian_model_takes_its_language_token_and_its_own_tokenizer(tmp_path):
    translator = Translator.from_pretrained(marian(tmp_path / "marian", codes=(">>de<<", ">>nl<<")), precision="fp32")
    alone = translator([">>de<< The cat sees the cow.", ">>de<< The duck hears the goat."])
    assert translator(">>de<< The cat sees the cow. The duck hears the goat.") == " ".join(alone)
    assert translator(">>de<< The <b>cat</b> sees {name}.").count("{name}") == 1
    with pytest.raises(UserError, match=r"text 2: this model has no language >>fr<<. It has >>de<<, >>nl<<"):
        translator([">>de<< The cat.", ">>fr<< The cat."])

    with patch.object(translator.model, "generate", wraps=translator.model.generate) as generate:
        translator(["The cat.", ">>de<< The"], target_lang="nld", protect=False)
    first_tokens = generate.call_args_list[0].kwargs["input_ids"][:, :2].tolist()
    read = [translator.tokenizer.convert_ids_to_tokens(ids) for ids in first_tokens]
    assert [ids[0] for ids in read] == [">>nl<<", ">>de<<"] and ">>de<<" not in read[1][1:]
    translator.model.config.target_lang = None
    with pytest.raises(UserError, match=r"--target-lang.*en to de, en to nl"):
        translator("The cat.")
