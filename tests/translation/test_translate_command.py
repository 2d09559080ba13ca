import gzip
import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from modeling_vanilla.translation import files
from modeling_vanilla.translation.files import translate_file
from modeling_vanilla.translation.streaming import Arrivals
from tests.translation.scripted import scripted
from tests.translation.test_translator import ENGLISH, GERMAN, looping_translator
from vanilla_cli.main import main


@pytest.fixture
def translate(folder, tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds `in.en`, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.en").write_text("\n".join(ENGLISH[:2]) + "\n")

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        main(["translate", "--model", folder, *arguments])
        return capsys.readouterr().out

    return run


def test_arguments_a_file_and_standard_input_give_the_same_lines(translate, tmp_path):
    expected = f"{GERMAN[0]}\n{GERMAN[1]}\n"
    assert translate(*ENGLISH[:2]) == translate("--input", "in.en") == expected
    assert translate(stdin=f"\ufeff{ENGLISH[0]}\r\n{ENGLISH[1]}".encode()) == expected
    assert translate("--encoding", "utf-16", stdin="\n".join(ENGLISH[:2]).encode("utf-16")) == expected
    assert translate("--input", "in.en", "--output", "out/de.gz") == translate() == ""
    assert gzip.decompress((tmp_path / "out/de.gz").read_bytes()).decode() == expected


def test_only_a_newline_ends_a_line(translate):
    lines = [f"The cat{separator}sees the cow." for separator in "\u2028\u2029\x85\v\f\r"]
    assert translate(stdin="\n\n".join(lines).encode()) == "\n\n".join(["Die Katze sieht die Kuh."] * 6) + "\n"


def test_a_glossary_file_is_read_in_the_models_languages(translate, tmp_path):
    (tmp_path / "terms.csv").write_text("de,en\nFärse,cow\n", encoding="utf-8")
    assert translate("--glossary", "terms.csv", "The cat sees the cow.") == "Die Katze sieht die Färse.\n"


def test_the_n_best_and_the_scores_of_pairs_are_json_lines(translate, tmp_path):
    first, blank = map(json.loads, translate("--n-best", "3", ENGLISH[0], "").splitlines())
    assert (first["line"], first["source"], len(first["translations"])) == (1, ENGLISH[0], 3)
    assert first["translations"][0]["text"] == GERMAN[0]
    assert [one["text"] for one in blank["translations"]] == [""]
    (tmp_path / "in.de").write_text(f"{GERMAN[0]}\nKuh Kuh\n", encoding="utf-8")
    right, wrong = map(json.loads, translate("--input", "in.en", "--score", "in.de").splitlines())
    assert right["score"] == pytest.approx(first["translations"][0]["score"], abs=0.05)
    assert (wrong["line"], wrong["target"]) == (2, "Kuh Kuh")
    assert wrong["log_probability"] < right["log_probability"] - 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--input", "absent.en"], "cannot read absent.en"),
        (["--input", "in.en", "--output", "./in.en"], "also an input"),
        (["--input", "in.en", "--output", "link.en"], "also an input"),
        (["--input", "in.en", "--output", "."], "cannot write ."),
        (["--input", "in.en", "text"], "either TEXT or --input"),
        (["--input", "latin.en", "--output", "old.de"], "latin.en, line 2: not utf-8 text. Name the file's encoding"),
        (["--input", "long.en", "--output", "old.de"], "long.en, line 2: longer than 2,000,000 characters"),
        (["--input", "", "--output", "old.de"], "--input is empty"),
        (["--input", "in.en", "--output", ""], "--output is empty"),
        (["--input", "in.en", "--protect", "("], "not a regular expression"),
        (["--n-best", "0", "text"], "above 0"),
        (["--score", "in.en"], "sources from --input"),
    ],
)
def test_a_mistake_exits_2_and_changes_no_file(translate, tmp_path, capsys, arguments, message):
    (tmp_path / "link.en").symlink_to("in.en")
    (tmp_path / "latin.en").write_bytes("cat\ncafé\n".encode("latin-1"))
    (tmp_path / "long.en").write_text("cat\n" + "a" * 2_000_001)
    (tmp_path / "old.de").write_text("kept")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match="2"):
        translate(*arguments)
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_output_may_not_be_the_file_behind_standard_input(tmp_path):
    (path := tmp_path / "in.en").write_text("cat\n")
    with scripted() as translator, path.open("rb") as stream, pytest.raises(ValueError, match="also an input"):
        translate_file(translator, stream, path)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_an_output_that_the_shell_opened_for_adding_keeps_what_it_had(tmp_path):
    (path := tmp_path / "all.de").write_text("kept\n")
    with scripted() as translator, path.open("a") as opened:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{opened.fileno()}")
        translate_file(translator, io.BytesIO(b"cat\n"), tmp_path / "stdout")
    assert path.read_text() == "kept\ncat\n"


