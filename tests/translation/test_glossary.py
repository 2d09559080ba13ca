import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import Translator, UserError
from modeling_vanilla.translation.protection.glossary import Glossary
from modeling_vanilla.translation.protection.words import words_of
from tests.translation.scripted import MODELS, scripted, shared_toy, well_read


def found(entries, text):
    return [text[start:end] for start, end, _ in Glossary(entries).find(text)]


def test_a_term_replaces_the_models_own_word():
    translator = Translator(*shared_toy())
    glossary = {"old duck": "Uraltente", "sees": "erblickt"}
    assert translator("The cat sees the old duck.", glossary=glossary) == "Die Katze erblickt die Uraltente."
    assert translator("The cat hears the cow.", glossary=glossary) == "Die Katze hört die Kuh."


def test_any_listed_translation_will_do():
    glossary = Glossary([("cow", "Milchkuh"), ("cow", "Kuh")])
    assert Translator(*shared_toy())("The cat sees the cow.", glossary=glossary) == "Die Katze sieht die Kuh."


@given(
    st.lists(st.sampled_from(["cat", "Cat", "cow", "the", "{n}", "<b>x</b>"]), max_size=8),
    st.sampled_from(sorted(MODELS.keys() - {"says nothing"})),
)
def test_each_term_comes_out_whatever_the_model_writes(words, model):
    with scripted(MODELS[model]) as translator:
        written = words_of(translator(" ".join(words), glossary={"cat": "Mieze", "cow": "Rind"}))
    assert written.count("Mieze") >= words.count("cat") + words.count("Cat")
    assert written.count("Rind") >= words.count("cow")


def test_terms_match_whole_words_and_the_longest_wins():
    assert found({"cat": "a", "cat food": "b"}, "Cat food for a cat, not cats or scatter") == ["Cat food", "cat"]


def test_a_term_with_capitals_matches_only_those():
    assert found({"Apple": "Apple"}, "An apple from Apple") == ["Apple"]


def test_a_term_matches_either_apostrophe_and_no_part_of_a_word():
    assert found({"owner's manual": "a", "l’eau": "b"}, "The owner’s manual, l'eau") == ["owner’s manual", "l'eau"]
    parts = dict.fromkeys(["don", "can", "clock", "mail", "Acme"], "x")
    assert found(parts, "Don’t e-mail at one o'clock: I can't. Acme's mail can") == ["Acme", "mail", "can"]


@pytest.mark.parametrize(
    ("source", "written", "entries", "expected"),
    [
        ("Often I sing.", "Häufig singe ich.", {"often": "häufig"}, "Häufig singe ich."),
        ("THE CAT SEES THE COW.", "Die Katze sieht das Rind.", {"cow": "Rind"}, "DIE KATZE SIEHT DAS RIND."),
        ("THE CAT SEES ACME.", "Die Katze sieht Akme.", {"Acme": "Akme"}, "DIE KATZE SIEHT AKME."),
        ("Phones ring.", "IPhones klingeln.", {"phones": "iPhones"}, "iPhones klingeln."),
        ("I live.", ["Ich will leben.", "Ich will das Leben."], {"live": "Leben"}, "Ich will das Leben."),
        ("I use MP3 players.", "Ich nutze Spieler.", {"MP3 players": "Spieler"}, "Ich nutze Spieler."),
    ],
)
def test_a_term_follows_the_capitals_round_it(source, written, entries, expected):
    with scripted(lambda _: written, well_read()) as translator:
        assert translator(source, glossary=entries) == expected


@pytest.mark.parametrize("source", ["I saw Wham! Live there.", "I work for Mustermann Ltd."])
def test_a_term_with_punctuation_is_neither_split_nor_doubled(source):
    def write(source):
        return source.replace("Wham! Live", "Wumm").replace("Mustermann", "Mann").rstrip(".") + "."

    with scripted(write, well_read()) as translator:
        assert translator(source, glossary={term: term for term in ("Wham! Live", "Mustermann Ltd.")}) == source


def test_terms_are_found_with_no_spaces_around_them():
    assert found({"学生": "student"}, "我是学生。") == ["学生"]
    assert found({unicodedata.normalize("NFD", "학생"): "student"}, "학생은 대학생이 아니다") == ["학생"]


def test_a_term_inside_an_address_is_not_translated():
    with scripted() as translator:
        assert translator("See www.cat.example", glossary={"cat": "Katze"}) == "See www.cat.example"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.tsv", "cat\tMieze\nold cow\tRind\n"),
        ("terms.csv", "\ufeffDE;EN\r\nMieze;cat\r\n\r\nRind;old cow\r\n;duck\r\n"),
        ("terms.jsonl", '{"en": "cat", "de": "Mieze"}\n{"en": "old cow", "de": "Rind"}\n'),
    ],
)
def test_a_file_gives_the_same_glossary_in_any_format(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    glossary = Glossary.from_file(tmp_path / name, source_lang="en", target_lang="de")
    assert glossary.translations == {("cat",): ["Mieze"], ("old", "cow"): ["Rind"]}


def test_an_entry_with_no_translation_is_refused():
    with pytest.raises(UserError, match="needs a term and a translation"):
        Glossary({"cat": " "})
