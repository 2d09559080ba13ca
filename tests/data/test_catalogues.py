import gettext
import io
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data.checking import check
from tests.data.files import catalogue, corpus, read, write

SAVE = 'msgid "Save"\nmsgstr "Sichern"\n'
ESCAPES = [r"\a", r"\b", r"\f", r"\n", r"\r", r"\t", r"\v", r"\\", r"\"", r"\101", r"\x41", r"\303\244", "ö", " ", "7"]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs GNU gettext")
@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from(ESCAPES), max_size=4).map("z".join), min_size=1, max_size=3))
def test_escapes_mean_what_they_do_to_gettext(tmp_path_factory, lines):
    quoted = "\n".join(f'"{line}"' for line in ["z", *lines, "z"])
    path = write(tmp_path_factory.mktemp("po") / "a.po", catalogue(f'msgid "a"\nmsgstr {quoted}\n'))
    compiled = subprocess.run(["msgfmt", "-o", "-", path], capture_output=True, check=True).stdout
    assert read(path) == [("a", gettext.GNUTranslations(io.BytesIO(compiled)).gettext("a"))]


def test_escaped_bytes_are_in_the_catalogues_encoding(tmp_path):
    text = catalogue('msgid "big"\nmsgstr "gro\\337"\n\n' + SAVE)
    assert read(write(tmp_path / "a.po", text.replace("UTF-8", "ISO-8859-1")))[0] == ("big", "groß")
    assert check(corpus(write(tmp_path / "a.po", text))).dropped == {"broken_text": 1}


@pytest.mark.parametrize(
    "message",
    [
        'msgid "translator-credits"',
        'msgid "translator_credits"',
        'msgctxt "EMAIL OF TRANSLATORS"\nmsgid "Your emails"',
        'msgid ""\n"_: NAME OF TRANSLATORS\\n"\n"Your names"',
        'msgid "ROLES_OF_TRANSLATORS"',
    ],
)
def test_translators_credits_are_no_translation(tmp_path, message):
    path = write(tmp_path / "a.po", catalogue(f'{message}\nmsgstr "a name"\n\n{SAVE}'))
    assert check(corpus(path)).dropped == {"credits": 1}


@pytest.mark.parametrize(
    ("rule", "forms", "expected"),
    [
        ("nplurals=1; plural=0;", ["%d개"], [("%d files", "%d개")]),
        ("nplurals=INTEGER; plural=EXPRESSION;", ["%d개"], [("%d files", "%d개")]),
        ("nplurals=3; plural=n%10==1 ? 0 : n%10<5 ? 1 : 2;", ["%d файл", "", "%d файлов"], [("%d files", "%d файлов")]),
        ("nplurals=2; plural=n>1;", ["un", "%d"], [("one file", "un"), ("%d files", "%d")]),
    ],
)
def test_a_singular_is_paired_only_with_a_form_of_its_own(tmp_path, rule, forms, expected):
    lines = ['msgid "one file"', 'msgid_plural "%d files"', *(f'msgstr[{i}] "{form}"' for i, form in enumerate(forms))]
    assert read(write(tmp_path / "a.po", catalogue("\n".join(lines), f"Plural-Forms: {rule}"))) == expected


@pytest.mark.parametrize(
    "header",
    [
        "Language: de_AT.ISO-8859-15@euro",
        "Language: ll_CC",
        "Language: ",
        "X-Source-Language: POSIX",
        "Language: German",
    ],
)
def test_a_locale_or_a_stand_in_for_one_hides_no_language(tmp_path, header):
    assert read(write(tmp_path / "a.po", catalogue(SAVE, header))) == [("Save", "Sichern")]


def test_a_catalogue_is_turned_round_only_where_its_messages_language_is_known(tmp_path):
    message = 'msgid "Farbe"\nmsgstr "colour"\n'
    path = write(tmp_path / "a.po", catalogue(message, "Language: en_GB"))
    assert (
        read(path, source_lang="de", target_lang="en") == read(path, keep=["other_language"]) == [("Farbe", "colour")]
    )
    with pytest.raises(UserError, match="into en_GB"):
        read(path)
    assert read(write(path, catalogue(message, "Language: en_GB", "X-Source-Language: de"))) == [("colour", "Farbe")]
