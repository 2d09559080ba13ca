"""The progress bar of the stages that go through a whole corpus."""

from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from ..console import console

Batch = TypeVar("Batch", bound=Sized)


def with_progress(batches: Iterable[Batch], description: str, total: int | None = None) -> Iterator[Batch]:
    clock = TimeRemainingColumn() if total else TimeElapsedColumn()
    columns = (description, BarColumn(), "{task.completed:,} pairs", clock)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(description, total=total)
        for batch in batches:
            yield batch
            progress.advance(task, len(batch))
