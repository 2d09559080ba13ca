"""The manual's Python runs and its links lead somewhere.

A page's blocks run in order, in one namespace, in a folder that holds toy `train`, `valid` and `test` files (`.en` and
`.de`) and a toy model in `runs/en-de`. The loopback Hub serves that model as `your-name/en-de`.
"""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.markdown import python_of, tokens_of
from tests.toy_translator import save_toy_translator, toy_pairs
from tests.training.helpers import write_corpus

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "model_card.md", *sorted(ROOT.glob("docs/*.md"))]
SPLITS = {"train": slice(200), "valid": slice(-40, -20), "test": slice(-20, None)}


@pytest.mark.parametrize("page", [page for page in PAGES if python_of(page)], ids=lambda page: page.name)
def test_the_python_on_a_page_runs(page, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split, rows in SPLITS.items():
        write_corpus(tmp_path, split, toy_pairs()[rows])
    hub.serve(save_toy_translator("runs/en-de"), "your-name/en-de")
    namespace = {"__name__": "__main__"}
    for block in python_of(page):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_lead_to_files(page):
    inline = [child for token in tokens_of(page) for child in token.children or []]
    links = [urlsplit(token.attrs[name]) for token in inline for name in ("href", "src") if name in token.attrs]
    assert [link.path for link in links if not link.scheme and not (page.parent / unquote(link.path)).exists()] == []
