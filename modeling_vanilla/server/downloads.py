"""Translated files, held in memory for a few minutes under addresses that cannot be guessed."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field

from .limits import Limits, too_busy

BOOKKEEPING_BYTES = 4096  # counted for each file, so that empty ones have a limit too
GRACE_SECONDS = 10  # how long a stopping server waits for a new file to be fetched


@dataclass
class Download:
    name: str
    content: bytes
    made: float = field(default_factory=time.monotonic)
    was_fetched: bool = False

    @property
    def size(self) -> int:
        return len(self.content) + BOOKKEEPING_BYTES


class Downloads:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.size = limits, 0
        self.by_token: dict[str, Download] = {}

    def require_room(self) -> None:
        """Asked before the work is done. No file is dropped early to make room for another."""
        if self.size >= self.limits.download_megabytes << 20:
            raise too_busy(f"it holds {self.limits.download_megabytes:,} MB of translated files already.")

    def add(self, download: Download) -> str:
        token = secrets.token_urlsafe(24)
        self.by_token[token] = download
        self.size += download.size
        asyncio.get_running_loop().call_later(self.limits.download_seconds, self.delete, token)
        return token

    def delete(self, token: str) -> None:
        self.size -= self.by_token.pop(token).size

    def fetch(self, token: str) -> Download | None:
        """It may be fetched again, as after a broken connection."""
        if download := self.by_token.get(token):
            download.was_fetched = True
        return download

    @property
    def expects_a_client(self) -> bool:
        recently = time.monotonic() - GRACE_SECONDS
        return any(not one.was_fetched and one.made > recently for one in self.by_token.values())
