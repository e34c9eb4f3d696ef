"""A service that lives through the scenario, and is sent one HTTP request a turn."""

import asyncio
import socket
import time
from collections import deque
from dataclasses import dataclass, replace

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.event_loops import wait_for_first
from parity.compare.facets.shared.facet import Launch
from parity.run.clock import sleep_active_time
from parity.run.drivers.base import Driver
from parity.run.drivers.http.agent_server import settle_phase_of_exit, stop, wait_until_ready
from parity.run.drivers.http.client import TOO_LONG, ReceivedResponse, SessionClient
from parity.run.drivers.http.response_body import as_output
from parity.run.drivers.program import Program, launched
from parity.run.observe import probing
from parity.run.process.launch import Process
from parity.run.process.resident.resident_process import ResidentProcess
from parity.run.stage import Stage
from parity.run.watchdog import Signal
from parity.scenario.model import Scenario

# After a response, for work that the service does in the background.
_QUIET_SECONDS = 0.2
# A service that needs longer differs from its cold runs, and so does not stay resident.
_RESIDENT_QUIET_SECONDS = 0.02
# A turn that is silent for this long is taken to be queued behind the one that it overlaps.
_QUEUED_SECONDS = 3
# A connection breaks a moment before the process is seen to have died.
_DYING_SECONDS = 1
# A service that is being refused sleeps between its requests too, so it must be found asleep several times.
_DISMISSAL_ROUNDS = 4


@dataclass(frozen=True)
class Http(Driver):
    program: Program

    def check(self) -> None:
        self.program.check()
        if not self.program.agent.request:
            example = '{ path = "/chat", json = { message = "{prompt}" } }'
            raise ParityError(
                f'agents.{self.program.name}: driver = "http" needs "request", such as {example}.'
                " If the app has an OpenAPI document, parity doctor proposes one."
            )

    def why_not(self, scenario: Scenario) -> str | None:
        if any(turn.stdin for turn in scenario.all_turns):
            return 'is a service, so it cannot be given "stdin"'
        for turn in scenario.all_turns:
            if turn.send and turn.send not in self.program.agent.requests:
                return f'has no "{turn.send}" under "requests" in its config'
        return None

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        service_run = _ServiceRun(self.program, stage)
        while service_run.turns:
            stage.begin_turn(service_run.turns[0])
            if service_run.is_down and not service_run.turns[0].restart:
                service_run.turns.popleft()
                stage.end_turn(Launch("failed", None, "", ""))
            else:
                await service_run.launch(listener)
        replies = [
            service_run.replies.get(number, {"status": None}) for number in range(len(stage.player.scripts))
        ]
        # A later response may show that a value in an earlier one is a secret.
        stage.services.log.secrets.study(replies)
        stage.driver_fields["http_replies"] = [
            stage.masker.value_sent_at(service_run.replied_at.get(number), reply, "http_replies")
            for number, reply in enumerate(replies)
        ]


