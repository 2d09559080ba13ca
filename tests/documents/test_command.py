import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.toy_translator import save_toy_translator
from tests.translation.test_translator import ENGLISH, GERMAN
from vanilla_cli.main import main

PAGE = f"# {ENGLISH[0]}\n\n{ENGLISH[1]}\n\n- {ENGLISH[1]}\n"
TRANSLATED = f"# {GERMAN[0]}\n\n{GERMAN[1]}\n\n- {GERMAN[1]}\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(save_toy_translator(tmp_path_factory.mktemp("model")))


@pytest.fixture
def translate(model, tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds `site/page.md`, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    Path("site").mkdir()
    Path("site/page.md").write_text(PAGE)

    def run(arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        main(["translate", "--model", model, *arguments.split()])
        return capsys.readouterr().out

    return run


def test_the_suffix_chooses_the_format_and_the_option_overrides_it(translate):
    assert translate("--input site/page.md") == translate("--format md", stdin=PAGE) == TRANSLATED
    Path("lines.json").write_text(ENGLISH[0])
    assert translate("--input lines.json --format text") == GERMAN[0] + "\n"


def test_a_memory_and_a_report(translate):
    Path("old.csv").write_text(f"en,de\n{ENGLISH[0]},Wie immer %s.\n")
    translate("--input site/page.md --output de.md --memory old.csv --report review.jsonl")
    assert Path("de.md").read_text() == TRANSLATED.replace(GERMAN[0], "Wie immer %s.")
    rows = [json.loads(line) for line in Path("review.jsonl").read_text().splitlines()]
    rows.sort(key=lambda row: row["place"])
    assert [(row["place"], row["origin"]) for row in rows] == [
        ("line 1", "memory"),
        ("line 3", "model"),
        ("line 5", "model"),
    ]
    assert (rows[0]["source"], rows[0]["findings"][0]["kind"]) == (ENGLISH[0], "added")
    assert translate("--memory old.csv", stdin=ENGLISH[0]) == "Wie immer %s.\n"
    assert translate("--report lines.html", stdin=ENGLISH[0] + "\n") == GERMAN[0] + "\n"


def test_a_folder_gives_a_folder(translate):
    for name, text in {
        "locale/app.pot": f'msgid "{ENGLISH[0]}"\nmsgstr ""\n',
        "a.png": "x",
        ".git/a.json": "{",
    }.items():
        Path("site", name).parent.mkdir(exist_ok=True)
        Path("site", name).write_text(text)
    translate("--input site --output de --report de/review.html")
    names = sorted(file.as_posix() for file in Path("de").rglob("*.*"))
    assert names == ["de/a.png", "de/locale/app.po", "de/page.md", "de/review.html"]
    assert Path("de/page.md").read_text() == TRANSLATED
    translate("--input site --output only --format po")
    assert Path("only/page.md").read_text() == PAGE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--input a.pdf --output out.txt", "PDF files cannot be translated"),
        ("--input site/page.md --output out.docx", "keeps its format"),
        ("--input site/page.md --output site/page.md", "is also an input"),
        ("--input site/page.md --output out.html --format html --report out.html", "Choose another --report"),
        ("--input site/page.md --output out.md --report out.txt", "ends in .html or .jsonl"),
        ("--input site/page.md --output out.md --report site/page.md/a.html", "cannot write"),
        ("--input site/page.md --format word", "--format is one of"),
        ("--input site/page.md --n-best 2", "--n-best is for lines"),
        ("--input site/bad.json --output out.json", "site/bad.json, line 2"),
        ("--input site --output out", "site/bad.json, line 2"),
        ("--input site --output site/de", "lies inside"),
        ("--input site", "--output"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_output(translate, capsys, arguments, message):
    Path("site/bad.json").write_text('{"a":\n}')
    with pytest.raises(SystemExit, match="2"):
        translate(arguments)
    assert message in capsys.readouterr().err
    assert sorted(file.as_posix() for file in Path().rglob("*")) == ["site", "site/bad.json", "site/page.md"]
    assert Path("site/page.md").read_text() == PAGE


def test_choosing_a_format_imports_no_formats_library():
    code = (
        "import sys, modeling_vanilla.documents.choosing; print(*{'lxml', 'openpyxl', 'translate'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