def test_findings_are_in_the_json_and_patterns_are_protected(translate):
    lines = ["The cat sees the cow.", "שלום לכם"]
    sound, foreign = (json.loads(line)["translations"][0] for line in translate("--n-best", "1", *lines).splitlines())
    assert (sound["findings"], [finding["kind"] for finding in foreign["findings"]]) == ([], ["script"])
    assert translate("The cat sees the old duck.", "--protect", "old d.ck").count("old duck") == 1


def test_the_output_appears_only_when_it_is_complete(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CPU_CHARACTERS", 1)
    output = tmp_path / "out.de"
    with scripted(lambda source: str(output.exists())) as translator:
        translate_file(translator, io.BytesIO(b"cat\ncow\n"), output)
    assert output.read_text() == "False\nFalse\n"
    assert list(tmp_path.iterdir()) == [output]


def test_a_loop_is_reported_with_its_line_number(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(files, "CPU_CHARACTERS", 2)
    (source := tmp_path / "in.en").write_text("\n\n...\ncat\n")
    translate_file(looping_translator(), source, io.StringIO())
    (report,) = capsys.readouterr().err.splitlines()
    assert report.startswith(f"{source}, line 4: the translation was stopped at its length limit")


def test_a_file_is_read_only_a_batch_ahead(monkeypatch):
    monkeypatch.setattr(files, "CPU_CHARACTERS", 1000)
    stream, read = io.BytesIO((b"cow" + b" " * 496 + b"\n") * 200), []
    with scripted(lambda source: read.append(stream.tell()) or source) as translator:
        translate_file(translator, stream, io.StringIO())
    assert len(read) == 200
    assert max(position - 500 * line for line, position in enumerate(read)) < 12_000


def test_an_endless_stream_is_read_only_a_batch_ahead_and_let_go():
    read, closed = [], threading.Event()

    def endless():
        try:
            while True:
                read.append(1)
                yield "a" * 9
        finally:
            closed.set()

    batches = Arrivals(endless(), 100).batches()
    taken = sum(len(next(batches)) for _ in range(20))
    batches.close()
    assert closed.wait(30)
    assert len(read) <= taken + 11


def test_the_lines_before_a_fault_in_a_stream_are_still_given():
    def faulty():
        yield "cat"
        raise ValueError("line 2")

    batches = Arrivals(faulty(), 100).batches()
    assert next(batches) == ["cat"]
    with pytest.raises(ValueError, match="line 2"):
        next(batches)


def test_a_pipe_is_answered_line_by_line_and_ends_quietly_when_closed(folder):
    command = [sys.executable, "-m", "vanilla_cli", "translate", "--model", folder]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, env={**os.environ, "PYTHONIOENCODING": "ascii"}, **pipes) as process:
        watchdog = threading.Timer(600, process.kill)
        watchdog.start()
        try:
            for english, german in zip(ENGLISH[:4], GERMAN[:4], strict=True):
                process.stdin.write(f"{english}\n".encode())
                assert process.stdout.readline().decode() == f"{german}\n"
            process.stdout.close()
            process.stdin.write(b"The cat sees the cow.\n")
            assert (process.wait(), process.stderr.read()) == (0, b"")
        finally:
            watchdog.cancel()


def test_a_process_that_meets_a_mistake_prints_one_line_and_nothing_as_it_ends(tmp_path):
    command = [sys.executable, "-m", "vanilla_cli", "translate", "--model", str(tmp_path), "Hello."]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