class _ServiceRun:
    """The state of one run against the service, which may span several launches."""

    def __init__(self, program: Program, stage: Stage) -> None:
        self.turns = deque(stage.scenario.all_turns)
        self.replies: dict[int, Json] = {}
        self.replied_at: dict[int, float] = {}
        # The service ended without being meant to.
        self.is_down = False
        self._program = program
        self._stage = stage
        resident = program.resident
        self._client = SessionClient(
            program.agent, program.values(stage), resident.session_mark if resident else ""
        )
        self._remarks: list[str] = []
        self._was_killed = False

    async def launch(self, listener: socket.socket | None) -> None:
        """Play turns for as long as one process lasts. The first of them has already begun."""
        stage = self._stage
        program = self._program
        turns = self.turns
        command = program.command(stage, program.agent.command, "", has_stdin=False)
        self._was_killed = False
        async with launched(replace(command, is_server=True), stage, listener, program.resident) as process:
            ended = await self._wait_until_ready(process)
            while not (ended and self._is_launch_over(process)):
                if ended:
                    stage.begin_turn(turns[0])
                if len(turns) > 1 and turns[1].overlap:
                    ended += await self._play_overlapping_turns(process)
                else:
                    ended.append(await self._play_turn(process))
                await wait_for_first(
                    self._wait_until_quiet(process), sleep_active_time(program.agent.timeout)
                )
            if process.exit.done() and not self._was_killed and ended[-1].exit_code is None:
                ended[-1] = replace(
                    ended[-1], settle_phase=settle_phase_of_exit(process), exit_code=process.exit.result()
                )
            has_ended = self._was_killed or process.exit.done()
            self.is_down = has_ended and ended[-1].settle_phase != "interrupted"
            if isinstance(process, ResidentProcess) and not (turns or has_ended):
                await self._leave_running(process)
            else:
                await stop(process)
        remarks = "".join(f"\nparity: {remark}\n" for remark in self._remarks)
        self._remarks.clear()
        ended[-1] = replace(ended[-1], stderr=process.stdout.text() + process.stderr.text() + remarks)
        for launch in ended:
            stage.end_turn(launch)

    async def _wait_until_quiet(self, process: Process) -> None:
        concurrency = self._stage.concurrency
        if not isinstance(process, ResidentProcess):
            await concurrency.wait_until_quiet(_QUIET_SECONDS)
            return
        requests = None
        while requests != concurrency.request_count():
            requests = concurrency.request_count()
            await concurrency.wait_until_quiet(_RESIDENT_QUIET_SECONDS)
            await process.wait_until_asleep()

    async def _leave_running(self, process: ResidentProcess) -> None:
        await process.leave_running()
        if any(step.interrupt for step in self._stage.scenario.steps):
            # The service may go on with a turn that the user hung up on, and would ask again in the next run.
            process.ignore_output()
            self._stage.concurrency.dismissal.set()
            for _ in range(_DISMISSAL_ROUNDS):
                await self._wait_until_quiet(process)

    def _is_launch_over(self, process: Process) -> bool:
        return not self.turns or self.turns[0].restart or self._was_killed or process.exit.done()

    async def _wait_until_ready(self, process: Process) -> list[Launch]:
        """Return [] once the service is ready. If it never is, return how its first turn ended."""
        agent = self._program.agent
        problem = await wait_until_ready(
            process, agent.ready, self._program.values(self._stage), agent.timeout
        )
        if not problem:
            return []
        self.turns.popleft()
        self._remarks.append(problem)
        if process.exit.done():
            return [Launch(settle_phase_of_exit(process), process.exit.result(), "", "")]
        self._kill(process)
        return [Launch("timeout", None, "", "")]

    async def _play_overlapping_turns(self, process: Process) -> list[Launch]:
        """Play two turns, with the model leaving the first one waiting while the second is played."""
        stage = self._stage
        player = stage.player
        concurrency = stage.concurrency
        number = player.turn
        first_prompt = self.turns[0].prompt
        second_prompt = self.turns[1].prompt
        concurrency.hold_turn()
        async with asyncio.TaskGroup() as group:
            first = group.create_task(self._play_turn(process))
            await wait_for_first(asyncio.shield(first), concurrency.is_holding.wait())
            stage.begin_turn(self.turns[0])
            player.overlapping = {first_prompt: number, second_prompt: number + 1}
            second = group.create_task(self._play_turn(process))
            await wait_for_first(asyncio.shield(second), concurrency.wait_until_quiet(_QUEUED_SECONDS))
            if second.done():
                player.overlapping = {}
                if not first.done():
                    concurrency.overlaps.add(f"turns {number + 1} and {number + 2}")
            player.turn = number
            concurrency.release()
            await first
            player.turn = number + 1
            player.overlapping = {}
        return [first.result(), second.result()]

    async def _play_turn(self, process: Process) -> Launch:
        stage = self._stage
        turn = self.turns.popleft()
        received = ReceivedResponse()
        number = len(stage.player.scripts) - 1
        hung_up = asyncio.Event()

        def send(signal: Signal) -> None:
            """To a service, Ctrl-C is a user who hangs up."""
            hung_up.set()
            if signal == "kill":
                self._kill(process)

        with stage.watching(send) as watchdog:
            await wait_for_first(self._client.ask(process, turn, number + 1, received), hung_up.wait())
        if received.flaw and not hung_up.is_set() and not received.lacks:
            await wait_for_first(asyncio.shield(process.exit), sleep_active_time(_DYING_SECONDS))
        self.replies[number] = self._client.read(turn, received)
        self.replied_at[number] = time.time()
        output = as_output(self.replies[number])
        phase = _settle_phase(received)
        code = None
        if process.exit.done() and not self._was_killed:
            phase = settle_phase_of_exit(process)
            code = process.exit.result()
        elif received.status and received.status >= 300:
            self._remarks.append(
                f"Turn {number + 1} was answered with HTTP {received.status}: {output[:300]}"
            )
        if watchdog.phase(phase) == "completed":
            answer = probing.final_text(self._program.agent.answer_place, output, stage.folders)
            self._client.note_answer(turn, answer)
        return Launch(watchdog.phase(phase), code, output, "")

    def _kill(self, process: Process) -> None:
        self._was_killed = True
        process.signal("kill")


def _settle_phase(received: ReceivedResponse) -> str:
    if received.flaw == TOO_LONG:
        return "runaway"
    is_success = not received.flaw and (received.status or 0) < 300
    return "completed" if is_success else "failed"
