import gettext
import io
import subprocess

import pytest
from hypothesis import given

from modeling_vanilla import UserError
from tests.documents.stand_ins import hostile_texts, segments_of, through

TEMPLATE = r"""# A title
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: shop 1.0\n"
"PO-Revision-Date: YEAR-MO-DA HO:MI+ZONE\n"
"Last-Translator: FULL NAME <EMAIL@ADDRESS>\n"
"Language-Team: LANGUAGE <LL@li.org>\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. a verb
#: shop.c:1
#| msgid "Shut"
msgctxt ""
"menu"
msgid "Close"
msgstr ""

#, c-format
msgid "One book"
msgid_plural "%d books"
msgstr[0] ""
msgstr[1] ""

msgid "Done"
msgstr "Fertig"

#, c-format
msgid ""
"Two \"words\"\t%s\n"
"More.\n"
msgstr ""

msgid "translator-credits"
msgstr ""

#~ msgid "Old"
#~ msgstr ""
"""


def compiled(catalogue, *options):
    """As gettext's own compiler and Python's runtime read it."""
    done = subprocess.run(["msgfmt", "-c", *options, "-o", "-", "-"], input=catalogue, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return gettext.GNUTranslations(io.BytesIO(done.stdout))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_template_becomes_a_catalogue_whose_new_messages_are_fuzzy(newline):
    result = through(TEMPLATE.replace("\n", newline).encode(), "po")
    assert [compiled(result).gettext(text) for text in ("Done", "One book")] == ["Fertig", "One book"]
    catalogue = compiled(result, "--use-fuzzy")
    assert catalogue.info()["language"] == "de"
    assert catalogue.pgettext("menu", "Close") == "Clǒse"
    assert catalogue.gettext('Two "words"\t%s\nMore.\n') == 'Twǒ "wǒrds"\t%s\nMǒre.\n'
    assert catalogue.gettext("translator-credits") == "translator-credits"
    assert '#. a verb\n#: shop.c:1\n#, fuzzy\n#| msgid "Shut"\n'.replace("\n", newline) in result.decode()
    assert result.count(b"\n") == result.count(newline.encode())
    assert through(result, "po", str.upper) == result


@pytest.mark.parametrize(
    ("language", "for_one"), [("de", "One bǒǒk"), ("ru", "%d bǒǒks"), ("ko", "%d bǒǒks"), ("ar", "One bǒǒk")]
)
def test_the_plural_forms_are_the_target_languages(language, for_one):
    catalogue = compiled(through(TEMPLATE.encode(), "po", target_lang=language), "--use-fuzzy")
    assert [catalogue.ngettext("One book", "", count) for count in (1, 5, 21)] == [for_one, *["%d bǒǒks"] * 2]


@given(hostile_texts)
def test_what_the_model_writes_breaks_no_format_string(text):
    result = through(TEMPLATE.encode(), "po", lambda source: source[:2] + text + source[2:])
    assert compiled(result, "--use-fuzzy").gettext("Done") == "Fertig"


def test_a_catalogue_in_an_old_encoding_and_one_with_no_header_come_out_in_utf_8():
    body = 'msgid "Open"\nmsgstr "Öffnen"\n\nmsgid "Close"\nmsgstr ""'
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=ISO-8859-1\\n"\n\n'
    for source in ((header + body).encode("latin-1"), body.encode("utf-8-sig")):
        catalogue = compiled(through(source, "po"), "--use-fuzzy")
        assert [catalogue.gettext("Open"), catalogue.gettext("Close")] == ["Öffnen", "Clǒse"]


def test_access_keys_and_wrapping_are_hidden_from_the_model_and_put_back():
    wrapped = "This sentence is long enough to have been wrapped by\\nhand, at the edge."
    source = "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in ("_Open", "Save _As", "_Quit", "E_xit", wrapped))
    seen = segments_of(source, "po")
    assert seen == ["Open", "Save As", "Quit", "Exit", wrapped.replace("\\n", " ")]
    words = dict(zip(seen, ["Offen", "Neu sichern als", "Beenden", "종료", "Wort " * 14 + "Ende."], strict=True))
    catalogue = compiled(through(source.encode(), "po", words.get), "--use-fuzzy")
    found = [catalogue.gettext(text) for text in ("_Open", "Save _As", "_Quit", "E_xit", wrapped.replace("\\n", "\n"))]
    assert found[:4] == ["_Offen", "Neu sichern _als", "_Beenden", "종료(_X)"]
    assert found[4].count("\n") == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (TEMPLATE.replace("Language: \\n", "Language: fr\\n"), "into fr, but the model writes de"),
        (TEMPLATE.replace('msgid "Done"', "Done"), r"line 2\d: not valid"),
        ('msgid "One"\n\nmsgid "Two"\nmsgstr ""\n', r"line \d"),
    ],
)
def test_a_wrong_or_damaged_catalogue_is_refused(source, message):
    with pytest.raises(UserError, match=message):
        through(source, "po")


def test_the_source_languages_catalogue_is_a_template():
    source = 'msgid ""\nmsgstr "Language: en\\n"\n\nmsgid "Close"\nmsgstr "Close"\n'
    assert compiled(through(source.encode(), "po"), "--use-fuzzy").gettext("Close") == "Clǒse"
