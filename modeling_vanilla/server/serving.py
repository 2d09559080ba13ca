"""Listens, answers, and stops without dropping what it accepted."""

import asyncio
import os
import signal
import socket
import sys
from types import FrameType

import uvicorn

from ..console import notice
from ..errors import UserError
from ..translation.translator import Translator
from .access import Access
from .app import create_app
from .directions import Direction
from .limits import Limits
from .service import Service

# Decoding gives up Python's lock many times a sentence, and would wait 5 ms each time while a file is being parsed.
SWITCH_SECONDS = 0.0002
KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's usual 60, so that it never uses a connection that is closing
LAST_BYTES_SECONDS = 30  # for a client that does not read its answer when the server stops


class Server(uvicorn.Server):
    """`run()` serves until a signal comes, or another thread sets `should_exit`. Port 0 takes a free one: see `url`."""

    def __init__(
        self,
        *served: Direction | Translator,
        host: str = "127.0.0.1",
        port: int = 5000,
        access: Access | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.service = Service(served, access or Access(), limits or Limits())
        self.socket = listen(host, port, self.service.access)
        address, port = self.socket.getsockname()[:2]
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        self.service.warm_up()  # whoever connects meanwhile waits
        super().__init__(
            uvicorn.Config(
                create_app(self.service),
                ws="none",
                lifespan="off",
                access_log=False,  # an address may hold a sentence
                log_level="warning",
                server_header=False,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=LAST_BYTES_SECONDS,
            )
        )

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            super().run([self.socket])
        finally:
            sys.setswitchinterval(usual)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        notice(f"Translating {self.service.directions} at {self.url}\nCtrl-C stops it.")

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's own would end the process with the signal afterwards, which looks like a failure."""
        if self.should_exit and sig == signal.SIGINT:  # the second Ctrl-C. No thread can be stopped in mid-search.
            os._exit(128 + sig)
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The port stays open meanwhile, since a translated file has yet to be fetched."""
        self.service.is_stopping = True
        if not self.service.is_idle:
            notice("Finishing the requests that were accepted. Ctrl-C stops at once.")
        while not self.service.is_idle:
            await asyncio.sleep(0.05)
        await super().shutdown(sockets)


def serve(
    *served: Direction | Translator,
    host: str = "127.0.0.1",
    port: int = 5000,
    access: Access | None = None,
    limits: Limits | None = None,
) -> None:
    """Serves these translators, or else the bundled model, until SIGTERM or Ctrl-C."""
    Server(*served or [Translator.from_pretrained()], host=host, port=port, access=access, limits=limits).run()


def listen(host: str, port: int, access: Access) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)  # as clients of "localhost" expect
        access.check_address(str(address[0]))
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot listen on {host!r}, port {port}: {error}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer's body may wait 40 ms for its head
    return listener
