"""Progress on stderr: a bar on a terminal, and lines in a log."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol

import click

from parity.base.printable_text import visible

# A log gets a line at least this often, since some CI services end a job that is silent.
_QUIET_SECONDS = 30
# In a large suite, only about this many scenarios get a line.
_MOST_LINES = 200


class Advance(Protocol):
    def __call__(self, outcome: str, name: str = "", news: Sequence[str] = (), /) -> None: ...


@contextmanager
def progress(total: int | None, status: Callable[[], str] | None = None) -> Iterator[Advance]:
    """Yield a function to call with each scenario's outcome. `status` gives words on how far the work is."""
    display = _progress_bar if sys.stderr.isatty() else _log_lines
    with display(total, status) as advance:
        yield advance


@contextmanager
def _log_lines(total: int | None, status: Callable[[], str] | None) -> Iterator[Advance]:
    start = time.monotonic()
    last_line_at = start
    done = 0
    scenarios_for_a_line = max((total or 0) // _MOST_LINES, 1)
    is_over = threading.Event()

    def say(words: str) -> None:
        nonlocal last_line_at
        last_line_at = time.monotonic()
        minutes, seconds = divmod(int(last_line_at - start), 60)
        count = f" {done}/{total}" if total else ""
        # A full disk or a closed pipe here must not cost the run.
        with suppress(OSError):
            click.echo(f"[{minutes}:{seconds:02}{count}] {visible(words)}", err=True)

    def advance(outcome: str, name: str = "", news: Sequence[str] = (), /) -> None:
        nonlocal done
        done += 1
        if name and (done % scenarios_for_a_line == 0 or done == total):
            say(f"{name}: {outcome}")
        for line in news:
            say(line)

    def keep_alive() -> None:
        while not is_over.wait(1):
            if time.monotonic() - last_line_at >= _QUIET_SECONDS:
                say(status() if status else "still running")

    threading.Thread(target=keep_alive, daemon=True).start()
    try:
        yield advance
    finally:
        is_over.set()


@contextmanager
def _progress_bar(total: int | None, status: Callable[[], str] | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, Task, TimeElapsedColumn
    from rich.text import Text

    outcomes: Counter[str] = Counter()

    class Description(ProgressColumn):
        def render(self, task: Task) -> Text:
            return Text(status() if status else task.description)

    count = [BarColumn(), MofNCompleteColumn()] if total else []
    columns = (*count, TimeElapsedColumn(), Description())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)

        def advance(outcome: str, name: str = "", news: Sequence[str] = (), /) -> None:
            outcomes[outcome] += 1
            for line in news:
                bar.console.out(visible(line), highlight=False)
            counts = ", ".join(f"{count} {word}" for word, count in outcomes.items())
            bar.update(task, advance=1, description=counts)

        yield advance
