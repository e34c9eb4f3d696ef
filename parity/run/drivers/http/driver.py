"""A service that lives through the scenario, and is sent one HTTP request a turn."""

import asyncio
import socket
from collections import deque
from dataclasses import dataclass, replace

from parity.base import Json
from parity.base.event_loops import first_of
from parity.compare.facets.shared.facet import Launch
from parity.run.clock import sleep_active_time
from parity.run.drivers.base import Driver
from parity.run.drivers.http.client import TOO_LONG, Arrived, Users
from parity.run.drivers.http.reply import as_output
from parity.run.drivers.http.server import death_of, stop, why_never_ready
from parity.run.drivers.program import Program, launched
from parity.run.observe import probing
from parity.run.process.launch import Process
from parity.run.stage import Stage
from parity.run.watchdog import Signal
from parity.scenario.model import Scenario

# After a response, for work that the service does in the background.
_QUIET_SECONDS = 0.2
# A turn that is silent for this long is taken to be queued behind the one that it overlaps.
_QUEUED_SECONDS = 3
# A connection breaks a moment before the process is seen to have died.
_DYING_SECONDS = 1


@dataclass(frozen=True)
class Http(Driver):
    program: Program

    def check(self) -> None:
        self.program.check()

    def why_not(self, scenario: Scenario) -> str | None:
        return (
            'is a service, so it cannot be given "stdin"'
            if any(t.stdin for t in scenario.all_turns)
            else None
        )

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        visit = _Visit(self.program, stage)
        while visit.turns:
            stage.begin_turn(visit.turns[0])
            if visit.is_down and not visit.turns[0].restart:
                visit.turns.popleft()
                stage.end_turn(Launch("failed", None, "", ""))
            else:
                await visit.launch(listener)
        replies = [visit.replies.get(number, {"status": None}) for number in range(len(stage.player.scripts))]
        stage.driver_fields["http_replies"] = stage.masker.value(replies, "http_replies")


class _Visit:
    """One run's dealings with the service."""

    def __init__(self, program: Program, stage: Stage) -> None:
        assert program.agent.request is not None
        self.turns = deque(stage.scenario.all_turns)
        self.replies: dict[int, Json] = {}
        # It ended without being meant to.
        self.is_down = False
        self._program, self._stage = program, stage
        self._users = Users(program.agent.request, program.values(stage))
        self._remarks: list[str] = []
        self._was_killed = False

    async def launch(self, listener: socket.socket | None) -> None:
        """Take turns, of which the first has begun, while one process lasts."""
        stage, program, turns = self._stage, self._program, self.turns
        command = program.command(stage, program.agent.command, "", has_stdin=False)
        self._was_killed = False
        async with launched(replace(command, is_server=True), stage, listener) as process:
            ended = await self._start(process)
            while not (ended and self._is_over(process)):
                if ended:
                    stage.begin_turn(turns[0])
                is_pair = len(turns) > 1 and turns[1].overlap
                ended += await self._overlap(process) if is_pair else [await self._turn(process)]
                await first_of(
                    stage.concurrency.wait_until_quiet(_QUIET_SECONDS),
                    sleep_active_time(program.agent.timeout),
                )
            if process.exit.done() and not self._was_killed and ended[-1].exit_code is None:
                ended[-1] = replace(
                    ended[-1], settle_phase=death_of(process), exit_code=process.exit.result()
                )
            self.is_down = (self._was_killed or process.exit.done()) and ended[
                -1
            ].settle_phase != "interrupted"
            await stop(process)
        remarks = "".join(f"\nparity: {remark}\n" for remark in self._remarks)
        self._remarks.clear()
        for launch in [
            *ended[:-1],
            replace(ended[-1], stderr=process.stdout.text() + process.stderr.text() + remarks),
        ]:
            stage.end_turn(launch)

    def _is_over(self, process: Process) -> bool:
        return not self.turns or self.turns[0].restart or self._was_killed or process.exit.done()

    async def _start(self, process: Process) -> list[Launch]:
        """How the first turn ended, if the service never got ready for it."""
        agent, values = self._program.agent, self._program.values(self._stage)
        if not (problem := await why_never_ready(process, agent.ready, values, agent.timeout)):
            return []
        self.turns.popleft()
        self._remarks.append(problem)
        if process.exit.done():
            return [Launch(death_of(process), process.exit.result(), "", "")]
        self._kill(process)
        return [Launch("timeout", None, "", "")]

    async def _overlap(self, process: Process) -> list[Launch]:
        """The model leaves the first turn waiting while the second is played."""
        stage, player, concurrency = self._stage, self._stage.player, self._stage.concurrency
        number, prompts = player.turn, [self.turns[0].prompt, self.turns[1].prompt]
        concurrency.hold_turn()
        async with asyncio.TaskGroup() as group:
            first = group.create_task(self._turn(process))
            await first_of(asyncio.shield(first), concurrency.is_holding.wait())
            stage.begin_turn(self.turns[0])
            player.overlapping = {prompts[0]: number, prompts[1]: number + 1}
            second = group.create_task(self._turn(process))
            await first_of(asyncio.shield(second), concurrency.wait_until_quiet(_QUEUED_SECONDS))
            if second.done():
                player.overlapping = {}
                concurrency.overlaps |= set() if first.done() else {f"turns {number + 1} and {number + 2}"}
            player.turn = number
            concurrency.release()
            await first
            player.turn, player.overlapping = number + 1, {}
        return [first.result(), second.result()]

    async def _turn(self, process: Process) -> Launch:
        stage, turn, received = self._stage, self.turns.popleft(), Arrived()
        number, hung_up = len(stage.player.scripts) - 1, asyncio.Event()

        def send(signal: Signal) -> None:
            """To a service, Ctrl-C is a user who hangs up."""
            hung_up.set()
            if signal == "kill":
                self._kill(process)

        with stage.watching(send) as watch:
            await first_of(self._users.ask(process, turn, number + 1, received), hung_up.wait())
        if received.flaw and not hung_up.is_set():
            await first_of(asyncio.shield(process.exit), sleep_active_time(_DYING_SECONDS))
        self.replies[number] = received.fields()
        phase, code, output = _phase(received), None, as_output(self.replies[number])
        if process.exit.done() and not self._was_killed:
            phase, code = death_of(process), process.exit.result()
        elif received.status and received.status >= 300:
            self._remarks.append(
                f"Turn {number + 1} was answered with HTTP {received.status}: {output[:300]}"
            )
        if watch.phase(phase) == "completed":
            self._users.note_answer(
                turn, probing.final_text(self._program.agent.answer_place, output, stage.folders)
            )
        return Launch(watch.phase(phase), code, output, "")

    def _kill(self, process: Process) -> None:
        self._was_killed = True
        process.signal("kill")


def _phase(received: Arrived) -> str:
    if received.flaw == TOO_LONG:
        return "runaway"
    return "completed" if not received.flaw and (received.status or 0) < 300 else "failed"
