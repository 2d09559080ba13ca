from pathlib import Path

import pytest

from modeling_vanilla import MarkedText, Memory, Span, UserError
from modeling_vanilla.translation import memory as memory_module
from tests.translation.scripted import scripted, well_read

LANGUAGES = {"source_lang": "en", "target_lang": "de"}


@pytest.fixture
def translator():
    with scripted(str.upper, well_read()) as translator:
        yield translator


def test_a_stored_text_never_reaches_the_model(translator):
    stored = {"Open it. Close it.": "Auf und zu.", "Wait.": "Warte!"}
    found = translator.translate([" Open  it. Close it.\n", "Wait. Go on.", "Go on."], memory=stored)
    assert [one.text for one in found] == [" Auf und zu.\n", "Warte! GO ON.", "GO ON."]
    assert [one.origin for one in found] == ["memory", "both", "model"]
    assert set(translator.seen) == {"Go on."}


def test_a_stored_translation_is_checked_but_not_changed(translator):
    found = translator.translate("Pay 20,000 to {name}.", memory={"Pay 20,000 to {name}.": "Zahle 30 an {nme}."})
    assert found.text == "Zahle 30 an {nme}."
    assert {"number", "span"} <= {finding.kind for finding in found.findings}


def test_spans_go_where_the_memory_has_their_text(translator):
    bold, end, name = Span("opening", "<b>"), Span("closing", "</b>"), Span("word", "%s")
    text = MarkedText([bold, "Call", end, " ", name, " now."])
    found = translator.translate(text, memory={"<b>Call</b> %s now.": "Jetzt %s <b>anrufen</b>."})
    assert found.parts == ("Jetzt ", name, " ", bold, "anrufen", end, ".")


def test_a_memory_without_tags_serves_a_text_with_them(translator):
    bold, end = Span("opening"), Span("closing")
    found = translator.translate(
        MarkedText(["A ", bold, "red", end, " car."]), memory={"A red car.": "Ein rotes Auto."}
    )
    assert (found.text, found.origin) == ("Ein rotes Auto.", "memory")
    assert [part for part in found.parts if isinstance(part, Span)] == [bold, end]


def test_the_first_file_counts_and_in_it_the_last_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text("de,en\nalt,one\nneu,one\n")
    Path("old.en").write_text("one\ntwo\n")
    Path("old.de").write_text("eins\nzwei\n")
    memory = Memory.from_files("new.csv", "old.en", "old.de", **LANGUAGES)
    assert [memory.get(word) for word in ("one", "two", "One")] == ["neu", "zwei", None]


def test_a_large_memory_is_read_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(memory_module, "SMALL_BYTES", 0)
    path = tmp_path / "memory.tsv"
    path.write_text("en\tde\none\teins\n")
    assert Memory.from_files(path, **LANGUAGES).get("one") == "eins"
    with monkeypatch.context() as patch:
        patch.setattr(memory_module, "pairs_of", None)
        assert Memory.from_files(path, **LANGUAGES).get("one") == "eins"
    path.write_text("en\tde\none\teine\n")
    assert Memory.from_files(path, **LANGUAGES).get("one") == "eine"


def test_a_missing_memory_is_named(translator):
    with pytest.raises(UserError, match=r"cannot read gone\.tmx"):
        translator("Hello.", memory="gone.tmx")
