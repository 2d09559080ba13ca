"""What a person with a new card runs first, here without one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from tests.toy_translator import toy_pairs
from tests.training.helpers import write_corpus

ROOT = Path(__file__).parents[1]


def on_gpu(folder, *parts, python=sys.executable):
    for name in ("newstest", "multi30k/tok"):
        (folder / name).mkdir(parents=True)
    write_corpus(folder / "newstest", "newstest2014")
    for split, rows in {"train": slice(200), "val": slice(-8, -4), "test_2016_flickr": slice(-4, None)}.items():
        write_corpus(folder / "multi30k", split, toy_pairs()[rows])
        write_corpus(folder / "multi30k/tok", f"{split}.lc.norm.tok", toy_pairs()[rows])
    command = ["sh", ROOT / "benchmarks/on_gpu.sh", "--quick", folder, folder / "out", *parts]
    return subprocess.run(command, env={**os.environ, "PYTHON": python}, capture_output=True, text=True)


@pytest.mark.slow
def test_every_part_of_the_gpu_script_runs(tmp_path):
    finished = on_gpu(tmp_path)
    assert finished.returncode == 0, finished.stdout
    assert finished.stdout.count("| passed |") == 10
    assert all(row in finished.stdout for row in ("| ours |", "| vanilla:fp32 |", "| recipe-seed-1 |", "BLEU"))


def test_a_failed_part_does_not_stop_the_rest(tmp_path):
    finished = on_gpu(tmp_path, "base", "seeds", python="false")
    assert (finished.returncode, finished.stdout.count("| failed |")) == (1, 2)
    assert (tmp_path / "out/results.md").read_text() == finished.stdout


@pytest.mark.slow
def test_the_notebook_trains_scores_and_explains(tmp_path):
    (dataset := tmp_path / "dataset").mkdir()
    for split, rows in {"train": slice(200), "validation": slice(-8, -4), "test": slice(-4, None)}.items():
        lines = (json.dumps({"en": english, "de": german}) + "\n" for english, german in toy_pairs()[rows])
        (dataset / f"{split}.jsonl").write_text("".join(lines))
    notebook = nbformat.read(ROOT / "notebooks/first_translator.ipynb", as_version=4)
    nbformat.validate(notebook)
    notebook.cells[1].source += "\nDATASET, MINUTES = 'dataset', 0.03"
    nbclient.execute(notebook, cwd=str(tmp_path))
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert "Test BLEU" in shown
    assert "text/html" in json.dumps(notebook.cells[-3].outputs)
    assert (tmp_path / "en-de.zip").exists()
