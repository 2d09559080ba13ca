"""A server on a free loopback port, in a thread of the test's own process."""

import socket
import threading
import time
from contextlib import contextmanager

import httpx

from modeling_vanilla.server.serving import Server
from tests.translation.scripted import scripted, well_read

EN_DE = {"source": "en", "target": "de"}
PATIENCE = 120  # seconds


@contextmanager
def running(*served, **options):
    """Yields the server, with a `client` for it."""
    server = Server(*served, port=0, **options)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        limits = httpx.Limits(max_connections=None)
        with httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False, limits=limits) as server.client:
            yield server
    finally:
        server.service.downloads.by_token.clear()  # or it would wait for them to be fetched
        server.should_exit = True
        thread.join(PATIENCE)


def dictionary(source):
    """A model that knows three words."""
    return source.replace("cat", "Katze").replace("cow", "Kuh").replace("sees", "sieht")


@contextmanager
def running_scripted(write=dictionary, **options):
    with scripted(write, well_read()) as translator, running(translator, **options) as server:
        server.seen = translator.seen
        server.seen.clear()
        yield server


def translate(server, q, **fields):
    return server.client.post("/translate", json={"q": q, **EN_DE, **fields})


def upload(server, name, content, **fields):
    return server.client.post("/translate_file", data=EN_DE | fields, files={"file": (name, content)})


def raw_request(server, body, length=None):
    """Returns the connection, for the test to read or to close."""
    connection = socket.create_connection(server.socket.getsockname(), PATIENCE)
    head = f"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}\r\n\r\n"
    connection.sendall((head + body).encode())
    return connection


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Holding:
    """A script that stops at the word "hold" until it is released."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, source):
        if "hold" in source:
            self.reached.set()
            assert self.released.wait(PATIENCE)
        if "poison" in source:
            raise RuntimeError(f"cannot translate {source}")
        return dictionary(source)
