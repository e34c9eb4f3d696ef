"""One turn: launch the agent, serve it, feed and interrupt it as scripted, and see how it ends."""

import asyncio
import signal
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from parity.errors import ParityError
from parity.model.player import Exchange, Player
from parity.model.server import Listeners, serve
from parity.run.process import Command, started
from parity.scenario.model import InputLine
from parity.scenario.step import Interrupt

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Launch:
    """What came of one turn."""

    settle_phase: str
    exit_code: int
    stdout: str
    stderr: str


@dataclass
class TurnRunner:
    command: Command
    player: Player
    timeout: float
    stdin: list[str | InputLine]
    on_request: Callable[[str, str, bytes], None]
    _interrupted: bool = False
    _timed_out: bool = False

    async def run(self, listener: socket.socket | None) -> Launch:
        """`listener` is None in a sandbox, which makes its own."""
        self._tasks: list[asyncio.Task[None]] = []
        async with started(self.command) as process, AsyncExitStack() as stack:
            self._process = process
            if listener is None and (listener := await process.listener()):
                stack.enter_context(listener)
            if listener is not None:
                await stack.enter_async_context(
                    serve(self.player, listener, Listeners(self.on_request, self._react))
                )
                code = await self._wait()
        stdout, stderr = process.stdout.text(), process.stderr.text()
        if listener is None:
            raise SandboxFailed(f"The sandbox did not start: {stderr.strip()}")
        if process.start_error:
            hint = ' For a long prompt, use stdin = "{prompt}".' * ("too long" in process.start_error)
            raise ParityError(f'Cannot start "{self.command.argv[0]}": {process.start_error}.{hint}')
        return Launch(self._phase(code), code, stdout, stderr)

    async def _wait(self) -> int:
        self._tasks += [asyncio.create_task(self._feed()), asyncio.create_task(self._time_out())]
        try:
            # The second limit is for a supervisor that no longer answers.
            return await asyncio.wait_for(self._process.wait(), self.timeout + 5)
        except TimeoutError:
            return -signal.SIGKILL
        finally:
            for task in self._tasks:
                task.cancel()

    async def _time_out(self) -> None:
        await asyncio.sleep(self.timeout)
        self._timed_out = True
        self._process.signal(signal.SIGKILL)

    async def _feed(self) -> None:
        for entry in self.stdin:
            if isinstance(entry, InputLine) and entry.wait:
                await self._process.printed(entry.wait)
            self._process.write(entry if isinstance(entry, str) else entry.line + "\n")
        self._process.close_stdin()

    def _react(self, exchange: Exchange) -> None:
        if self.player.scripts[-1].is_hopeless:
            self._process.signal(signal.SIGKILL)
        elif exchange.step and exchange.step.interrupt:
            self._tasks.append(asyncio.create_task(self._interrupt(exchange.step.interrupt)))

    async def _interrupt(self, interrupt: Interrupt) -> None:
        while interrupt.once_exists and not (self.command.folder / interrupt.once_exists).exists():
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(interrupt.after)
        self._interrupted = True
        self._process.signal(signal.SIGINT if interrupt.signal == "sigint" else signal.SIGKILL)

    def _phase(self, code: int) -> str:
        if self._timed_out:
            return "timeout"
        if self.player.scripts[-1].overruns:
            return "runaway"
        if self._interrupted:
            return "interrupted"
        return "crashed" if code < 0 else "failed" if code else "completed"


class SandboxFailed(ParityError):
    """bubblewrap gave up before the agent was started."""
