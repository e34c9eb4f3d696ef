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
from parity.run.drivers.terminal.tmux import POLL_SECONDS
from parity.run.drivers.terminal.tmux_window import TmuxWindow
from parity.run.drivers.terminal.window import Window
from parity.run.process.environment import check_skip_allowed
from parity.run.process.launch import settle_phase_of
from parity.run.stage import Stage
from parity.scenario.model import Scenario
from parity.scenario.terminal import Action
from parity.screen.cells import COLUMNS, ROWS

EMULATORS: dict[str, type[Window]] = {"tmux": TmuxWindow, "kitty": KittyWindow}
# The exit code of an agent that still ran when its terminal was closed. With none, it would not be
# compared with that of an agent that exited.
_CLOSED = -int(signal.SIGKILL)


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
        keys = (action.press for action in scenario.terminal if action.press and len(action.press) > 1)
        if key := next((key for key in keys if key not in self._emulator.keys), None):
            return f'runs in tmux, which has no code for the key {key}. Give it emulator = "kitty"'
        return self._emulator.why_absent()

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        program, actions = self.program, stage.scenario.terminal or []
        if reason := self.why_not(stage.scenario):
            raise ParityError(f"{program.name} {reason}. Use another scenario, or change the agent.")
        sizes = [(action.resize[0], action.resize[1]) for action in actions if action.resize]
        if actions[0].resize:
            actions = actions[1:]
        else:
            sizes.insert(0, (COLUMNS, ROWS))
        stage.begin_turn(stage.scenario.all_turns[0])
        async with self._emulator.opened(stage, listener, sizes, interactive=program.interactive) as window:
            window.start(program.command(stage, program.agent.command, "", has_stdin=True))
            launch = await self._session(stage, window, actions)
            was_made_to_end = launch.settle_phase in ("timeout", "interrupted")
            window.has_ended_by_itself = window.exit_code() is not None and not was_made_to_end
        stage.end_turn(launch)

    async def _session(self, stage: Stage, window: Window, actions: list[Action]) -> Launch:
        session, name = TerminalSession(stage, window), self.program.name
        expects_exit = stage.scenario.expect.exit_code not in (None, _CLOSED)
        # The clock is ours, since it must stand still while a person is there.
        with stage.watching(session.signal, float("inf")) as watch:
            clock = asyncio.create_task(self._time_out(window, session))
            try:
                await window.tell_person(f"{name}: playing the scenario. Ctrl-] leaves it to run.")
                if is_whole := await session.play(actions):
                    await window.tell_person(f"{name}: the scenario is over. Ctrl-] closes the agent.")
                    await session.linger(until_exit=expects_exit, settle=not actions[-1].capture)
                timed_out = clock.done() and (expects_exit or not is_whole)
                clock.cancel()
                if is_whole and any(action.type or action.press for action in actions):
                    await session.note_unread_input()
            finally:
                clock.cancel()
        code = window.exit_code()
        if code is not None:
            phase = settle_phase_of(code)
        else:
            phase = "timeout" if timed_out else "completed" if is_whole and not session.is_gone else "crashed"
        stage.driver_fields["screens"] = session.screens
        # A terminal has one stream. It stands for stderr where it may say what went wrong.
        shown = session.last.text + "\n"
        went_well = is_whole and phase == "completed"
        return Launch(
            watch.phase(phase), _CLOSED if code is None else code, shown, "" if went_well else shown
        )

    async def _time_out(self, window: Window, session: TerminalSession) -> None:
        while window.is_watched:
            await asyncio.sleep(POLL_SECONDS)
        await sleep_active_time(self.program.agent.timeout)
        session.signal("kill")
