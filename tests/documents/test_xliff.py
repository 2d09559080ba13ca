import pytest
from hypothesis import given
from lxml import etree
from translate.storage.xliff import xlifffile

from modeling_vanilla import UserError
from modeling_vanilla.data.corpus import Corpus
from modeling_vanilla.data.readers import read_pairs
from tests.documents.stand_ins import hostile_texts, segments_of, through

FIRST = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" version="1.2">
<file original="a" source-language="en" datatype="html"><body>{}</body></file></xliff>
"""
SECOND = (
    '<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"><file id="f">{}</file></xliff>'
)
CODES = 'Go <g id="1">home <x id="2"/></g>, <bpt id="3">&lt;font&gt;</bpt>now<ept id="3">&lt;/font&gt;</ept>'


def test_a_target_has_the_codes_of_its_source_and_asks_for_review():
    result = through(FIRST.format(f'<trans-unit id="a"><source>{CODES}</source><note>No</note></trans-unit>'), "xliff")
    translated = CODES.replace("Go", "Gǒ").replace("home", "hǒme").replace("now", "nǒw")
    assert f">{translated}</target><note>No</note>" in result
    parsed = xlifffile.parsestring(result.encode())
    assert (parsed.gettargetlanguage(), parsed.units[0].isreview()) == ("de", True)


def test_locked_and_finished_units_are_left_alone():
    source = FIRST.format("""
    <trans-unit id="a" translate="no"><source>One</source></trans-unit>
    <group translate="no"><trans-unit id="b"><source>Two</source></trans-unit></group>
    <trans-unit id="c" approved="yes"><source>Three</source><target/></trans-unit>
    <trans-unit id="d"><source>Four</source><target state="final"/></trans-unit>
    <trans-unit id="e"><source>Five&#xB;</source><target>Fünf</target></trans-unit>
    <trans-unit id="f"><source>Hotel</source><target>Hotel</target></trans-unit><!-- so -->
    <trans-unit id="g"><source>Six</source><target state="new">Six</target></trans-unit>""").replace("\n", "\r\n")
    assert segments_of(source, "xliff") == ["Six"]
    new = 'state="needs-review-translation" state-qualifier="leveraged-mt">SIX'
    expected = source.replace('state="new">Six', new).replace('"html"', '"html" target-language="de"')
    assert through(source, "xliff", str.upper) == expected


def test_marked_sentences_are_filled_one_by_one():
    marks = "".join(f'<mrk mtype="seg" mid="{n}">Word {n}.</mrk>' for n in (1, 2, 3))
    target = '<mrk mtype="seg" mid="1">Wort 1.</mrk><mrk mtype="seg" mid="2"/><mrk mtype="seg" mid="3"/>'
    states = '<sdl:seg-defs><sdl:seg id="2"/><sdl:seg id="3" locked="true"/></sdl:seg-defs>'
    unit = f'<trans-unit id="a"><source/><seg-source>{marks}</seg-source><target>{target}</target>{states}</trans-unit>'
    root = etree.fromstring(through(FIRST.format(unit).encode(), "xliff"))
    assert [mark.text for mark in root.iterfind(".//{*}target/*")] == ["Wort 1.", "Wǒrd 2.", None]
    assert [seg.get("conf") for seg in root.iter("{*}seg")] == ["Draft", None]


def test_xliff_2_gets_targets_that_training_does_not_take_for_finished(tmp_path):
    source = SECOND.format("""<unit id="a"><segment><source>Go <pc id="1">home</pc> <ph id="2"/></source></segment>
    <ignorable><source> </source></ignorable>
    <segment state="final"><source>Stop</source><target>Halt</target></segment></unit>
    <unit id="b"><segment><source>Open <mrk id="m" translate="no">Word</mrk></source></segment></unit>""")
    result = through(source, "xliff")
    assert '<target>Gǒ <pc id="1">hǒme</pc> <ph id="2"/></target>' in result
    assert '<target>Open <mrk id="m" translate="no">Word</mrk></target>' in result
    assert 'trgLang="de"' in result
    (tmp_path / "a.xlf").write_text(result, encoding="utf-8")
    assert [pair.target for pair in read_pairs(Corpus(files=(tmp_path / "a.xlf",)))] == ["Halt"]


@given(hostile_texts)
def test_what_the_model_writes_stays_text(text):
    source = FIRST.format('<trans-unit id="a"><source>Go <g id="1">home</g></source></trans-unit>')
    target = etree.fromstring(through(source.encode(), "xliff", lambda _: text + "\x07")).find(".//{*}target")
    assert [etree.QName(element).localname for element in target.iter()] == ["target", "g"]


def test_no_external_entity_is_loaded(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>\n<xliff'
    source = FIRST.format('<trans-unit id="a"><source>Go &e;</source></trans-unit>').replace("<xliff", doctype)
    result = through(source, "xliff")
    assert "hidden" not in result
    assert ">Gǒ &e;</target>" in result


def test_damage_is_named_by_its_line():
    with pytest.raises(UserError, match="line 4: not valid XML"):
        through(FIRST.format("\n<trans-unit><source>a & b</source></trans-unit>"), "xliff")


def test_a_file_in_the_source_language_is_a_template():
    units = "".join(f'<trans-unit id="{x}"><source>Go</source><target>{x}</target></trans-unit>' for x in ("Go", "Los"))
    source = FIRST.format(units).replace('datatype="html"', 'target-language="en"')
    root = etree.fromstring(through(source.encode(), "xliff"))
    assert (root[0].get("target-language"), [x.text for x in root.iter("{*}target")]) == ("de", ["Gǒ", "Los"])
