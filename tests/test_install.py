"""The package, installed into a clean environment outside the checkout, runs its demo and its bundled model."""

import subprocess
import sys
import venv
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def install_and_run_the_demo(requirement, folder):
    venv.create(folder / "env", with_pip=True)
    scripts = folder / "env" / "bin"
    run(scripts / "pip", "install", f"torch=={version('torch').split('+')[0]}", cwd=folder)
    run(scripts / "pip", "install", requirement, cwd=folder)
    assert "->" in run(scripts / "vanilla", "demo", cwd=folder)
    assert run(scripts / "vanilla", "translate", "Where is the station?", cwd=folder) == "Wo ist der Bahnhof?\n"


def test_a_wheel_holds_every_file_and_runs_the_demo(tmp_path):
    run("git", "clone", ROOT, "clone", cwd=tmp_path)  # a build in the checkout would reuse what earlier ones left
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone", cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    tracked = run("git", "ls-files", "modeling_vanilla", "vanilla_cli", cwd=tmp_path / "clone").splitlines()
    assert {*tracked, "modeling_vanilla/py.typed"} - set(zipfile.ZipFile(wheel).namelist()) == set()
    install_and_run_the_demo(wheel, tmp_path)


def test_an_install_from_git_runs_the_demo(tmp_path):
    install_and_run_the_demo(f"git+{ROOT.as_uri()}", tmp_path)
