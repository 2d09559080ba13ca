import json
import random
import re
import subprocess
import sys

import pytest

from modeling_vanilla.evaluation.files import evaluate_files
from modeling_vanilla.evaluation.scoring import score
from tests.toy_translator import sides, toy_pairs

REFERENCES = sides(toy_pairs()[:40])[1]


def with_faults(share, seed):
    draw = random.Random(seed).random
    return [" ".join("Hund" if draw() < share else word for word in text.split()) for text in REFERENCES]


def test_the_figures_are_those_of_sacrebleus_own_command(tmp_path):
    for name, lines in {"new": with_faults(0.15, 0), "old": with_faults(0.2, 1), "ref": REFERENCES}.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    command = [sys.executable, "-m", "sacrebleu", "ref", "-i", "old", "new", "-m", "bleu", "chrf", "--paired-bs"]
    printed = subprocess.run([*command, "-f", "text", "-w", "4"], cwd=tmp_path, capture_output=True, check=True).stdout
    printed = printed.decode()

    scores = evaluate_files(tmp_path / "new", [tmp_path / "ref"], "de", baseline=tmp_path / "old")
    both = scores.comparisons.values()
    estimates = [*(one.baseline for one in both), *(one.system for one in both)]
    ours = [tuple(f"{value:.4f}" for value in (one.score, one.mean, one.margin)) for one in estimates]
    assert re.findall(r"([\d.]+) \(([\d.]+) ± ([\d.]+)\)", printed) == ours
    assert re.findall(r"p = ([\d.]+)", printed) == [f"{one.p_value:.4f}" for one in both]
    assert all(one.signature in printed and 0.01 < one.p_value < 0.5 for one in both)
    assert scores.values == evaluate_files(tmp_path / "new", [tmp_path / "ref"], "de").values
    json.dumps(scores.as_dict())


@pytest.mark.parametrize(("baseline", "p_value"), [(with_faults(0.15, 0), 1), (with_faults(0.8, 1), 1 / 1001)])
def test_a_system_does_not_differ_from_itself(baseline, p_value):
    scores = score(with_faults(0.15, 0), [REFERENCES], metrics=["exact", "cer"], baseline=baseline)
    assert [one.p_value for one in scores.comparisons.values()] == [p_value] * 2
