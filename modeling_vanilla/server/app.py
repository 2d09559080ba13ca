"""The web application: its routes, and the gate that every request and every error passes."""

import traceback

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..console import notice
from ..errors import UserError
from . import files, pages, texts
from .endpoints import as_endpoint, service_of
from .service import Service

ON_EVERY_RESPONSE = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


def create_app(service: Service) -> FastAPI:
    # FastAPI's own pages load scripts from the network, and its traces would hold addresses with sentences in them.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "logs": False})
    app.state.service = service
    app.add_route("/translate", as_endpoint(texts.translate), ["POST"])
    app.add_route("/detect", as_endpoint(texts.detect_language), ["POST"])
    app.add_route("/translate_file", as_endpoint(files.translate_file, has_file=True), ["POST"])
    app.add_route("/download_file/{token}/{name}", files.download_file, ["GET"])
    app.add_route("/languages", languages, ["GET"])
    app.add_route("/frontend/settings", frontend_settings, ["GET"])
    app.add_route("/suggest", suggest, ["POST"])
    app.add_route("/health", health, ["GET"])
    app.add_route("/explain", as_endpoint(pages.attention_page), ["GET", "POST"])
    app.add_route("/assets/{name}", pages.front_asset, ["GET"])
    app.add_route("/", pages.front_page, ["GET"])
    app.add_exception_handler(HTTPException, error_response)
    app.add_middleware(Gate)
    if origins := service.access.origins:
        allowed = {"allow_methods": ["GET", "POST"], "allow_headers": ["Content-Type"]}
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_private_network=True, **allowed)  # type: ignore[arg-type]
    return app


async def languages(request: Request) -> Response:
    return JSONResponse(service_of(request).directions.languages())


async def frontend_settings(request: Request) -> Response:
    return JSONResponse(pages.settings_of(service_of(request)))


async def suggest(request: Request) -> Response:
    raise HTTPException(403, "This server takes no suggestions, since it keeps nobody's text.")


async def health(request: Request) -> Response:
    service_of(request).refuse_if_stopping()
    return JSONResponse({"status": "ok"})


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *ON_EVERY_RESPONSE]
            await send(message)

        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope)
        try:
            if scope["path"] != "/health":  # a load balancer asks by any name
                service_of(request).access.check_host(request)
                service_of(request).access.check_site(request)
            await self.app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            await (await error_response(request, error))(scope, receive, send_with_headers)


async def error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, UserError):
        status, message, headers = 400, str(error), None
    else:  # its message may quote the text, so only its kind and its place are logged
        notice(f"A request failed with {type(error).__name__}:\n{''.join(traceback.format_tb(error.__traceback__))}")
        status, message, headers = 500, f"The server failed with {type(error).__name__}.", None
    message = message.encode(errors="backslashreplace").decode()
    if request.scope["path"] == "/explain":
        return pages.error_page(status, message)
    return JSONResponse({"error": message}, status, headers)
