"""How much the server takes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.exceptions import HTTPException

BYTES_A_CHARACTER = 12  # at most: "%F0%9F%98%80" in a form, and "\ud83d\ude00" in JSON
OTHER_FIELDS_BYTES = 1 << 16


@dataclass(frozen=True)
class Limits:
    characters: int = 200_000  # in all the texts of one request
    texts: int = 5_000
    alternatives: int = 10
    file_megabytes: int = 20
    queue: int = 512  # short requests that have been accepted and not yet answered
    long_queue: int = 32  # the same for long ones, files and attention pages
    download_seconds: float = 600
    download_megabytes: int = 256  # of all the translated files that are waiting
    silence_seconds: float = 30  # in the middle of a request's body

    @property
    def body_bytes(self) -> int:
        return BYTES_A_CHARACTER * self.characters + 4 * self.texts + OTHER_FIELDS_BYTES

    @property
    def upload_bytes(self) -> int:
        return (self.file_megabytes << 20) + OTHER_FIELDS_BYTES


class Places:
    """Counts the requests that are being worked on, and refuses the one too many at once."""

    def __init__(self, count: int) -> None:
        self.count, self.taken = count, 0

    @contextmanager
    def one(self) -> Iterator[None]:
        if self.taken >= self.count:
            raise too_busy(f"{self.count:,} requests like this one are waiting already.")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


def too_busy(reason: str) -> HTTPException:
    return HTTPException(429, f"The server is busy: {reason} Try again soon.", {"Retry-After": "1"})
