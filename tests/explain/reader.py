"""Uses the page as a person does, with the mouse and the keyboard, and reads what is on it."""

from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import pytest

KINDS = ["encoder", "decoder", "cross"]


def words(page, selector):
    return page.eval_on_selector_all(selector, "nodes => nodes.map(node => node.textContent)")


def number(text):
    return Decimal(text.replace("−", "-").replace("∞", "inf").strip("()"))


def numbers(page, selector):
    return [number(text) for text in words(page, selector)]


def assert_shows(page, selector, expected, digits=2):
    shown = [float(each) for each in numbers(page, selector)]
    assert shown == pytest.approx(expected.flatten().tolist(), abs=0.7 * 10**-digits), selector


def address(page):
    return dict(parse_qsl(urlsplit(page.url).fragment))


def click(page, selector):
    """Presses the mouse where the control is now. Playwright's own click would follow a control that had moved."""
    box = page.eval_on_selector(selector, "node => node.getBoundingClientRect().toJSON()")
    page.mouse.click(box["x"] + min(box["width"] / 2, 20), box["y"] + box["height"] / 2)


def scroll_to(page, selector, top=400):
    page.eval_on_selector(selector, "(node, top) => scrollBy(0, node.getBoundingClientRect().top - top)", top)


def pick(page, menu, index):
    """Opens a menu with the mouse, and goes to an option with the keys."""
    page.click(menu)
    for key in ("Home", *["ArrowDown"] * index, "Enter"):
        page.keyboard.press(key)


def choose(page, kind, layer, head, word):
    page.click(f"#thumbnail-{kind}-{layer}-{head}")
    page.click(f"#{'source' if kind == 'encoder' else 'target'}-word-{word}")
