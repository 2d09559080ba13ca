"""The manual's Python runs and its links lead somewhere.

A page's blocks run in order, in one namespace, in a folder that holds toy `train`, `valid` and `test` files (`.en` and
`.de`) and a toy model in `runs/en-de`. The loopback Hub serves that model as `your-name/en-de`.
"""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.toy_translator import save_toy_translator, toy_pairs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "model_card.md", *sorted(ROOT.glob("docs/*.md"))]
SPLITS = {"train": slice(200), "valid": slice(-40, -20), "test": slice(-20, None)}


def tokens_of(page):
    return MarkdownIt().parse(page.read_text(encoding="utf-8"))


def python_of(page):
    """Each block starts at the line that it has on the page, so that a traceback points there."""
    return ["\n" * (token.map[0] + 1) + token.content for token in tokens_of(page) if token.info == "python"]


@pytest.mark.parametrize("page", [page for page in PAGES if python_of(page)], ids=lambda page: page.name)
def test_the_python_on_a_page_runs(page, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split, rows in SPLITS.items():
        for language, lines in zip(("en", "de"), zip(*toy_pairs()[rows], strict=True), strict=True):
            Path(f"{split}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    hub.serve(save_toy_translator("runs/en-de"), "your-name/en-de")
    namespace = {"__name__": "__main__"}
    for block in python_of(page):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_lead_to_files(page):
    inline = [child for token in tokens_of(page) for child in token.children or []]
    links = [urlsplit(token.attrs[name]) for token in inline for name in ("href", "src") if name in token.attrs]
    assert [link.path for link in links if not link.scheme and not (page.parent / unquote(link.path)).exists()] == []
