"""Every function and test that docs/paper.md names exists."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/paper.md").read_text(encoding="utf-8")
ROWS = [line.strip("|").split("|") for line in PAGE.splitlines() if re.match(r"\| (\d\.\d|Figure)", line)]


def is_defined(dotted_name, file):
    scopes = [ast.parse(file.read_text(encoding="utf-8"))]
    for name in dotted_name.split("."):
        scopes = [node for scope in scopes for node in scope.body if getattr(node, "name", None) == name]
    return bool(scopes)


@pytest.mark.parametrize(
    ("column", "folder", "default_file"),
    [(2, "modeling_vanilla", "model/modeling_transformer.py"), (3, "tests", "model/test_equations.py")],
    ids=["code", "tests"],
)
def test_the_names_in_the_tables_exist(column, folder, default_file):
    named = [found for row in ROWS for found in re.findall(r"`(?:(\S+)::)?(\S+)`", row[column])]
    assert len(named) > 20
    assert [name for file, name in named if not is_defined(name, ROOT / folder / (file or default_file))] == []
