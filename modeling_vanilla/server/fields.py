"""Reads a request's fields, which may come as JSON, as a form or in the address."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from ..errors import UserError
from ..translation.inputs import checked
from .limits import Limits

LONGEST_WORD = 1_000  # characters: any field but the text
OTHER_FIELDS = 20


class Fields:
    def __init__(self, values: dict[str, Any], limits: Limits) -> None:
        self.values, self.limits = values, limits

    @property
    def is_list(self) -> bool:
        return isinstance(self.values.get("q"), list)

    def texts(self) -> list[str]:
        if not (given := self.values.get("q")):
            raise missing("q")
        texts = given if isinstance(given, list) else [given]
        if len(texts) > self.limits.texts:
            raise UserError(f"The request has {len(texts):,} texts, and the limit is {self.limits.texts:,}.")
        if (size := sum(map(len, checked(texts)))) > self.limits.characters:
            raise UserError(f"The request has {size:,} characters, and the limit is {self.limits.characters:,}.")
        return texts

    def word(self, name: str, default: str | None = None) -> str:
        """With no default, it is required."""
        value = self.values.get(name) or default
        if value is None:
            raise missing(name)
        if not isinstance(value, str) or len(value) > LONGEST_WORD:
            raise UserError(f"Invalid request: {name} must be one short string.")
        return value

    def words(self, name: str) -> list[str]:
        value = self.values.get(name) or []
        return [str(one) for one in (value if isinstance(value, list) else [value])]

    def alternatives(self) -> int:
        try:
            count = int(self.values.get("alternatives") or 0)
        except (TypeError, ValueError, OverflowError):
            raise UserError("Invalid request: alternatives must be a number.") from None
        if count > self.limits.alternatives:
            raise UserError(f"Invalid request: alternatives must be {self.limits.alternatives} or less.")
        return max(count, 0)


def missing(name: str) -> UserError:
    return UserError(f"Invalid request: missing {name} parameter.")


async def read_fields(request: Request, limits: Limits, has_file: bool = False) -> Fields:
    most_bytes, most_fields = limits.upload_bytes if has_file else limits.body_bytes, limits.texts + OTHER_FIELDS
    request = within(request, most_bytes, limits.silence_seconds)
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind.endswith("json"):
        return Fields(from_json(await request.body()), limits)
    if kind == "multipart/form-data":
        form = await request.form(max_files=has_file, max_fields=most_fields, max_part_size=limits.body_bytes)
        pairs = form.multi_items()
    else:
        pairs = [*from_form(await request.body(), most_fields)]
    return Fields(grouped(from_form(request.scope["query_string"], most_fields)) | grouped(pairs), limits)


def within(request: Request, most_bytes: int, silence_seconds: float) -> Request:
    """The same request, which fails as soon as its body is too large or stops coming."""
    declared, received = int(request.headers.get("content-length", 0)), 0

    async def receive() -> Message:
        nonlocal received
        if declared <= most_bytes:
            try:
                async with asyncio.timeout(silence_seconds):
                    message = await request.receive()
            except TimeoutError:
                raise HTTPException(408, "The rest of the request did not come.", {"Connection": "close"}) from None
            received += len(message.get("body", b""))
        if max(declared, received) > most_bytes:
            raise HTTPException(413, f"The request is larger than the limit of {most_bytes / 2**20:,.1f} MB.")
        return message

    return Request(request.scope, receive)


def from_json(body: bytes) -> dict[str, Any]:
    try:
        values = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise UserError(f"Invalid JSON: {error}.") from None
    if not isinstance(values, dict):
        raise UserError("Invalid JSON: the request must be an object.")
    return values


def from_form(data: bytes, most_fields: int) -> list[tuple[str, str]]:
    """Starlette's own parser would take the unescaped UTF-8 of `curl -d q=Grüße` for Latin-1."""
    if data.startswith(b"{"):
        raise UserError("Invalid request: JSON needs the header Content-Type: application/json.")
    try:
        return parse_qsl(data.decode(), keep_blank_values=True, errors="strict", max_num_fields=most_fields)
    except UnicodeError:
        raise UserError("Invalid request: the form is not in UTF-8.") from None
    except ValueError:
        raise UserError(
            f"The request has more than {most_fields - OTHER_FIELDS:,} texts, which is the limit."
        ) from None


def grouped(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A name that repeats gives a list. A browser writes each line end in a form as CRLF."""
    lists: dict[str, list[Any]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value.replace("\r\n", "\n") if isinstance(value, str) else value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}
