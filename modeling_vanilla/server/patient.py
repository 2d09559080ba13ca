"""A translator for long work. It prepares and checks on its own thread, and borrows the model a moment at a time."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from ..translation.protection.alignment import Alignment, Cut
from ..translation.translator import Translator
from ..translation.writing import Output, Writer
from .directions import Direction
from .scheduler import SHORT, Scheduler, size_of

FIRST_TURN = 200  # characters


class ClientLeft(Exception):
    """Ends the thread that was working for it."""


class PatientTranslator(Translator):
    """Made on the event loop for one request. Its translations are those of the direction's own translator."""

    def __init__(self, direction: Direction, scheduler: Scheduler) -> None:
        vars(self).update(vars(direction.translator))
        chosen = self.languages(direction.options.get("source_lang"), direction.options.get("target_lang"))
        self.source_lang, self.target_lang = chosen.source_lang, chosen.target_lang
        self.direction, self.scheduler, self.loop = direction, scheduler, asyncio.get_running_loop()
        self.turn_size, self.is_wanted = float(FIRST_TURN), True

    def evaluating(self) -> Any:
        return nullcontext()  # each turn does it, on the model's thread

    def writer_class(self, *arguments: Any) -> Writer:
        return PatientWriter(self, *arguments)

    def n_best(self, texts: Any, n: int, **options: Any) -> Any:
        if size_of(texts) <= SHORT:  # such as the text of a small page, which joins the other short requests
            return self.wait_for(partial(self.scheduler.translate, self.direction, texts, n))
        return super().n_best(texts, n, **options)

    def in_turns[Item, Result](
        self, work: Callable[[list[Item]], list[Result]], items: list[Item], sizes: Sequence[int]
    ) -> list[Result]:
        results: list[Result] = []
        while (start := len(results)) < len(items):
            end, size = start, 0
            while end < len(items) and size < self.turn_size:
                end, size = end + 1, size + sizes[end] + 1
            results += self.wait_for(
                partial(self.scheduler.take_turn, partial(self.timed, work, items[start:end], size))
            )
        return results

    def timed[Item, Result](
        self, work: Callable[[list[Item]], list[Result]], items: list[Item], size: int
    ) -> list[Result]:
        """The next turn's size follows from this one's speed, so it suits any model and processor."""
        began = time.perf_counter()
        with self.direction.translator.evaluating():
            results = work(items)
        fitting = size * self.scheduler.turn_seconds(self.direction) / (time.perf_counter() - began)
        self.turn_size = max(FIRST_TURN, min(fitting, 2 * self.turn_size))
        return results

    def wait_for[Result](self, request: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        if not self.is_wanted:
            raise ClientLeft
        return asyncio.run_coroutine_threadsafe(request(), self.loop).result()


class PatientWriter(Writer):
    def __init__(self, translator: PatientTranslator, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.in_turns = translator.in_turns

    def write(self, texts: list[str], again: bool) -> list[list[Output]]:
        return self.in_turns(partial(super().write, again=again), texts, [len(text) for text in texts])

    def align(self, pairs: list[tuple[Cut, Cut]]) -> list[Alignment]:
        return self.in_turns(super().align, pairs, [len(source) for (source, _), _ in pairs])
