"""Helpers for asyncio that let cancelled work finish cleaning up, on this thread or on another."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

R = TypeVar("R")
_handles_signals = ContextVar("is_ended_by_signals", default=False)


class BackgroundTask(Generic[R]):
    """Runs `work` on an event loop in a new thread.

    The future `ended` is set only when the work has cleaned up, even after `cancel`.
    """

    def __init__(self, work: Coroutine[Any, Any, R]) -> None:
        self.ended: Future[R] = Future()
        self.ended.set_running_or_notify_cancel()
        self.loop = asyncio.new_event_loop()
        self._task = self.loop.create_task(work)
        threading.Thread(target=self._run, name="parity", daemon=True).start()

    def cancel(self) -> None:
        call_soon(self.loop, lambda: _cancel_once(self._task))

    def result(self) -> R:
        """Wait for the result. If the wait is interrupted, cancel the work and let it clean up first."""
        try:
            self.ended.exception()
        except BaseException:
            self.cancel()
            self.ended.exception()
            raise
        return self.ended.result()

    async def result_async(self) -> R:
        """Await the result. If the wait is cancelled, cancel the work and let it clean up first."""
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


def _cancel_once(task: asyncio.Task[Any]) -> None:
    """Cancel `task` unless it is being cancelled, since a second cancel would cut its cleanup short."""
    if not task.cancelling():
        task.cancel()


def call_soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """Schedule `callback` on `loop` from any thread. Do nothing if the loop has closed."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback)


async def gather_or_cancel(*work: Coroutine[Any, Any, R]) -> list[R]:
    """Run coroutines at once, and return their results.

    Unlike with `asyncio.gather`, an error is raised only after the others are cancelled and have cleaned up.
    """
    async with task_group() as group:
        tasks = [group.create_task(each) for each in work]
    return [task.result() for task in tasks]


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """Act like `asyncio.TaskGroup`, but raise the first error itself."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def on_stop_signal(callback: Callable[[], object]) -> None:
    for number in _stop_signals():
        asyncio.get_running_loop().add_signal_handler(number, callback)


def _stop_signals() -> list[signal.Signals]:
    signals = [signal.SIGINT, signal.SIGTERM]
    # Under nohup a hang-up is meant to change nothing.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.append(signal.SIGHUP)
    return signals


@contextmanager
def interruptible() -> Iterator[None]:
    """Let a stop signal cancel a long blocking call. The loop would otherwise see it only afterwards."""

    def cancel(*_: object) -> None:
        raise asyncio.CancelledError

    with ExitStack() as stack:
        if _handles_signals.get() and threading.current_thread() is threading.main_thread():
            for number in _stop_signals():
                previous_handler = signal.signal(number, cancel)
                stack.callback(signal.signal, number, previous_handler)
        yield


def run_to_end(work: Coroutine[Any, Any, R]) -> R:
    """Run `work` on a new event loop. SIGTERM and SIGHUP cancel it and let it clean up, as Ctrl-C does."""

    async def guarded() -> R:
        _handles_signals.set(True)
        task = asyncio.ensure_future(work)
        if threading.current_thread() is threading.main_thread():
            on_stop_signal(lambda: _cancel_once(task))
        return await task

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


async def in_thread(function: Callable[..., R], *arguments: object) -> R:
    """Call `function` on a thread. A cancel waits for the call, so that its effects can still be undone."""
    return await uninterrupted(asyncio.to_thread(function, *arguments))


async def uninterrupted(work: Coroutine[Any, Any, R]) -> R:
    """Await `work`, and put off any cancel until the work is done."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


async def wait_for_first(*work: Awaitable[object]) -> None:
    """Wait until one of the awaitables has ended, and cancel the others."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def wait_until_ready(descriptor: int, *, to_write: bool = False) -> None:
    """Wait until the file descriptor can be read, or with `to_write` until it can be written."""
    loop = asyncio.get_running_loop()
    is_ready = asyncio.Event()
    watch = loop.add_writer if to_write else loop.add_reader
    stop_watching = loop.remove_writer if to_write else loop.remove_reader
    watch(descriptor, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        stop_watching(descriptor)
