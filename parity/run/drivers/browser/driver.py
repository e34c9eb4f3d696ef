"""A program with a page: a web server whose page we open, or a desktop app that brings its own window."""

import asyncio
import shutil
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec

from parity.base.errors import ParityError
from parity.base.event_loops import in_thread, wait_for_first
from parity.base.patterns import fill, fill_json
from parity.compare.facets.shared.facet import Launch
from parity.run.clock import sleep_active_time
from parity.run.drivers.base import Driver
from parity.run.drivers.browser.session import QUIET_SECONDS, PageSession
from parity.run.drivers.browser.tab import Tab, TabError
from parity.run.drivers.browser.webdriver import open_webdriver_tab
from parity.run.drivers.http.agent_server import settle_phase_of_exit, stop, wait_until_ready
from parity.run.drivers.program import Program, launched
from parity.run.drivers.virtual_display import VirtualDisplay, virtual_display
from parity.run.process.environment import check_skip_allowed
from parity.run.process.launch import Process
from parity.run.services.relay import relay_to
from parity.run.stage import Stage
from parity.scenario.model import Scenario

_NO_CHROMIUM = "needs Chromium, which is not on PATH (apt install chromium, or playwright install chromium)"
_NO_XVFB = "needs Xvfb, which is not on PATH (apt install xvfb)"
_FIRST_X_PORT = 6000


@dataclass(frozen=True)
class Browser(Driver):
    program: Program

    def check(self) -> None:
        self.program.check()
        if self.program.agent.attach != "webdriver" and not find_spec("playwright"):
            raise ParityError(
                f"agents.{self.program.name}: it needs an extra: pip install 'agent-parity[browser]'."
            )
        check_skip_allowed(self.program.name, self._why_absent())

    def why_not(self, scenario: Scenario) -> str | None:
        if not scenario.browser:
            return 'has driver = "browser", and the scenario has no "browser" actions'
        if any(step.interrupt for step in scenario.steps):
            return "has a page, and cannot be interrupted. Click its own button for that"
        return self._why_absent()

    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        program = self.program
        reason = self.why_not(stage.scenario)
        if reason:
            raise ParityError(f"{program.name} {reason}. Use another scenario, or change the agent.")
        stage.begin_turn(stage.scenario.all_turns[0])
        command = program.command(stage, program.agent.command, "", has_stdin=False)
        async with AsyncExitStack() as stack:
            environment = await self._start_display(stage, stack) | command.environment
            command = replace(command, is_server=True, environment=environment)
            process = await stack.enter_async_context(launched(command, stage, listener))
            launch = await self._play_on_page(stage, process)
            await stop(process)
        stage.end_turn(replace(launch, stderr=process.stdout.text() + process.stderr.text() + launch.stderr))

    def _why_absent(self) -> str | None:
        if self.program.agent.attach:
            return _NO_XVFB if sys.platform == "linux" and not shutil.which("Xvfb") else None
        if not find_spec("playwright"):
            return "needs an extra: pip install 'agent-parity[browser]'"
        from parity.run.drivers.browser.chromium import shared_chromium

        return None if shared_chromium().program else _NO_CHROMIUM

    async def _start_display(self, stage: Stage, stack: AsyncExitStack) -> dict[str, str]:
        """Start a display for an app, and return the variables that lead to it.

        Each run has its own, since apps on one display would take each other's focus. It is reached by a
        port, which also leads into a sandbox.
        """
        if not self.program.agent.attach or sys.platform != "linux":
            return {}
        display: VirtualDisplay = await in_thread(stack.enter_context, virtual_display())
        port = stage.services.network.serve_on(relay_to(display.address, 0))
        return display.environment | {"DISPLAY": f"127.0.0.1:{port - _FIRST_X_PORT}"}

    async def _play_on_page(self, stage: Stage, process: Process) -> Launch:
        agent = self.program.agent
        must_stop = asyncio.Event()
        session = PageSession(stage, stage.scenario.browser or [])
        stage.driver_fields["pages"] = session.pages
        problem = await wait_until_ready(process, agent.ready, self.program.values(stage), agent.timeout)
        if problem:
            await session.note_stop("it was never ready")
            phase = settle_phase_of_exit(process) if process.exit.done() else "timeout"
            return Launch(phase, _exit_code(process), "", f"\nparity: {problem}\n")
        problem = ""
        async with AsyncExitStack() as stack:

            async def play() -> None:
                nonlocal problem
                try:
                    tab = await stack.enter_async_context(self._open_tab(stage, process))
                    await session.play(tab)
                except TabError as error:
                    problem = str(error)

            async def wait_past_exit() -> None:
                """Wait a little past the agent's exit, since its last output may still be on its way."""
                await asyncio.shield(process.exit)
                await sleep_active_time(2 * QUIET_SECONDS)

            with stage.watching(lambda _: must_stop.set()) as watchdog:
                await wait_for_first(play(), must_stop.wait(), wait_past_exit())
            if not session.played_all:
                await session.note_stop(problem)
            if process.exit.done():
                phase = settle_phase_of_exit(process)
            else:
                phase = "completed" if session.played_all else "failed"
            return Launch(watchdog.phase(phase), _exit_code(process), session.last_text, "")

    @asynccontextmanager
    async def _open_tab(self, stage: Stage, process: Process) -> AsyncIterator[Tab]:
        agent = self.program.agent
        values = self.program.values(stage)
        port = int(values["listen_port"])
        if agent.attach == "webdriver":
            async with open_webdriver_tab(process, port, fill_json(agent.capabilities or {}, values)) as tab:
                yield tab
            return
        from parity.run.drivers.browser.devtools import attach_to_app, open_browser_tab

        if agent.attach:
            async with attach_to_app(process, port) as tab:
                yield tab
            return
        has_namespaces = stage.services.network.is_private
        async with open_browser_tab(process, stage.services, is_confined=has_namespaces) as browser_tab:
            await browser_tab.open(f"http://127.0.0.1:{port}{fill(agent.page or '/', values)}")
            yield browser_tab


def _exit_code(process: Process) -> int | None:
    return process.exit.result() if process.exit.done() else None
