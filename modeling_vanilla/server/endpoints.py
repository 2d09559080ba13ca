"""What happens round every request for work: its fields are read, its key is checked, and its client is watched."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from .fields import Fields, read_fields
from .service import Service

Handler = Callable[[Service, Fields, Request], Coroutine[Any, Any, Response]]
Endpoint = Callable[[Request], Coroutine[Any, Any, Response]]


def service_of(request: Request) -> Service:
    return request.app.state.service


def as_endpoint(handler: Handler, has_file: bool = False) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        service = service_of(request)
        fields = await read_fields(request, service.limits, has_file)
        try:
            service.access.check_key(fields.word("api_key", ""))
            return await while_connected(request, handler(service, fields, request))
        finally:
            if isinstance(upload := fields.values.get("file"), UploadFile):
                upload.file.close()  # a large one is in a temporary file with no name, which this deletes

    return endpoint


async def while_connected(request: Request, work: Coroutine[Any, Any, Response]) -> Response:
    """Once the body has been read, the only message that can come is that the client has left."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    leaving.add_done_callback(lambda _: working.cancel())
    try:
        with suppress(asyncio.CancelledError):
            return await working
        raise ClientDisconnect
    finally:
        leaving.cancel()
