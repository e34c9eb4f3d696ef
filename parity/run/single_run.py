"""One run of an agent, from empty folders to a recording."""

import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from parity.base.event_loops import in_thread
from parity.base.secret_masking import Secrets
from parity.run.agent_setup import AgentSetup
from parity.run.drivers.program import Program
from parity.run.folders import Folders, throwaway_folders
from parity.run.process.environment import given_secrets
from parity.run.process.install import Install
from parity.run.process.launch import Slot
from parity.run.process.resident.resident import Resident
from parity.run.process.resident.skipped_waits import SkippedWaits
from parity.run.process.sandbox.code_copy import link_surroundings, make_copy, make_private_tmp
from parity.run.process.sandbox.confinement import DEFAULT_PORT, Confinement
from parity.run.process.sandbox.extra_access import (
    ExtraAccess,
    access_shown,
    copies_of_all_code,
    reserve_ports,
)
from parity.run.process.tracers.borrowed_code import check_runs_own_code
from parity.run.process.tracers.bundles import imported_scripts, known_bundles, why_too_large
from parity.run.process.tracers.hits import Hits
from parity.run.process.tracers.layout import find_layout
from parity.run.process.tracers.tracing import Tracing, why_untraceable
from parity.run.process.warm.fork_server import ForkServer, NotWarm
from parity.run.recording import Recording
from parity.run.scenario_commands import ScenarioCommands
from parity.run.services.service_set import ServiceSet
from parity.run.stage import Stage
from parity.scenario.model import Scenario

Host = ForkServer | Resident


