import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_vanilla import UserError, translate_content
from modeling_vanilla.documents import archive
from tests.documents.stand_ins import accented, segments_of, through
from tests.translation.scripted import scripted, well_read

FOOTNOTES = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def with_body(*paragraphs):
    document = docx.Document()
    for content in paragraphs[::-1]:
        document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'r')}>{content}</w:p>"))
    return saved(document)


def run(text, format=""):
    return f'<w:r><w:rPr>{format}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{x}"/></w:r>' for x in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{run(result)}{end}"


def opened(data):
    return docx.Document(io.BytesIO(data))


def letters_of(data):
    runs = opened(data).paragraphs[0].runs
    return [(letter, one.bold, one.italic) if letter.strip() else letter for one in runs for letter in one.text]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.text("ao <\t\n", max_size=6), *[st.sampled_from([None, True])] * 2), max_size=6))
def test_each_letter_keeps_its_format(runs):
    document = docx.Document()
    paragraph = document.add_paragraph("So")
    for text, bold, italic in runs:
        new = paragraph.add_run(text)
        new.bold, new.italic = bold, italic
    source = saved(document)
    assert through(source, "docx", str) == source
    expected = [x if isinstance(x, str) else (accented(x[0]), *x[1:]) for x in letters_of(source)]
    assert letters_of(through(source, "docx")) == expected


def test_the_runs_of_a_sentence_are_one_segment():
    pieces = [run("Th"), '<w:proofErr w:type="spellStart"/>', run("e c", '<w:lang w:val="en-GB"/>')]
    pieces += [
        '<w:bookmarkStart w:id="0" w:name="_GoBack"/><w:bookmarkEnd w:id="0"/>',
        run("at "),
        run("sat.", "<w:b/>"),
    ]
    with scripted(str.upper, well_read()) as translator:
        result = translate_content(translator, with_body("".join(pieces)), "docx").content
    assert translator.seen == ["The cat sat."]
    paragraph = opened(result).paragraphs[0]
    assert paragraph.text == "THE CAT SAT."
    assert [x.tag.rpartition("}")[2] for x in paragraph._p if "bookmark" in x.tag] == ["bookmarkStart", "bookmarkEnd"]


def test_links_fields_and_deleted_text():
    link = f'<w:hyperlink w:anchor="top">{run("top", "<w:i/>")}</w:hyperlink>'
    deleted = "<w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    source = with_body(run("Go ") + link + run(" or ") + field("PAGE", "two") + deleted + field("HYPERLINK a", " home"))
    paragraph = opened(through(source, "docx")).paragraphs[0]
    assert paragraph.text == "Gǒ tǒp ǒr two hǒme"
    assert [(link.text, link.fragment, link.runs[0].italic) for link in paragraph.hyperlinks] == [("tǒp", "top", True)]
    assert (paragraph._p.xml.count("fldCharType"), paragraph._p.xml.count(">old<")) == (6, 1)


def test_tables_headers_footers_and_notes_are_translated():
    document = docx.Document()
    document.add_table(1, 1).cell(0, 0).text = "Box"
    document.sections[0].header.paragraphs[0].text, document.sections[0].footer.paragraphs[0].text = "Top", "Foot"
    notes = f"<w:footnotes {nsdecls('w')}><w:footnote><w:p>{run('Note')}</w:p></w:footnote></w:footnotes>"
    part = docx.opc.part.Part(docx.opc.packuri.PackURI("/word/notes.xml"), FOOTNOTES, notes.encode())
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    assert sorted(segments_of(saved(document), "docx")) == ["Box", "Foot", "Note", "Top"]
    result = through(saved(document), "docx", lambda text: text + " </w:t>\x07")
    assert opened(result).sections[0].footer.paragraphs[0].text == "Foot </w:t>"
    assert b'w:val="de-DE"' in zipfile.ZipFile(io.BytesIO(result)).read("word/styles.xml")


@pytest.mark.parametrize("format", ["docx", "xlsx"])
def test_a_damaged_or_huge_archive_is_refused(format, monkeypatch):
    source = with_body(run("Go"))
    with pytest.raises(UserError, match=f"cannot be opened as {format}"):
        through(source[:-50], format)
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(UserError, match="unpacks to"):
        through(source, format)


def test_a_subscript_stays_in_its_word():
    source = with_body(run("Good H") + run("2", '<w:vertAlign w:val="subscript"/>') + run("O now"))
    runs = opened(through(source, "docx")).paragraphs[0].runs
    assert [(one.text, one.font.subscript) for one in runs] == [
        ("Gǒǒd ", None),
        ("H", None),
        ("2", True),
        ("O", None),
        (" nǒw", None),
    ]
