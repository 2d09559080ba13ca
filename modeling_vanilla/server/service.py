"""What all requests share, and the ways in which one gets its work done."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from starlette.exceptions import HTTPException

from ..translation.results import Translation
from ..translation.translator import Translator
from .access import Access
from .detection import identifier
from .directions import Direction, Directions
from .downloads import Downloads
from .limits import Limits, Places
from .patient import PatientTranslator
from .scheduler import SHORT, Scheduler, outcome_of, size_of

FILES_AT_ONCE = 4  # a parsed file takes many times its size


class Service:
    def __init__(self, served: Iterable[Direction | Translator], access: Access, limits: Limits) -> None:
        self.directions, self.access, self.limits = Directions(served), access, limits
        self.scheduler, self.downloads = Scheduler(), Downloads(limits)
        self.short_places, self.long_places = Places(limits.queue), Places(limits.long_queue)
        self.open_files = asyncio.Semaphore(FILES_AT_ONCE)
        self.threads = ThreadPoolExecutor(limits.queue + limits.long_queue, "request")  # started as they are needed
        self.is_stopping = False

    def warm_up(self) -> None:
        identifier()
        warmed: dict[Translator, Direction] = {}  # one direction of each model is enough
        for direction in self.directions.all:
            if (first := warmed.setdefault(direction.translator, direction)) is direction:
                self.scheduler.model_thread.submit(direction.warm_up).result()
            direction.sentence_seconds = first.sentence_seconds

    @property
    def is_idle(self) -> bool:
        return not (self.short_places.taken or self.long_places.taken or self.downloads.expects_a_client)

    def refuse_if_stopping(self) -> None:
        if self.is_stopping:
            raise HTTPException(503, "The server is stopping.", {"Retry-After": "1"})

    @contextmanager
    def accepted(self, is_long: bool) -> Iterator[None]:
        self.refuse_if_stopping()
        with (self.long_places if is_long else self.short_places).one():
            yield

    async def translate(self, direction: Direction, texts: list[str], n: int) -> list[list[Translation]]:
        if size_of(texts) <= SHORT:
            return await self.scheduler.translate(direction, texts, n)
        return await self.on_a_thread(direction, lambda translator: translator.n_best(texts, n, **direction.options))

    async def on_a_thread[Result](self, direction: Direction, work: Callable[[Translator], Result]) -> Result:
        """If the client leaves, the work ends at its next use of the model, and keeps its place until then."""
        translator = PatientTranslator(direction, self.scheduler)
        # The error travels as a value, since asyncio would log one that nobody waits for, with its message.
        running = asyncio.get_running_loop().run_in_executor(self.threads, outcome_of, partial(work, translator))
        try:
            outcome = await asyncio.shield(running)
        except asyncio.CancelledError:
            translator.is_wanted = False
            await running
            raise
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
