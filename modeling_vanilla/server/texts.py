"""LibreTranslate's `/translate` and `/detect`."""

from collections.abc import Iterable
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ..documents.translating import Job, parse
from ..errors import UserError
from ..translation.marked import text_of
from ..translation.results import Translation
from ..translation.translator import Translator
from .detection import SAMPLE, detect
from .directions import Direction
from .fields import Fields
from .scheduler import SHORT, size_of
from .service import Service

Answer = dict[str, Any]  # the fields of the response, for one text


async def detect_language(service: Service, fields: Fields, request: Request) -> Response:
    return JSONResponse(detect("\n".join(fields.texts()), service.directions.all))


async def translate(service: Service, fields: Fields, request: Request) -> Response:
    texts, source, target = fields.texts(), fields.word("source"), fields.word("target")
    format, alternatives = fields.word("format", "text"), fields.alternatives()
    if format not in ("text", "html"):
        raise UserError(f"The format {format!r} is not supported. Choose text or html.")
    extras: Answer = {}
    with service.accepted(is_long=size_of(texts) > SHORT):
        if source == "auto":
            extras["detectedLanguage"] = await detect_source(service, target, texts, format)
            source = extras["detectedLanguage"]["language"]
        if not (direction := service.directions.find(source, target)):
            answers = [answer(text, []) for text in texts]
        elif format == "html":
            answers = await service.on_a_thread(direction, lambda translator: as_html(translator, direction, texts))
        else:
            found = await service.translate(direction, texts, 1 + alternatives)
            answers = [answer(best.text, [best], [one.text for one in others]) for best, *others in found]
    answers = [one | extras for one in answers]
    names = [name for name in answers[0] if alternatives or name != "alternatives"]
    return JSONResponse(
        {name: [one[name] for one in answers] if fields.is_list else answers[0][name] for name in names}
    )


def answer(text: str, translations: list[Translation], alternatives: Iterable[str] = ()) -> Answer:
    return {
        "translatedText": text,
        "alternatives": list(alternatives),
        "findings": [finding for one in translations for finding in one.as_dict()["findings"]],
        "confidence": round(min((one.confidence for one in translations), default=1.0), 4),
    }


def as_html(translator: Translator, direction: Direction, texts: list[str]) -> list[Answer]:
    job = Job(translator, "utf-8", (), direction.options, shows_progress=False)
    documents = [job.document(f"text {number}", text.encode(), "html") for number, text in enumerate(texts, 1)]
    contents, review = job.run(documents)
    return [
        answer(content.decode(), [segment.translation for segment in segments if segment.translation])
        for content, segments in zip(contents, review.files.values(), strict=True)
    ]


async def detect_source(service: Service, target: str, texts: list[str], format: str) -> dict[str, Any]:
    """One language for the whole request, as in LibreTranslate: its texts say more together than alone."""
    if not (candidates := service.directions.into(target)):
        raise service.directions.missing("auto", target)
    text = "\n".join(texts)
    if format == "html":
        text = await service.on_a_thread(
            candidates[0], lambda translator: prose_of(Job(translator, "utf-8", (), {}), "q", text.encode(), "html")
        )
    return detect(text, candidates)[0]


def prose_of(job: Job, name: str, data: bytes, format: str) -> str:
    """The start of what a document would have translated. Its tags, keys and scripts would pass for English."""
    parse(document := job.document(name, data, format))
    segments = document.segments[:SAMPLE]
    return "\n".join(text_of(part for part in segment.source if isinstance(part, str)) for segment in segments)