@dataclass(frozen=True)
class SingleRun:
    setup: AgentSetup
    scenario: Scenario
    slot: Slot
    # What stays from one run to the next, for a run that is not cold.
    host: Host | None = None
    # What earlier runs have shown that the agent needs in the sandbox.
    access: ExtraAccess = field(default_factory=ExtraAccess)
    # Asks for the proxy also where the config declares no host.
    with_proxy: bool = False

    async def play(self) -> tuple[Recording, ExtraAccess]:
        """Return the recording, and the access that the agent was seen to need."""
        async with reserve_ports(self.access.ports), self._set_up_stage() as (program, stage, listener):
            commands = ScenarioCommands(program, stage, listener)
            await commands.set_up()
            await stage.services.snapshot_databases()
            await self.setup.driver_for(program).play(stage, listener)
            if program.resident:
                await program.resident.end_run()
            await stage.services.snapshot_databases()
            await commands.probe()
            shown = self._access_shown(stage)
            if self.host:
                _check_can_be_warm(shown, stage)
            hits = self._read_hits(program.tracing) if program.tracing else None
            return replace(stage.recording(), is_warm=self.host is not None, hits=hits), shown

    async def open_fork_server(self) -> None:
        """Start the fork server's process in the surroundings of this run, in the place of the agent."""
        assert isinstance(self.host, ForkServer)
        async with self._set_up_stage() as (program, stage, _), self.slot:
            command = program.command(stage, program.agent.command, "", has_stdin=False)
            confined = replace(command, sandbox=stage.sandbox_prefix(command.cache))
            await self.host.open(confined, self.setup.agent.timeout)
            _check_can_be_warm(self._access_shown(stage), stage)

    @asynccontextmanager
    async def _set_up_stage(self) -> AsyncIterator[tuple[Program, Stage, socket.socket | None]]:
        setup = self.setup
        agent = setup.agent
        host = self.host
        resident = host if isinstance(host, Resident) else None
        is_private = setup.has_private_network
        async with AsyncExitStack() as stack:
            folders = host.folders if host else stack.enter_context(throwaway_folders())
            listener = None if is_private else stack.enter_context(setup.listen(host.port if host else 0))
            services = ServiceSet(agent, folders, stack, is_private=is_private)
            services.log.sources = setup.sources
            services.answers_undeclared_hosts = setup.answers_undeclared_hosts
            services.network.earlier_ports = resident.other_ports if resident else []
            with_proxy = self.with_proxy or bool(resident and resident.has_proxy)
            await services.open(setup.declared_services, self.scenario, with_proxy=with_proxy)
            given_secret_values = Secrets([*given_secrets(agent, setup.root), *services.passwords])
            services.log.secrets.update(given_secret_values)
            port = listener.getsockname()[1] if listener else (agent.port or DEFAULT_PORT)
            if host:
                host.port = port
            if resident:
                resident.other_ports = services.network.ports
                resident.has_proxy = with_proxy
            mark = resident.session_mark if resident else ""
            install = setup.install
            stage = Stage(
                agent,
                self.scenario,
                folders,
                port,
                masks=setup.masks,
                machine=setup.machine_folders,
                install=install,
                redact=lambda text: setup.hide(given_secret_values.hide_known(text.replace(mark, ""))),
                model=setup.model,
                slot=self.slot,
                uses_folders=True,
                runs_commands=True,
                services=services,
                confinement=await self._confinement(folders),
                waits=SkippedWaits(folders) if resident else None,
            )
            tracing = self._tracing(folders, install)
            if tracing:
                tracing.put_files()
            fork = host.fork if isinstance(host, ForkServer) else None
            program = replace(setup.program, fork=fork, resident=resident, tracing=tracing)
            program.write_home_files(stage)
            yield program, stage, listener

    async def _confinement(self, folders: Folders) -> Confinement | None:
        setup = self.setup
        sandbox = setup.sandbox
        if not sandbox:
            return None
        access = ExtraAccess() if self.host else self.access
        writable = setup.program.writable()
        with_links = not sandbox.has_namespaces
        if not setup.is_repeatable:
            access |= copies_of_all_code(setup.code_folders, folders)
        copies = []
        for folder in sorted(access.copies):
            copies.append(await in_thread(make_copy, folder, folders.code, writable, with_links))
        if with_links:
            link_surroundings(copies, folders.code)
        elif access.uses_tmp:
            needed = [*setup.code_folders, Path(sys.prefix), Path(__file__)]
            mounted = [folders.run, *writable, *access.copies]
            copies.insert(0, make_private_tmp(folders.code, needed, mounted))
        return Confinement(sandbox, folders, writable, copies, sorted(access.ports))

    def _tracing(self, folders: Folders, install: Install | None) -> Tracing | None:
        setup = self.setup
        agent = setup.program.agent
        if not (install and agent.coverage):
            return None
        layout = find_layout(agent.command, install, setup.release, setup.root)
        if setup.identity not in known_bundles:
            known_bundles[setup.identity] = why_too_large(imported_scripts(layout), layout)
        why_not = known_bundles[setup.identity] or why_untraceable(agent.command, install.entry)
        return Tracing(folders, layout, setup.watch, why_not)

    def _read_hits(self, tracing: Tracing) -> Hits:
        hits = tracing.hits()
        if self.setup.release:
            check_runs_own_code(self.setup.release, hits)
        # A bundle behind a wrapper such as `npm start` shows only now.
        too_large = why_too_large(sorted({script.path for script in hits.node}), hits.layout)
        if too_large:
            known_bundles[self.setup.identity] = too_large
            return Hits(layout=hits.layout, why_none=too_large)
        return hits

    def _access_shown(self, stage: Stage) -> ExtraAccess:
        has_asked = bool(stage.player.exchanges) or not stage.scenario.steps
        return access_shown(stage.guard_events, self.setup.code_folders, stage.folders, has_asked=has_asked)


def _check_can_be_warm(access: ExtraAccess, stage: Stage) -> None:
    """Raise if the agent needs something per run, since a host's sandbox lasts for many."""
    if access.copies or access.uses_tmp:
        raise NotWarm("it writes beside its code or in /tmp, of which each run needs a copy")
    if stage.guard_events.ports:
        raise NotWarm("it listens on a port of its choice, at which runs take turns under Landlock")
