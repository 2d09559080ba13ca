"""Files in the shapes that Trados, memoQ, Phrase and Angular export."""

from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data.checking import check
from modeling_vanilla.data.formats import xml_stream
from tests.data.files import TOOLS, corpus, read, tmx, write, xliff


def read_job(folder, units, **options):
    return read(write(folder / "job.xlf", xliff(units, **options)))


def trados_unit(*segments):
    """Each segment is its id, its attributes, its source and its target."""

    def marks(side):
        return " ".join(f'<mrk mtype="seg" mid="{s[0].replace(" ", "_x0020_")}">{s[side]}</mrk>' for s in segments)

    states = "".join(f'<sdl:seg id="{key}" {attributes}/>' for key, attributes, *_ in segments)
    return (
        f"<trans-unit><source>whole</source><seg-source>{marks(2)}</seg-source><target>{marks(3)}</target>"
        f"<sdl:seg-defs>{states}</sdl:seg-defs></trans-unit>"
    )


def test_each_trados_segment_has_its_own_state(tmp_path):
    levels = ["Translated", "ApprovedSignOff", "Draft", "RejectedTranslation", "RejectedSignOff"]
    segments = [
        (f"1 {letter}", f'conf="{level}"', letter, level) for letter, level in zip("abcde", levels, strict=True)
    ]
    structure = '<trans-unit translate="no"><source><x id="0"/></source></trans-unit>'
    path = write(tmp_path / "a.sdlxliff", xliff(structure + trados_unit(*segments, ("2", "", "f", "f")), tool="sdl"))
    assert read(path) == [("a", "Translated"), ("b", "ApprovedSignOff")]
    assert check(corpus(path)).dropped == {"fuzzy": 1, "rejected": 2, "untranslated": 1}
    assert read(path, keep=["fuzzy"])[2:] == [("c", "Draft")]


@pytest.mark.parametrize(
    ("tool", "deleted", "added"),
    [
        ("sdl", 'mtype="x-sdl-deleted"', 'mtype="x-sdl-added"'),
        ("sdl", 'mtype="x-sdl-feedback-deleted"', 'mtype="x-sdl-comment"'),
        ("mq", 'mtype="x-mq-tc" mq:tctype="del"', 'mtype="x-mq-tc" mq:tctype="ins"'),
    ],
)
def test_tracked_changes_are_accepted(tmp_path, tool, deleted, added):
    target = f'Es ist <mrk {deleted}>sehr <g id="1">kalt</g></mrk><mrk {added}>warm</mrk>.'
    unit = f"<trans-unit><source>It is warm.</source><target>{target}</target></trans-unit>"
    assert read_job(tmp_path, unit, tool=tool) == [("It is warm.", "Es ist warm.")]


@pytest.mark.parametrize(
    ("original", "expected"), [("a.html", "<b>Ask</b> {0} of ACME<br/>"), ("a.docx", "Ask {0} of ACME\n")]
)
def test_trados_codes_come_from_the_header_and_from_locked_units(tmp_path, original, expected):
    header = f"""<tag-defs xmlns="{TOOLS["sdl"]}">
    <tag id="1"><bpt>&lt;b&gt;</bpt><bpt-props><value>no text</value></bpt-props><ept>&lt;/b&gt;</ept></tag>
    <tag id="2"><ph>{{0}}</ph></tag> <tag id="3"><ph>&lt;br/&gt;</ph></tag>
    <tag id="4"><bpt>&lt;cf size=9&gt;</bpt><ept>&lt;/cf&gt;</ept></tag></tag-defs>"""
    text = '<g id="1">Ask</g> <x id="2"/> <g id="4">of</g> <x id="locked1" xid="lockTU_a"/><x id="3"/>'
    locked = '<trans-unit id="lockTU_a" translate="no"><source>ACME</source></trans-unit>'
    units = locked + 2 * trados_unit(("1", 'conf="Translated"', text, text))
    assert read_job(tmp_path, units, tool="sdl", header=header, original=original) == [(expected, expected)] * 2


