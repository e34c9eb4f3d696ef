"""A program that takes every turn in one session of the Agent Client Protocol."""

import socket
from collections import deque
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import groupby

from parity.compare.facets.shared.facet import Launch
from parity.run.drivers.acp.early_writes import EarlyWrites
from parity.run.drivers.acp.json_rpc import MessageReader
from parity.run.drivers.acp.session import AcpSession
from parity.run.drivers.acp.transcript import Transcript
from parity.run.drivers.base import Driver
from parity.run.drivers.program import Program, launched
from parity.run.stage import Stage
from parity.scenario.model import Scenario, Turn


@dataclass(frozen=True)
class Acp(Driver):
    program: Program

    def check(self) -> None:
        self.program.check()

    def why_not(self, scenario: Scenario) -> str | None:
        if any(turn.stdin for turn in scenario.all_turns):
            return 'speaks ACP on its stdin, so it cannot be given "stdin"'
        return None

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        early_writes = EarlyWrites(stage)
        transcript = Transcript(early_writes.note_question)
        for _, of_session in groupby(stage.scenario.all_turns, key=lambda turn: turn.session):
            turns = deque(of_session)
            interrupted = await self._launch(stage, listener, turns, transcript, early_writes, None)
            while turns and interrupted is not None:
                interrupted = await self._launch(
                    stage, listener, turns, transcript, early_writes, interrupted
                )
            for turn in turns:
                stage.begin_turn(turn)
                stage.end_turn(Launch("failed", None, transcript.end_turn(None), ""))
        stage.driver_fields |= transcript.facets(stage.masker)
        stage.driver_fields["early_writes"] = early_writes.paths()

    async def _launch(
        self,
        stage: Stage,
        listener: socket.socket | None,
        turns: deque[Turn],
        transcript: Transcript,
        early_writes: EarlyWrites,
        session_to_load: str | None,
    ) -> str | None:
        """Play turns for as long as one process lasts.

        If an interrupt ended the process, return the id of the session that the next one is to load.
        """
        messages = MessageReader()
        command = self.program.command(stage, self.program.agent.command, "", has_stdin=True)
        allows_by_default = stage.scenario.other_permissions == "allow"
        stage.begin_turn(turns[0])
        async with (
            launched(replace(command, on_stdout=messages.feed), stage, listener) as process,
            aclosing(
                AcpSession(
                    process,
                    messages,
                    transcript,
                    stage.folders.workspace,
                    session_to_load,
                    allows_by_default=allows_by_default,
                )
            ) as session,
        ):
            while True:
                early_writes.begin_turn()
                with stage.watching(session.signal) as watchdog:
                    outcome = await session.play(turns.popleft())
                output = _as_output(transcript.end_turn(outcome.stop_reason))
                launch = Launch(watchdog.phase(outcome.settle_phase), outcome.exit_code, output, "")
                if session.is_over or not turns:
                    break
                stage.end_turn(launch)
                stage.begin_turn(turns[0])
            await session.wait_for_exit()
        # Only now is stderr whole.
        remarks = "".join(f"\nparity: {remark}\n" for remark in dict.fromkeys(session.remarks))
        stage.end_turn(replace(launch, stderr=process.stderr.text() + _as_output(remarks)))
        return session.id if launch.settle_phase == "interrupted" else None


def _as_output(text: str) -> str:
    """Return the text as a stream would hold it, since JSON can hold half a surrogate pair."""
    return text.encode("utf-8", "surrogatepass").decode("utf-8", "surrogateescape")
