"""An agent that is a Python callable in this process."""

import asyncio
import inspect
import logging
import socket
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from parity.base.errors import ParityError
from parity.base.event_loops import BackgroundTask, call_soon
from parity.compare.facets.shared.facet import Launch
from parity.config.agent import AgentTraits
from parity.run.drivers.base import Driver
from parity.run.stage import Stage
from parity.run.watchdog import Signal
from parity.scenario.model import Scenario

AgentFunction: TypeAlias = Callable[[str, str, Path], str | Awaitable[str | None] | None]
# How long a coroutine may take to clear up once its time is over.
_CLEANUP_SECONDS = 1


class FunctionAgent(AgentTraits):
    function: Callable[..., Any]
    # The caller's event loop, on which a coroutine runs. None: a new one for each run.
    loop: Any = None


@dataclass(frozen=True)
class Function(Driver):
    name: str
    agent: FunctionAgent

    def check(self) -> None:
        try:
            inspect.signature(self.agent.function).bind("", "", Path(), **self._keywords({}))
        except (TypeError, ValueError):
            raise ParityError(
                f"{self.name}: an agent function takes three arguments: prompt, base_url and workspace."
                " Give it those parameters."
            ) from None

    def _keywords(self, values: dict[str, str]) -> dict[str, object]:
        """Return the keyword arguments for the function: `services`, if it asks for that."""
        parameter = inspect.signature(self.agent.function).parameters.get("services")
        if parameter is None:
            return {}
        if not values and parameter.default is not parameter.empty:
            # A released function may have a parameter of that name, with a default of its own.
            return {}
        addresses = {name.removeprefix("services."): value for name, value in values.items()}
        return {"services": addresses}

    def why_not(self, scenario: Scenario) -> str | None:
        if any(turn.stdin for turn in scenario.all_turns):
            return "is a function, which has no stdin"
        if scenario.expect.exit_code is not None:
            return "is a function, which has no exit code to expect"
        signals = {step.interrupt.signal for step in scenario.steps if step.interrupt}
        if "kill" in signals:
            return "is a function, which cannot be killed"
        function = self.agent.function
        is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
            type(function).__call__
        )
        if signals and not is_async and not hasattr(function, "abort"):
            return "is a function that cannot be interrupted: it is not async and has no abort()"
        return None

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        assert listener is not None
        stage.effects.allow_for_own_umask()
        # Not the model's loop, or an agent that blocks would wait for itself.
        own_loop = None if self.agent.loop else BackgroundTask(asyncio.Event().wait())
        try:
            async with stage.slot:
                for turn in stage.scenario.all_turns:
                    stage.begin_turn(turn)
                    async with stage.serving(listener):
                        call = _Invocation(
                            self.agent.function, own_loop.loop if own_loop else self.agent.loop
                        )
                        stage.end_turn(await self._play_turn(stage, call, turn.prompt))
        finally:
            if own_loop:
                own_loop.cancel()

    async def _play_turn(self, stage: Stage, call: "_Invocation", prompt: str) -> Launch:
        stopped = asyncio.get_running_loop().create_future()

        def send(signal: Signal) -> None:
            call.abort()
            if signal == "kill" and not stopped.done():
                stopped.set_result(None)

        keywords = self._keywords(stage.services.values)
        ended = asyncio.wrap_future(call.start(prompt, stage.base_url, stage.folders.workspace, **keywords))
        with stage.watching(send) as watch:
            try:
                await asyncio.wait([ended, stopped], return_when=asyncio.FIRST_COMPLETED)
            except asyncio.CancelledError:
                call.abort()
                raise
        if stopped.done():
            await asyncio.wait([ended], timeout=_CLEANUP_SECONDS)
            return Launch(watch.phase("crashed"), None, "", "")
        answer = ended.result()
        if isinstance(answer, BaseException):
            if isinstance(answer, Exception):
                logging.getLogger("parity").warning("The agent %s raised:", self.name, exc_info=answer)
            is_clean_exit = isinstance(answer, SystemExit) and not answer.code
            stderr = "".join(traceback.format_exception(answer))
            return Launch(watch.phase("completed" if is_clean_exit else "failed"), None, "", stderr)
        if not isinstance(answer, str | None):
            raise ParityError(
                f"{self.name}: an agent function returns its final text or None, "
                f"not a {type(answer).__name__}."
                " Return a str."
            )
        return Launch(watch.phase("completed"), None, answer or "", "")


class _Invocation:
    """One call of the function. It starts on a thread of its own, since it may never return."""

    def __init__(self, function: Callable[..., Any], loop: asyncio.AbstractEventLoop) -> None:
        self._function = function
        self._loop = loop
        self._task: asyncio.Task[Any] | None = None
        self._aborted = False
        # What the function returned or raised.
        self._outcome: Future[object] = Future()
        self._outcome.set_running_or_notify_cancel()

    def start(self, *arguments: object, **keywords: object) -> Future[object]:
        threading.Thread(
            target=self._call, args=arguments, kwargs=keywords, name="parity agent", daemon=True
        ).start()
        return self._outcome

    def abort(self) -> None:
        if not self._aborted:
            self._aborted = True
            if hasattr(self._function, "abort"):
                self._function.abort()
            call_soon(self._loop, self._cancel_task)

    def _cancel_task(self) -> None:
        if self._task:
            self._task.cancel()

    def _call(self, *arguments: object, **keywords: object) -> None:
        try:
            answer = self._function(*arguments, **keywords)
        except BaseException as error:
            answer = error
        if inspect.isawaitable(answer):
            asyncio.run_coroutine_threadsafe(self._await(answer), self._loop)
        else:
            self._outcome.set_result(answer)

    async def _await(self, answer: Awaitable[object]) -> None:
        self._task = asyncio.current_task()
        if self._aborted and self._task:
            self._task.cancel()
        try:
            self._outcome.set_result(await answer)
        except BaseException as error:
            self._outcome.set_result(error)