def test_a_trados_file_may_embed_a_large_original(tmp_path):
    header = f"<reference><internal-file>{'QUJD' * 3_000_000}</internal-file></reference>"
    units = trados_unit(("1", 'conf="Translated"', "a", "b"))
    assert read_job(tmp_path, units, tool="sdl", header=header) == [("a", "b")]


def test_memoq_gives_confirmed_rows_even_if_they_are_locked(tmp_path):
    states = [
        "ManuallyConfirmed",
        "Reviewer1Confirmed",
        "PartiallyEdited",
        "MachineTranslated",
        "Rejected",
        "NotStarted",
    ]
    attributes = [f'mq:status="{state}"' for state in states] + [
        'translate="no" mq:locked="locked" mq:status="Proofread"'
    ]
    history = "<mq:minorversions><mq:historical-unit><target>old</target></mq:historical-unit></mq:minorversions>"
    unit = "<trans-unit {}><source>{}</source><target>new</target>{}</trans-unit>"
    units = "".join(unit.format(text, index, history) for index, text in enumerate(attributes))
    path = write(tmp_path / "a.mqxliff", xliff(units, tool="mq"))
    assert read(path) == [("0", "new"), ("1", "new"), ("6", "new")]
    assert check(corpus(path)).dropped == {"fuzzy": 2, "rejected": 1, "untranslated": 1}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('<mq:rxt-req displaytext="name" val="%(name)s" />', "%(name)s"),
        ('</mq:rxt displaytext="a > b" val="&lt;/a title=&quot;x&quot;&gt;">', '</a title="x">'),
        ('<mq:ch val="\n" />', "\n"),
        ('<x id="7" mq:catalogvalue="&lt;xref/&gt;" />', "<xref/>"),
        ('<mq:cmt val="a remark" />', ""),
        *[(markup, "") for markup in ("{}", '<rpr id="0">', "{1>", "<b}", "<cf bold=True>", r"{\b ", "<run1>")],
        ("<w:tab/>", "\t"),
        *[(own, own) for own in ("<b>", "{1}", "%s", r"\n", '<a href="x">')],
    ],
)
def test_a_tools_notation_gives_way_to_the_documents_own(tmp_path, code, expected):
    text = f'a<ph id="1">{escape(code)}</ph>b'
    job = read_job(tmp_path, f'<trans-unit><source>{text}</source><target>c<ph id="1"/>d</target></trans-unit>')
    assert job == [(f"a{expected}b", f"c{expected}d")]
    assert read(write(tmp_path / "a.tmx", tmx({"en": text, "de": "c"}))) == [(f"a{expected}b", "c")]


def test_phrase_codes_come_from_each_units_marks(tmp_path):
    contents = {1: '&lt;a href="x"&gt;', 2: "%d", 3: "&amp;lt;br/&amp;gt;", 4: "&lt;w:r&gt;&lt;w:b/&gt;"}
    marks = "".join(f'<m:mark id="{key}"><m:content>{text}</m:content></m:mark>' for key, text in contents.items())
    text = escape("{1>See<1} {2} {b>new<b} {4>files<4}.{j}Now{3}{name}")
    unit = '<trans-unit m:confirmed="{}"><source>{}</source><target>{}</target><m:tunit-metadata>{}</m:tunit-metadata>'
    units = "".join(unit.format(level, text, text, marks) + "</trans-unit>" for level in (0, 2))
    assert read_job(tmp_path, units, tool="m") == [('<a href="x">See</a> %d new files. Now<br/>{name}',) * 2]


