"""A program that takes every turn in one session of the Agent Client Protocol."""

import socket
from collections import deque
from contextlib import aclosing
from dataclasses import dataclass, replace

from parity.compare.facets.shared.facet import Launch
from parity.run.drivers.acp.early_writes import EarlyWrites
from parity.run.drivers.acp.session import AcpSession
from parity.run.drivers.acp.transcript import Transcript
from parity.run.drivers.acp.wire import Inbox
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
        early = EarlyWrites(stage)
        turns, transcript = deque(stage.scenario.all_turns), Transcript(early.note_question)
        unfinished = await self._launch(stage, listener, turns, transcript, early, None)
        while turns and unfinished is not None:
            unfinished = await self._launch(stage, listener, turns, transcript, early, unfinished)
        for turn in turns:
            stage.begin_turn(turn)
            stage.end_turn(Launch("failed", None, transcript.end_turn(None), ""))
        stage.driver_fields |= transcript.facets(stage.masker)
        stage.driver_fields["early_writes"] = early.paths()

    async def _launch(
        self,
        stage: Stage,
        listener: socket.socket | None,
        turns: deque[Turn],
        transcript: Transcript,
        early: EarlyWrites,
        earlier: str | None,
    ) -> str | None:
        """Take turns while one process lasts. If an interrupt ended it, the id of the session to load."""
        inbox = Inbox()
        command = self.program.command(stage, self.program.agent.command, "", has_stdin=True)
        allows = stage.scenario.other_permissions == "allow"
        stage.begin_turn(turns[0])
        async with (
            launched(replace(command, on_stdout=inbox.feed), stage, listener) as process,
            aclosing(
                AcpSession(process, inbox, transcript, stage.folders.workspace, earlier, allows=allows)
            ) as session,
        ):
            while True:
                early.begin_turn()
                with stage.watching(session.signal) as watch:
                    outcome = await session.play(turns.popleft())
                said = _as_output(transcript.end_turn(outcome.stop_reason))
                launch = Launch(watch.phase(outcome.settle_phase), outcome.exit_code, said, "")
                if session.is_over or not turns:
                    break
                stage.end_turn(launch)
                stage.begin_turn(turns[0])
            await session.leave()
        # Only now is stderr whole.
        remarks = "".join(f"\nparity: {remark}\n" for remark in dict.fromkeys(session.remarks))
        stage.end_turn(replace(launch, stderr=process.stderr.text() + _as_output(remarks)))
        return session.id if launch.settle_phase == "interrupted" else None


def _as_output(text: str) -> str:
    """JSON can hold half a surrogate pair, which a stored stream can only have as bytes."""
    return text.encode("utf-8", "surrogatepass").decode("utf-8", "surrogateescape")
