"""The progress bar of the stages that go through a whole corpus."""

import time
from collections.abc import Iterable, Iterator, Sized

from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from ..console import console, notice

SECONDS_BETWEEN_NOTICES = 15  # in a log, which cannot show a bar


def with_progress[Batch: Sized](
    batches: Iterable[Batch], description: str, total: int | None = None, unit: str = "pairs"
) -> Iterator[Batch]:
    clock = TimeRemainingColumn() if total else TimeElapsedColumn()
    columns = (description, BarColumn(), "{task.completed:,} " + unit, clock)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(description, total=total)
        done, noticed = 0, time.monotonic()
        for batch in batches:
            yield batch
            done += len(batch)
            progress.update(task, completed=done)
            if not console.is_terminal and time.monotonic() - noticed > SECONDS_BETWEEN_NOTICES:
                notice(f"{description}: {done:,} of {total:,} {unit}" if total else f"{description}: {done:,} {unit}")
                noticed = time.monotonic()