def test_braces_are_text_outside_phrases_files(tmp_path):
    unit = "<trans-unit><source>{j} {1&gt;</source><target>{1}</target></trans-unit>"
    assert read_job(tmp_path, unit) == [("{j} {1>", "{1}")]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ('<sc id="1" dataRef="open"/>a<ec startRef="1" dataRef="close"/>', None, "<i>a</i>"),
        ('<pc id="1" dataRefStart="open" dataRefEnd="close">a</pc>', '<pc id="1">a</pc>', "<i>a</i>"),
        ('<pc id="1" equivStart="START_BOLD" dispStart="&lt;b&gt;" dispEnd="&lt;/b&gt;">a</pc>', None, "<b>a</b>"),
        ('a<ph id="1" dataRef="bell" disp="[bell]"/>b', 'a<ph id="2" copyOf="1"/>b', "a\ab"),
        ('a<ph id="1" type="fmt" subType="xlf:lb"/>b<cp hex="1B"/><cp hex="D800"/>', None, "a\nb\x1b"),
        ('<sm id="1"/><mrk id="2" translate="no">a</mrk><em startRef="1"/>', None, "a"),
    ],
)
def test_xliff_2_codes_give_back_their_original_data(tmp_path, source, target, expected):
    data = '<data id="open">&lt;i&gt;</data><data id="close">&lt;/i&gt;</data><data id="bell"><cp hex="7"/></data>'
    segment = f"<segment><source>{source}</source><target>{target or source}</target></segment>"
    root = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de">'
    path = write(
        tmp_path / "a.xlf", f"{root}<file><unit><originalData>{data}</originalData>{segment}</unit></file></xliff>"
    )
    assert read(path) == [(expected, expected)]


def test_other_languages_in_one_xliff_are_counted(tmp_path):
    file = '<file source-language="en" target-language="{0}"><trans-unit><source>a</source><target>{0}</target>'
    files = "".join(file.format(language) + "</trans-unit></file>" for language in ("fr", "de"))
    path = write(tmp_path / "a.xlf", f"<xliff>{files}</xliff>")
    assert read(path) == [("a", "de")]
    assert check(corpus(path)).dropped == {"other_language": 1}


def test_a_trados_memory_keeps_its_drafts_apart(tmp_path):
    text = tmx({"en": "a", "de": "b"}, {"en": "c", "de": "d"})
    text = text.replace("<tu>", '<tu><prop type="x-ConfirmationLevel">Draft</prop>', 1)
    assert read(write(tmp_path / "a.tmx", text)) == [("c", "d")]


SPELLINGS = {"&#x1E;": "", "\x1f": "", "&#0;": "", "&#11;": " ", "\f": " ", "&#xFFFE;": "", "&#xD83D;a": "a"}
SPELLINGS |= {"&#xD83D;&#xDE00;": "😀", "&#228;": "ä", "&amp;#1;": "&#1;", "&lt;": "<", "é": "é"}


@given(
    st.lists(st.sampled_from(list(SPELLINGS)), max_size=6),
    st.sampled_from(["utf-8", "utf-16", "utf-16-be", "iso-8859-1"]),
    st.integers(120, 160),
)
def test_a_character_that_xml_forbids_costs_no_unit(tmp_path_factory, pieces, encoding, block_bytes):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + tmx(
        {"en": "".join(pieces), "de": "b"}, {"en": "c", "de": "d"}
    )
    path = write(tmp_path_factory.mktemp("controls") / "a.tmx", text, encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xml_stream, "BLOCK_BYTES", block_bytes)
        assert read(path) == [("".join(map(SPELLINGS.get, pieces)), "b"), ("c", "d")]


def test_a_truncated_memory_is_refused_with_its_line(tmp_path):
    with pytest.raises(UserError, match="line 3: not valid XML"):
        read(write(tmp_path / "a.tmx", tmx({"en": "a", "de": "b"}, {"en": "c", "de": "d"})[:-30]))


def test_entities_cannot_multiply_without_bound(tmp_path):
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(7))
    doctype = f'<!DOCTYPE tmx [<!ENTITY e0 "word">{entities}]>'
    with pytest.raises(UserError, match="not valid XML"):
        read(write(tmp_path / "a.tmx", tmx({"en": "&e7;", "de": "b"}, doctype=doctype)))


def test_an_unknown_declared_encoding_is_refused_with_the_files_name(tmp_path):
    with pytest.raises(UserError, match=r"a\.tmx.*ANSI-9"):
        read(write(tmp_path / "a.tmx", '<?xml version="1.0" encoding="ANSI-9"?>' + tmx({"en": "a", "de": "b"})))
