"""A program that is launched once a turn, with the prompt in its arguments or on stdin."""

import asyncio
import socket
from dataclasses import dataclass

from parity.base.patterns import fill
from parity.compare.facets.shared.facet import Launch
from parity.run.drivers.base import Driver
from parity.run.drivers.program import Program, launched
from parity.run.process.launch import Process, settle_phase_of
from parity.run.process.listening_ports import listening_ports
from parity.run.stage import Stage
from parity.run.watchdog import Signal
from parity.scenario.model import InputLine, Scenario, Turn


@dataclass(frozen=True)
class Headless(Driver):
    program: Program

    def check(self) -> None:
        self.program.check()

    def why_not(self, scenario: Scenario) -> str | None:
        return None

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        agent = self.program.agent
        session = None
        for turn in stage.scenario.all_turns:
            stage.begin_turn(turn)
            argv = agent.resume if turn.session == session and agent.resume else agent.command
            session = turn.session
            stage.end_turn(await self._launch(stage, listener, argv, turn))

    async def _launch(
        self, stage: Stage, listener: socket.socket | None, argv: list[str], turn: Turn
    ) -> Launch:
        agent = self.program.agent
        values = self.program.values(stage) | {"prompt": turn.prompt}
        stdin: list[str | InputLine] = [fill(agent.stdin, values)] if agent.stdin is not None else []
        stdin += turn.stdin
        command = self.program.command(stage, argv, turn.prompt, has_stdin=bool(stdin))
        async with launched(command, stage, listener, self.program.resident) as process:

            def send(signal: Signal) -> None:
                if not stage.player.exchanges:
                    stage.listened_on = listening_ports(process.supervisor_id)
                process.signal(signal)

            with stage.watching(send) as watchdog:
                feeding = asyncio.create_task(_feed_stdin(process, stdin))
                try:
                    code = await process.wait(agent.timeout)
                finally:
                    feeding.cancel()
        stderr = process.stderr.text()
        if stage.listened_on:
            stderr += '\nparity: It only waited for connections. A server needs driver = "http".\n'
        return Launch(watchdog.phase(settle_phase_of(code)), code, process.stdout.text(), stderr)


async def _feed_stdin(process: Process, stdin: list[str | InputLine]) -> None:
    for entry in stdin:
        if isinstance(entry, InputLine) and entry.wait:
            await process.wait_for_output(entry.wait)
        process.write(entry if isinstance(entry, str) else entry.line + "\n")
    process.close_stdin()
