import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla import UserError
from modeling_vanilla.data.formats.language_labels import is_language, match_declared, match_heading
from modeling_vanilla.languages import Match
from tests.data.files import read, tmx, write, xliff


@pytest.mark.parametrize(
    ("declared", "wanted"),
    [
        *[("nb-NO", "no"), ("no", "nb"), ("nob", "no"), ("iw-IL", "he"), ("in", "id"), ("tl", "fil"), ("ger-DE", "de")],
        *[("zh-CN", "zh-Hans"), ("zh-Hans", "zh-CN"), ("zh-SG", "zh"), ("cmn_Hans", "zh"), ("zh-CHS", "zh-CN")],
        *[("zh-TW", "zh-Hant"), ("zh-HK", "zh-Hant"), ("zho_Hant", "zh-TW"), ("zh-CHT", "zh-TW")],
        *[("kor_Hang", "ko"), ("jpn_Jpan", "ja"), ("arb_Arab", "ar"), ("azb_Arab", "azb")],
        *[("es-x-int-SDL", "es"), ("ca-ES-valencia", "ca"), ("de-DE-1996", "de-DE"), ("de_DE_formal", "de")],
        *[
            ("de_DE.UTF-8", "de"),
            ("de_DE@euro", "de-DE"),
            ("sr_RS@latin", "sr-Latn"),
            ("en-EN", "en"),
            ("German", "de"),
        ],
    ],
)
def test_another_spelling_of_a_language_matches(tmp_path, declared, wanted):
    memory = write(tmp_path / "a.tmx", tmx({"fi": "koira", declared: "dog"}))
    job = write(tmp_path / "a.xlf", xliff(unit("koira", "dog"), source="fi", target=declared))
    for path in (memory, job):
        assert read(path, source_lang="fi", target_lang=wanted) == [("koira", "dog")]


def unit(source, target):
    return f"<trans-unit><source>{source}</source><target>{target}</target></trans-unit>"


@pytest.mark.parametrize(
    ("declared", "wanted"),
    [
        *[(tag, wanted) for tag in ("zh-TW", "zh-HK", "zh-Hant", "zh-CHT") for wanted in ("zh", "zh-CN", "zh-Hans")],
        *[("zh", "zh-TW"), ("yue", "zh-Hant"), ("zh-yue", "zh"), ("nn-NO", "no"), ("sr@latin", "sr-Cyrl")],
    ],
)
def test_another_script_or_a_related_language_is_refused(tmp_path, declared, wanted):
    memory = write(tmp_path / "a.tmx", tmx({"en": "a", declared: "b"}))
    for path in (memory, write(tmp_path / "a.xlf", xliff(unit("a", "b"), target=declared))):
        with pytest.raises(UserError, match=declared):
            read(path, target_lang=wanted)


@pytest.mark.parametrize(
    "header",
    [
        "zh-TW,zh-CN",
        "zho_Hant,zho_Hans",
        "Chinese (Traditional),Chinese (Simplified)",
        "Traditional Chinese,Chinese",
        "Chinese (Taiwan),Chinese (China)",
        "Chinese (zh-TW),Chinese (CN)",
        '"Chinese (Traditional, Taiwan)","Chinese, Simplified"',
        "繁體中文,简体中文",
        "中文（繁體）,中文（简体）",
    ],
)
def test_the_two_ways_to_write_chinese_are_told_apart(tmp_path, header):
    path = write(tmp_path / "a.csv", f"English,{header}\nsoftware,軟體,软件\n")
    for wanted, word in {"zh": "软件", "zh-CN": "软件", "zh-Hans": "软件", "zh-TW": "軟體", "zh-Hant": "軟體"}.items():
        assert read(path, target_lang=wanted) == [("software", word)]


def test_a_region_by_name_chooses_its_column(tmp_path):
    path = write(tmp_path / "a.csv", "en,Portuguese (Portugal),Brazilian Portuguese\ntrain,comboio,trem\n")
    assert read(path, target_lang="pt-BR") == [("train", "trem")]
    assert read(path, target_lang="pt-PT") == [("train", "comboio")]


@pytest.mark.parametrize("heading", ["de_notes", "de_comment", "de_url", "German speaker", "description"])
def test_a_column_about_a_language_is_not_that_language(heading):
    assert match_heading(heading, "de") < Match.COMPATIBLE


@given(st.text("abdehnsxzCHNT019-_.@(), 中", max_size=20) | st.text(max_size=8))
def test_any_label_can_be_judged(label):
    assert is_language(label) in (True, False)
    assert match_heading(label, label, (label,)) == match_declared(label, label) == Match.IDENTICAL
    assert match_heading(label, "ko") == Match.NONE or "ko" in label.lower()


@pytest.mark.parametrize("names", [("a.deu", "a.eng"), ("a.de.txt", "a.en.txt"), ("deu_Latn.dev", "eng_Latn.dev")])
def test_two_files_whose_names_are_the_wrong_way_round_are_refused(tmp_path, names):
    paths = [write(tmp_path / name, "a\n") for name in names]
    assert read(*paths[::-1]) == [("a", "a")]
    with pytest.raises(UserError, match="swapped"):
        read(*paths)
