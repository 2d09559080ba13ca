"""The front page, and the attention page of a sentence."""

import asyncio
import gzip
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ..documents.choosing import FORMAT_FOR
from ..errors import UserError
from ..explain.explanation import explain
from ..explain.page import LANGUAGES, SentenceBox
from .directions import describe
from .endpoints import service_of
from .fields import Fields
from .scheduler import SHORT
from .service import Service

ASSETS = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True)
MEDIA_TYPES = {"front.css": "text/css", "front.js": "text/javascript"}
OWN_FILES_ONLY = {"Content-Security-Policy": "default-src 'self'; img-src data:; form-action 'self'; base-uri 'none'"}
TYPING_PAUSE = 250  # milliseconds
NOT_OF_THE_SEARCH = ("split_sentences", "protect", "glossary", "memory")


def settings_of(service: Service) -> dict[str, Any]:
    """LibreTranslate's `/frontend/settings`."""
    first, has_key = service.directions.all[0], bool(service.access.api_key)
    return {
        "charLimit": service.limits.characters,
        "frontendTimeout": TYPING_PAUSE,
        "apiKeys": has_key,
        "keyRequired": has_key,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": list(FORMAT_FOR),
        "language": {"source": describe(first.source), "target": describe(first.target)},
    }


@cache
def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


@cache
def page_texts() -> dict[str, Any]:
    return {language: yaml.safe_load(asset(f"texts.{language}.yaml")) for language in LANGUAGES}


async def front_page(request: Request) -> Response:
    service = service_of(request)
    data = settings_of(service) | {
        "directions": [[one.source, one.target] for one in service.directions.all],
        "fileMegabytes": service.limits.file_megabytes,
        "downloadMinutes": round(service.limits.download_seconds / 60),
        "texts": page_texts(),
    }
    return HTMLResponse(ASSETS.get_template("front.html.jinja").render(data=data), headers=OWN_FILES_ONLY)


async def front_asset(request: Request) -> Response:
    if (name := request.path_params["name"]) not in MEDIA_TYPES:
        raise HTTPException(404)
    return Response(asset(name), media_type=MEDIA_TYPES[name])


async def attention_page(service: Service, fields: Fields, request: Request) -> Response:
    first, text = service.directions.all[0], "\n".join(fields.texts())
    source, target = fields.word("source", first.source), fields.word("target", first.target)
    if not (direction := service.directions.find(source, target)):
        raise service.directions.missing(source, target)
    if len(text) > SHORT:
        raise UserError(f"The text has {len(text):,} characters. Explain one sentence, of up to {SHORT:,}.")
    options = {name: value for name, value in direction.options.items() if name not in NOT_OF_THE_SEARCH}
    hidden, key = {"source": direction.source, "target": direction.target}, service.access.api_key
    # A key must stay out of the address, which people pass on.
    box = SentenceBox("explain", hidden | {"api_key": key}, "post") if key else SentenceBox("explain", hidden)
    with service.accepted(is_long=True):
        explanation = await service.scheduler.take_turn(lambda: explain(direction.translator, text, **options))
        page = await asyncio.to_thread(explanation.html, box)
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return HTMLResponse(page)
        return HTMLResponse(
            await asyncio.to_thread(gzip.compress, page.encode(), 1), headers={"Content-Encoding": "gzip"}
        )


def error_page(status: int, message: str) -> Response:
    page = ASSETS.get_template("error.html.jinja").render(message=message, texts=page_texts())
    return HTMLResponse(page, status, OWN_FILES_ONLY)
