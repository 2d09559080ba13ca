"""Puts the data, the texts, the styles and the scripts of `assets/` into one HTML file."""

from typing import Any

import yaml
from jinja2 import Environment, PackageLoader

LANGUAGES = ("en", "ko")


def render_page(data: dict[str, Any]) -> str:
    assets = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True)
    texts = {code: yaml.safe_load(assets.get_template(f"texts.{code}.yaml").render()) for code in LANGUAGES}
    return assets.get_template("page.html.jinja").render(data=data, texts=texts)
