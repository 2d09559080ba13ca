"""Notices and progress go to stderr, so that stdout holds only results."""

from rich.console import Console

# Users' text is printed here, so nothing in it may be read as markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def notice(message: str) -> None:
    console.print(message)
