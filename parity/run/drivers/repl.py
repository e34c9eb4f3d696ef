"""A program that lives through a session, and reads one prompt after another from its stdin."""

import asyncio
import re
import socket
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace

import psutil

from parity.base.event_loops import wait_for_first
from parity.base.patterns import fill
from parity.compare.facets.shared.facet import Launch
from parity.run.clock import sleep_active_time
from parity.run.drivers.base import Driver
from parity.run.drivers.program import Program, launched
from parity.run.process.launch import Process, settle_phase_of
from parity.run.stage import Stage
from parity.scenario.model import Scenario, Turn

_TICK_SECONDS = 0.05
# For how long the agent must do nothing to count as waiting for input: once it shows its prompt, once it has
# been given its answer, and otherwise, when it may only be waiting to try again.
_AT_ITS_PROMPT = 0.15
_AFTER_THE_ANSWER = 0.5
_WITHOUT_AN_ANSWER = 5
_EXIT_SECONDS = 3
_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Repl(Driver):
    program: Program

    def check(self) -> None:
        self.program.check()

    def why_not(self, scenario: Scenario) -> str | None:
        if any(_LINE_BREAK.search(turn.prompt) for turn in scenario.all_turns):
            return "reads a prompt from one line, and this one has several"
        return None

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        agent = self.program.agent
        turns = deque(stage.scenario.all_turns)
        session = None
        while turns:
            argv = agent.resume if turns[0].session == session and agent.resume else agent.command
            session = turns[0].session
            await self._launch(stage, listener, argv, turns)

    async def _launch(
        self, stage: Stage, listener: socket.socket | None, argv: list[str], turns: deque[Turn]
    ) -> None:
        """Play the turns of one session for as long as one process lasts."""
        stage.begin_turn(turns[0])
        command = self.program.command(stage, argv, "", has_stdin=True)
        # Many ask their terminal for its width. Libraries draw no spinners on a dumb one.
        defaults = {"TERM": "dumb", "PYTHONUNBUFFERED": "1"}
        command = replace(command, environment=defaults | command.environment, has_terminal=True)
        async with launched(command, stage, listener) as process:
            console = _Console(process, stage)
            while True:
                turn = turns.popleft()
                is_last = not turns or turns[0].session != turn.session
                values = self.program.values(stage) | {"prompt": turn.prompt}
                with stage.watching(process.signal) as watchdog:
                    await console.play(fill(self.program.agent.stdin or "{prompt}\n", values), turn)
                    if is_last:
                        await console.close()
                if is_last or process.exit.done():
                    break
                stage.end_turn(Launch(watchdog.phase("completed"), None, console.new_output(), ""))
                stage.begin_turn(turns[0])
            code = process.exit.result() if process.exit.done() and not console.was_stopped else None
        phase = "completed" if code is None else settle_phase_of(code)
        stage.end_turn(Launch(watchdog.phase(phase), code, console.new_output(), process.stderr.text()))


def with_prompts_on_one_line(scenario: Scenario) -> Scenario:
    """Return the scenario with a space for each line break in a prompt, so that it can be typed."""
    if scenario.turns:
        turns = [
            turn.model_copy(update={"prompt": _LINE_BREAK.sub(" ", turn.prompt)}) for turn in scenario.turns
        ]
        return scenario.model_copy(update={"turns": turns})
    return scenario.model_copy(update={"prompt": scenario.prompt and _LINE_BREAK.sub(" ", scenario.prompt)})


class _Console:
    """Types into one process, and tells when that waits for more."""

    def __init__(self, process: Process, stage: Stage) -> None:
        # It went on after its stdin was closed, and was ended.
        self.was_stopped = False
        self._process = process
        self._stage = stage
        self._characters_read = 0
        # What it prints to ask for input, such as "> ". None until it has started.
        self._prompt: str | None = None
        self._output_at_input = ""
        self._processes_at_rest = 0
        # What was typed since the output was last read, each with how much had been printed by then.
        self._typed: list[tuple[int, str]] = []

    async def play(self, text: str, turn: Turn) -> None:
        await wait_for_first(self._type(text, turn), asyncio.shield(self._process.exit))

    async def close(self) -> None:
        process = self._process
        process.close_stdin()
        await wait_for_first(asyncio.shield(process.exit), sleep_active_time(_EXIT_SECONDS))
        if not process.exit.done():
            self.was_stopped = True
            process.signal("kill")
            await process.wait(0)

    def new_output(self) -> str:
        """Return what was printed since the last call, less a line editor's echo of what was typed."""
        text = self._process.stdout.text()
        start = self._characters_read
        self._characters_read = len(text)
        while self._typed:
            position, typed = self._typed.pop()
            text = text[:position] + text[position:].removeprefix(typed.replace("\n", "\r\n"))
        return text[start:]

    async def _type(self, text: str, turn: Turn) -> None:
        if self._prompt is None:
            await self._wait_until_idle(_AFTER_THE_ANSWER)
            self._prompt = self._process.stdout.text().rpartition("\n")[2]
            self._processes_at_rest = len(self._processes())
        self._write(text)
        for entry in turn.stdin:
            if entry.wait:
                await self._process.wait_for_output(entry.wait)
            else:
                await self._wait_until_idle(_AFTER_THE_ANSWER)
            # An agent that has asked nothing would take the line for its next prompt.
            if self._has_its_answer or self._is_at_prompt:
                break
            self._write(entry.line + "\n")
        await self._wait_until_idle(_WITHOUT_AN_ANSWER)

    def _write(self, text: str) -> None:
        self._output_at_input = self._process.stdout.text()
        self._typed.append((len(self._output_at_input), text))
        self._process.write(text)

    async def _wait_until_idle(self, seconds: float) -> None:
        """Wait until the agent has done nothing for `seconds`, or for less once its turn is over."""
        idle_seconds = 0.0
        last_activity = None
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            activity = self._activity()
            idle_seconds = idle_seconds + _TICK_SECONDS if activity and activity == last_activity else 0
            last_activity = activity
            if self._is_at_prompt:
                needed = _AT_ITS_PROMPT
            else:
                needed = _AFTER_THE_ANSWER if self._has_its_answer else seconds
            if idle_seconds >= needed:
                return

    def _activity(self) -> tuple[object, ...] | None:
        """Return counts that change whenever the agent does something, or None while it is surely busy."""
        processes = self._processes()
        runs_a_tool = self._prompt is not None and len(processes) > self._processes_at_rest
        is_over = self._has_its_answer or self._is_at_prompt
        if self._stage.concurrency.is_in_progress or (runs_a_tool and not is_over):
            return None
        for process in processes:
            with suppress(psutil.Error):
                if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    return None
        return len(self._process.stdout.text()), self._stage.concurrency.request_count()

    def _processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return psutil.Process(self._process.supervisor_id).children(recursive=True)
        return []

    @property
    def _is_at_prompt(self) -> bool:
        output = self._process.stdout.text()
        return bool(self._prompt) and output != self._output_at_input and output.endswith(self._prompt or "")

    @property
    def _has_its_answer(self) -> bool:
        script = self._stage.player.script
        last = script.served[-1] if script.served else None
        return last is not None and bool(last.said) and not (last.calls or last.cut)
