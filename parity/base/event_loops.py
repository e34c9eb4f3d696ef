"""Event loops that clear up when they are stopped, on this thread or on one of their own."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

R = TypeVar("R")
_is_ended_by_signals = ContextVar("is_ended_by_signals", default=False)


class Background(Generic[R]):
    """Starts `work` on a new thread. `ended` is set only when it has cleared up, even after `cancel`."""

    def __init__(self, work: Coroutine[Any, Any, R]) -> None:
        self.ended: Future[R] = Future()
        self.ended.set_running_or_notify_cancel()
        self.loop = asyncio.new_event_loop()
        self._task = self.loop.create_task(work)
        threading.Thread(target=self._run, name="parity", daemon=True).start()

    def cancel(self) -> None:
        # Only once: a second time would cut the clearing up short.
        call_soon(self.loop, lambda: self._task.cancelling() or self._task.cancel())

    def result(self) -> R:
        try:
            self.ended.exception()
        except BaseException:
            self.cancel()
            self.ended.exception()
            raise
        return self.ended.result()

    async def result_async(self) -> R:
        ended = asyncio.wrap_future(self.ended)
        try:
            await asyncio.wait([ended])
        except asyncio.CancelledError:
            self.cancel()
            await asyncio.gather(ended, return_exceptions=True)
            raise
        return ended.result()

    def _run(self) -> None:
        async def outcome() -> R:
            return await self._task

        try:
            with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
                result = runner.run(outcome())
        except BaseException as error:
            self.ended.set_exception(error)
        else:
            self.ended.set_result(result)


def call_soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """From any thread. A loop that has closed has nothing left to be told."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback)


async def together(*work: Coroutine[Any, Any, R]) -> list[R]:
    """Like `gather`, but after an error the rest are stopped, and have cleared up, before it is raised."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


def on_ending_signal(callback: Callable[[], object]) -> None:
    for number in _ending_signals():
        asyncio.get_running_loop().add_signal_handler(number, callback)


def _ending_signals() -> list[signal.Signals]:
    # Under nohup a hang-up is meant to change nothing.
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


@contextmanager
def interruptible() -> Iterator[None]:
    """For a long call that blocks the loop, which would otherwise learn of a signal only after it."""

    def cancel(*_: object) -> None:
        raise asyncio.CancelledError

    with ExitStack() as stack:
        if _is_ended_by_signals.get() and threading.current_thread() is threading.main_thread():
            for number in _ending_signals():
                stack.callback(signal.signal, number, signal.signal(number, cancel))
        yield


def run_to_end(work: Coroutine[Any, Any, R]) -> R:
    """SIGTERM and SIGHUP end the agents and clear up, just as Ctrl-C does."""

    async def guarded() -> R:
        _is_ended_by_signals.set(True)
        task = asyncio.ensure_future(work)
        if threading.current_thread() is threading.main_thread():
            # Only the first signal cancels: a second would cut the clearing up short.
            on_ending_signal(lambda: task.cancelling() or task.cancel())
        return await task

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


async def in_thread(function: Callable[..., R], *arguments: object) -> R:
    """Like `asyncio.to_thread`, but a cancel waits for it, so that what it makes can still be undone."""
    return await uninterrupted(asyncio.to_thread(function, *arguments))


async def uninterrupted(doing: Coroutine[Any, Any, R]) -> R:
    """A cancel takes effect only once it is done."""
    work = asyncio.ensure_future(doing)
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        await asyncio.gather(work, return_exceptions=True)
        raise


async def first_of(*work: Awaitable[object]) -> None:
    """Returns when one has ended, and stops the others."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def ready(descriptor: int, *, to_write: bool = False) -> None:
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    (loop.add_writer if to_write else loop.add_reader)(descriptor, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        (loop.remove_writer if to_write else loop.remove_reader)(descriptor)
