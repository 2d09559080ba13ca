"""Groups lines into batches of bounded size, without keeping a line waiting for others that have not arrived."""

import threading
from collections.abc import Callable, Generator, Iterable
from typing import Any


def full_batches(
    lines: Iterable[Any], characters: int, length: Callable[[Any], int] = len
) -> Generator[list, None, None]:
    """For lines that are all there already, as in a file."""
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += length(line) + 1
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Arrivals:
    """For a pipe or a terminal. A thread reads ahead, and each batch is whatever has arrived since the last."""

    def __init__(self, lines: Iterable[str], characters: int) -> None:
        self.lines, self.characters = lines, characters
        self.waiting: list[str] = []
        self.size, self.ended = 0, False
        self.error: Exception | None = None
        self.changed = threading.Condition()

    def batches(self) -> Generator[list[str], None, None]:
        threading.Thread(target=self.read, daemon=True).start()
        try:
            while batch := self.take():
                yield batch
        finally:
            self.end()
        if self.error is not None:
            raise self.error

    def take(self) -> list[str]:
        with self.changed:
            self.changed.wait_for(lambda: self.waiting or self.ended)
            batch, self.waiting, self.size = self.waiting, [], 0
            self.changed.notify()
        return batch

    def read(self) -> None:
        try:
            for line in self.lines:
                with self.changed:
                    self.waiting.append(line)
                    self.size += len(line) + 1
                    self.changed.notify()
                    self.changed.wait_for(lambda: self.size < self.characters or self.ended)
                    if self.ended:
                        return
        except Exception as error:  # raised again in the caller's thread, after the lines before it
            self.error = error
        finally:
            self.end()

    def end(self) -> None:
        with self.changed:
            self.ended = True
            self.changed.notify()
