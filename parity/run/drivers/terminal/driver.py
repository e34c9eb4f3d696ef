"""A program with a full-screen or line interface, which runs in a real terminal."""

import asyncio
import signal
import socket
from dataclasses import dataclass

from parity.base.errors import ParityError
from parity.compare.facets.shared.facet import Launch
from parity.run.clock import sleep_active_time
from parity.run.drivers.base import Driver
from parity.run.drivers.program import Program
from parity.run.drivers.terminal.kitty.window import KittyWindow
from parity.run.drivers.terminal.session import TerminalSession
from parity.run.drivers.terminal.tmux.window import TmuxWindow
from parity.run.drivers.terminal.window import POLL_SECONDS, Window
from parity.run.process.environment import check_skip_allowed
from parity.run.process.launch import settle_phase_of
from parity.run.stage import Stage
from parity.scenario.model import Scenario
from parity.scenario.terminal_actions import Action
from parity.screen.cells import COLUMNS, ROWS

EMULATORS: dict[str, type[Window]] = {"tmux": TmuxWindow, "kitty": KittyWindow}
# The exit code of an agent that still ran when its terminal was closed. With none, it would not be
# compared with that of an agent that exited.
_CLOSED_EXIT_CODE = -int(signal.SIGKILL)


@dataclass(frozen=True)
class Terminal(Driver):
    program: Program

    def check(self) -> None:
        self.program.check()
        check_skip_allowed(self.program.name, self._emulator.why_absent())

    @property
    def _emulator(self) -> type[Window]:
        return EMULATORS[self.program.agent.emulator or "tmux"]

    def why_not(self, scenario: Scenario) -> str | None:
        if not scenario.terminal:
            return 'has driver = "terminal", and the scenario has no "terminal" actions'
        if any(step.interrupt and step.interrupt.signal == "kill" for step in scenario.steps):
            return "runs in a terminal, where an interrupt is C-c and cannot be a kill"
        for action in scenario.terminal:
            key = action.press
            if key and len(key) > 1 and key not in self._emulator.keys:
                return f'runs in tmux, which has no code for the key {key}. Give it emulator = "kitty"'
        return self._emulator.why_absent()

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        program = self.program
        actions = stage.scenario.terminal or []
        reason = self.why_not(stage.scenario)
        if reason:
            raise ParityError(f"{program.name} {reason}. Use another scenario, or change the agent.")
        sizes = [(action.resize[0], action.resize[1]) for action in actions if action.resize]
        if actions[0].resize:
            actions = actions[1:]
        else:
            sizes.insert(0, (COLUMNS, ROWS))
        stage.begin_turn(stage.scenario.all_turns[0])
        async with self._emulator.opened(stage, listener, sizes, interactive=program.interactive) as window:
            window.start(program.command(stage, program.agent.command, "", has_stdin=True))
            launch = await self._play_session(stage, window, actions)
            was_made_to_end = launch.settle_phase in ("timeout", "interrupted")
            window.has_ended_by_itself = window.exit_code() is not None and not was_made_to_end
        stage.end_turn(launch)

    async def _play_session(self, stage: Stage, window: Window, actions: list[Action]) -> Launch:
        session = TerminalSession(stage, window)
        name = self.program.name
        expects_exit = stage.scenario.expect.exit_code not in (None, _CLOSED_EXIT_CODE)
        # The timeout is ours and not the watchdog's, since it must not run while a person is watching.
        with stage.watching(session.signal, float("inf")) as watchdog:
            timer = asyncio.create_task(self._time_out(window, session))
            try:
                await window.show_status(f"{name}: playing the scenario. Ctrl-] leaves it to run.")
                played_all = await session.play(actions)
                if played_all:
                    await window.show_status(f"{name}: the scenario is over. Ctrl-] closes the agent.")
                    await session.finish(until_exit=expects_exit, settle=not actions[-1].capture)
                timed_out = timer.done() and (expects_exit or not played_all)
                timer.cancel()
                if played_all and any(action.type or action.press for action in actions):
                    await session.note_unread_input()
            finally:
                timer.cancel()
        code = window.exit_code()
        if code is not None:
            phase = settle_phase_of(code)
        elif timed_out:
            phase = "timeout"
        elif played_all and not session.is_gone:
            phase = "completed"
        else:
            phase = "crashed"
        stage.driver_fields["screens"] = session.screens
        # A terminal has one stream. It stands for stderr where it may say what went wrong.
        shown = session.last.text + "\n"
        went_well = played_all and phase == "completed"
        stderr = "" if went_well else shown
        exit_code = _CLOSED_EXIT_CODE if code is None else code
        return Launch(watchdog.phase(phase), exit_code, shown, stderr)

    async def _time_out(self, window: Window, session: TerminalSession) -> None:
        while window.is_watched:
            await asyncio.sleep(POLL_SECONDS)
        await sleep_active_time(self.program.agent.timeout)
        session.signal("kill")
