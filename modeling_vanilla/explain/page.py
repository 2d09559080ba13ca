"""Puts the data, the texts, the styles and the scripts of `assets/` into one HTML file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import yaml
from jinja2 import Environment, PackageLoader

LANGUAGES = ("en", "ko")
ASSETS = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True)


@dataclass(frozen=True)
class SentenceBox:
    """A form for a served page. It sends another sentence, as `q`, and the hidden `fields` to the same server."""

    action: str
    fields: Mapping[str, str] = field(default_factory=dict)
    method: Literal["get", "post"] = "get"


def render_page(data: dict[str, Any], box: SentenceBox | None = None) -> str:
    texts = {language: texts_in(language) for language in LANGUAGES}
    return ASSETS.get_template("page.html.jinja").render(data=data, texts=texts, box=box)


@cache
def texts_in(language: str) -> dict[str, str]:
    return yaml.safe_load(ASSETS.get_template(f"texts.{language}.yaml").render())
