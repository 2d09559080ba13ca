import pytest

from modeling_vanilla import UserError
from modeling_vanilla.data.checking import check
from tests.data.files import corpus, read, tmx, write, xliff

PO = r"""msgid ""
msgstr ""
"Language: de_DE\n"
"Content-Type: text/plain; charset=ISO-8859-1\n"
"Plural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;\n"

msgctxt "menu"
msgid "Open"
msgstr "Öff"
"nen"

msgid "a file"
msgid_plural "files"
msgstr[0] "keine Datei"
msgstr[1] "eine Datei"
msgstr[2] "Dateien"

#, fuzzy
msgid "Close"
msgstr "Nah"

msgid "Save"
msgstr ""

#~ msgid "Old"
#~ msgstr "Alt"
"""
PO_PAIRS = [("Open", "Öffnen"), ("a file", "eine Datei"), ("files", "Dateien")]


@pytest.mark.parametrize("block_lines", [1, 1000])
def test_po_gives_finished_entries_and_their_plurals(tmp_path, monkeypatch, block_lines):
    monkeypatch.setattr("modeling_vanilla.data.formats.po_messages.BLOCK_LINES", block_lines)
    path = write(tmp_path / "a.po", PO.replace("\n", "\r\n", 9), "latin-1")
    assert read(path) == PO_PAIRS
    assert read(path, source_lang="de", target_lang="en") == [pair[::-1] for pair in PO_PAIRS]
    report = check(corpus(path))
    assert report.dropped == {"fuzzy": 1, "untranslated": 1, "obsolete": 1}
    assert report.examples["untranslated"][0]["line"] == 22
    with pytest.raises(UserError, match="line 22: not valid"):
        read(write(path, PO.replace('msgid "Save"', "Save"), "latin-1"))


def test_tmx_units_are_matched_by_language_whatever_their_order(tmp_path):
    text = tmx({"fr": "chien", "DE-de": "Hund", "EN-US": "dog"}, {"en": "alone"}, {"en-GB": "cat", "de": "Katze"})
    path = write(tmp_path / "a.tmx", '<?xml version="1.0" encoding="UTF-16"?>' + text, "utf-16")
    assert read(path) == [("dog", "Hund"), ("cat", "Katze")]
    assert check(corpus(path)).examples == {"untranslated": [{"line": 3, "source": "alone", "target": ""}]}


def test_inline_codes_give_back_the_original_text(tmp_path):
    source = "<bpt>&lt;b&gt;</bpt>Hi<ept>&lt;/b&gt;</ept><!-- note --> <hi>dear <ph>{name}</ph></hi>!"
    path = write(tmp_path / "a.tmx", tmx({"en": source, "de": 'Hallo <x equiv-text="{name}"/>'}))
    assert read(path) == [("<b>Hi</b> dear {name}!", "Hallo {name}")]


def test_xliff_gives_only_finished_units(tmp_path):
    units = """
    <group><trans-unit><source>a</source><target state="final">A</target></trans-unit></group>
    <trans-unit><source>b</source><target state="needs-review-translation">B</target></trans-unit>
    <trans-unit><source>c</source><target state="new">c</target></trans-unit>
    <trans-unit><source>d</source><alt-trans><target>D</target></alt-trans></trans-unit>
    <group translate="no"><trans-unit><source>e</source><target>e</target></trans-unit></group>
    <trans-unit><source>f</source><target state-qualifier="fuzzy-match">F</target></trans-unit>
    <trans-unit><source>g h</source>
      <seg-source><mrk mtype="seg" mid="1">g</mrk> <mrk mtype="seg" mid="2">h</mrk></seg-source>
      <target><mrk mtype="seg" mid="2">H</mrk> <mrk mtype="seg" mid="1">G</mrk></target></trans-unit>"""
    path = write(tmp_path / "a.xlf", xliff(units))
    assert read(path) == [("a", "A"), ("g", "G"), ("h", "H")]
    assert check(corpus(path)).dropped == {"fuzzy": 2, "untranslated": 3}


def test_xliff_2_gives_each_finished_segment(tmp_path):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de"><file><unit>
    <segment state="final"><source>a <pc id="1">b</pc></source><target>A <pc id="1">B</pc></target></segment>
    <ignorable><source> </source></ignorable>
    <segment state="initial"><source>c</source><target>c</target></segment>
    <segment><source>d</source></segment>
    <segment><source>e</source><target>E</target></segment></unit></file></xliff>"""
    assert read(write(tmp_path / "a.xlf", text)) == [("a b", "A B"), ("e", "E")]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.po", PO), ("a.tmx", tmx({"en": "a", "de": "b"})), ("a.xlf", xliff("<trans-unit><source/></trans-unit>"))],
)
def test_a_file_in_other_languages_is_refused(tmp_path, name, text):
    with pytest.raises(UserError, match=rf"{name}.*de.*--target-lang"):
        read(write(tmp_path / name, text, "latin-1"), target_lang="ko")


def test_no_external_entity_or_dtd_is_loaded(tmp_path):
    other = write(tmp_path / "other.txt", "outside text")
    dtd = write(tmp_path / "other.dtd", '<!ENTITY word "outside text">')
    for doctype in (f'[<!ENTITY word SYSTEM "{other.as_uri()}">]', f'SYSTEM "{dtd.as_uri()}"'):
        path = write(tmp_path / "a.tmx", tmx({"en": "&word;", "de": "b"}, doctype=f"<!DOCTYPE tmx {doctype}>"))
        with pytest.raises(UserError, match="word") as refusal:
            read(path)
        assert "outside text" not in str(refusal.value)


def test_a_doctype_and_its_own_entities_are_fine(tmp_path):
    doctype = '<!DOCTYPE tmx SYSTEM "tmx14.dtd" [<!ENTITY word "dog">]>'
    assert read(write(tmp_path / "a.tmx", tmx({"en": "&word;", "de": "Hund"}, doctype=doctype))) == [("dog", "Hund")]
