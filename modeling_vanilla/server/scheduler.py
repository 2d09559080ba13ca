"""Shares the models among requests. On one thread, a batch of short requests alternates with a turn of a long one.

Nothing waits for a batch to fill. A batch is whatever arrived while the last was decoded.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from ..translation.marked import Text
from ..translation.results import Translation
from .directions import Direction

SHORT = 2_000  # characters: a request with more is long
BATCH = 16_000  # characters
# A short request waits for one turn at most. A turn must outlast a few lone sentences, or long work would crawl.
TURN_SECONDS, SENTENCES_A_TURN = 0.05, 3
QUIET_SECONDS, TIMES_LONGER_IF_QUIET = 30, 4


class Short(NamedTuple):
    direction: Direction
    n: int
    texts: Sequence[Text]
    answer: asyncio.Future  # cancelled if the client has left


class Turn(NamedTuple):
    work: Callable[[], Any]
    answer: asyncio.Future


class Scheduler:
    """It lives on the event loop, so it needs no locks."""

    def __init__(self) -> None:
        self.shorts: list[Short] = []
        self.turns: deque[Turn] = deque()
        self.model_thread = ThreadPoolExecutor(1, "model")
        self.runner: asyncio.Task | None = None
        self.last_short = -math.inf

    async def translate(self, direction: Direction, texts: Sequence[Text], n: int) -> list[list[Translation]]:
        self.last_short = time.monotonic()
        self.shorts.append(Short(direction, n, texts, answer := self.promise()))
        return await answer

    async def take_turn[Result](self, work: Callable[[], Result]) -> Result:
        self.turns.append(Turn(work, answer := self.promise()))
        return await answer

    def turn_seconds(self, direction: Direction) -> float:
        is_quiet = time.monotonic() - self.last_short > QUIET_SECONDS
        seconds = max(TURN_SECONDS, SENTENCES_A_TURN * direction.sentence_seconds)
        return seconds * TIMES_LONGER_IF_QUIET if is_quiet else seconds

    def promise(self) -> asyncio.Future:
        if self.runner is None or self.runner.done():
            self.runner = asyncio.create_task(self.run())
        return asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        on_model_thread = partial(asyncio.get_running_loop().run_in_executor, self.model_thread)
        while self.shorts or self.turns:
            if batch := self.next_batch():
                for short, outcome in zip(batch, await on_model_thread(translate_together, batch), strict=True):
                    settle(short.answer, outcome)
            if self.turns and not (turn := self.turns.popleft()).answer.cancelled():
                settle(turn.answer, await on_model_thread(outcome_of, turn.work))

    def next_batch(self) -> list[Short]:
        """The oldest request, and the others that need the same search."""
        waiting = [short for short in self.shorts if not short.answer.cancelled()]
        batch, self.shorts, size = list[Short](), [], 0
        for short in waiting:
            if size < BATCH and (short.direction, short.n) == (waiting[0].direction, waiting[0].n):
                batch.append(short)
                size += size_of(short.texts) * short.n
            else:
                self.shorts.append(short)
        return batch


def translate_together(batch: list[Short]) -> list[Any]:
    """Each request's translations, or its own error. A batch that fails is halved until the cause stands alone."""
    direction, texts = batch[0].direction, [text for short in batch for text in short.texts]
    found = outcome_of(lambda: direction.translator.n_best(texts, batch[0].n, **direction.options))
    if not isinstance(found, Exception):
        remaining = iter(found)
        return [list(islice(remaining, len(short.texts))) for short in batch]
    if len(batch) == 1:
        return [found]
    return translate_together(batch[: len(batch) // 2]) + translate_together(batch[len(batch) // 2 :])


def outcome_of[Result](work: Callable[[], Result]) -> Result | Exception:
    try:
        return work()
    except Exception as error:
        return error


def settle(answer: asyncio.Future, outcome: Any) -> None:
    if not answer.cancelled():
        (answer.set_exception if isinstance(outcome, Exception) else answer.set_result)(outcome)


def size_of(texts: Sequence[Text]) -> int:
    return sum(len(str(text)) + 1 for text in texts)
