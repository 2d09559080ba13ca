"""Reads the manual's pages and the cards that the package writes."""

from markdown_it import MarkdownIt


def tokens_of(page):
    return MarkdownIt().parse(page.read_text(encoding="utf-8"))


def python_of(page):
    """Each block starts at the line that it has on the page, so that a traceback points there."""
    return ["\n" * (token.map[0] + 1) + token.content for token in tokens_of(page) if token.info == "python"]
