"""The kernels on other processors, with bounds checks, in a fresh installation and after a fork."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from modeling_vanilla.acceleration.cpu import threads
from tests.acceleration.compiled import needs_kernels

ROOT = Path(__file__).parents[2]
pytestmark = needs_kernels
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


@pytest.mark.slow
@pytest.mark.parametrize("target", [{}, AVX2], ids=["this processor", "AVX2"])
def test_the_kernels_pass_their_tests_with_bounds_checks(target):
    files = [
        f"tests/acceleration/{name}.py" for name in ("test_kernels", "test_kernel_search", "test_training_kernels")
    ]
    python("-m", "pytest", "-qx", "-p", "no:cacheprovider", *files, NUMBA_BOUNDSCHECK="1", **target)


def test_one_sentence_does_not_wait_for_the_compiler(tmp_path):
    done = python("-m", "vanilla_cli", "translate", "The cat sleeps.", NUMBA_CACHE_DIR=str(tmp_path))
    assert "Katze" in done.stdout
    assert not list(tmp_path.rglob("*.nbc"))


AFTER_A_FORK = """
import multiprocessing, torch
from modeling_vanilla import Translator

torch.set_num_threads(2)
translator, texts = Translator.from_pretrained(), [f"The cat sees {n} old dogs." for n in range(300)]
expected = translator(texts)

def child():
    assert translator(texts) == expected and translator(texts[0]) == expected[0]
    translator.model.lm_head.weight.detach().numpy()[-1] = 0
    assert "Katze" in translator(texts[0])

process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
process.start()
process.join(90)
assert process.exitcode == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_translates():
    python("-c", AFTER_A_FORK)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_a_containers_quota_is_read(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(threads, "CGROUP", tmp_path)
    assert threads.cores_in_quota.__wrapped__() == cores
