"""Running one agent on one scenario: whether it can be run, and as many runs as a recording takes."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Self

from parity.base.errors import ParityError
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.config.services import why_unmatched
from parity.run.agent_setup import AgentSetup
from parity.run.process.environment import check_skip_allowed
from parity.run.process.launch import NO_LIMIT, Slot
from parity.run.process.resident.resident import Resident
from parity.run.process.sandbox.detection import no_sandbox_error
from parity.run.process.sandbox.extra_access import (
    known_access,
)
from parity.run.recording import Recording
from parity.run.services.host_proxy import certificate_authority
from parity.run.services.undeclared_hosts import is_answered
from parity.run.single_run import Host, SingleRun
from parity.run.stage import scripted_model
from parity.scenario.model import Scenario
from parity.versions.release import release_in

NO_VERSION = "unknown: the version command failed"
# A run that shows that the agent needs some access may end before it shows the next such need.
_MAX_ATTEMPTS = 4


@dataclass(frozen=True)
class Runner(AgentSetup):
    @classmethod
    def of(cls, project: ProjectFolder, name: str) -> Self:
        config = project.config
        release = release_in(project, name)
        agent = config.agents[name]
        return cls(name, agent, project.root, config.masks, services=config.services, release=release)

    def check(self) -> None:
        """Raise now for a set-up in which no run could start."""
        if self.release:
            self.release.prepare()
        self.driver.check()
        self._check_sandbox()
        for service in self.declared_services:
            service.check()
            check_skip_allowed(f"services.{service.name}:", service.why_absent())
        hosts = [each.host for each in self.services.values() if each.host]
        if isinstance(self.agent, AgentConfig):
            hosts += self.agent.model_hosts
        if hosts:
            if not self.sandbox:
                raise ParityError(
                    f"agents.{self.name}: serving {hosts[0]} needs the sandbox. Without it, an agent "
                    "that ignores the proxy would reach the real host. Run it in one."
                )
            certificate_authority()
        if self.shared_port:
            self.listen().close()

    def in_mode_for(self, scenario: Scenario) -> Self:
        """Return the runner for this scenario: with the agent's `terminal` command, if that applies."""
        if scenario.terminal and isinstance(self.agent, AgentConfig) and self.agent.terminal:
            return replace(self, agent=self.agent.in_terminal, may_be_warm=False)
        return self

    def why_not(self, scenario: Scenario) -> str | None:
        """Return why the agent cannot run this scenario here, or None if it can."""
        runner = self.in_mode_for(scenario)
        if runner is not self:
            return runner.why_not(scenario)
        other_driver = self._why_another_driver(scenario)
        if other_driver:
            return other_driver
        unsafe = self._why_unsafe(scenario)
        if unsafe:
            return unsafe
        for service in self.declared_services:
            absent = service.why_absent()
            if absent:
                return absent
        reason = self.driver.why_not(scenario)
        return f"{self.name} {reason}" if reason else None

    def is_of_the_kind_for(self, scenario: Scenario) -> bool:
        """Return whether this kind of agent can play the scenario, on a machine that has all it needs."""
        runner = self.in_mode_for(scenario)
        if runner._why_another_driver(scenario):
            return False
        # A driver that can do the actions lacks only a terminal or a browser.
        return bool(scenario.actions) or not runner.driver.why_not(scenario)

    def _why_another_driver(self, scenario: Scenario) -> str | None:
        driver = self.agent.driver if isinstance(self.agent, AgentConfig) else None
        if scenario.terminal and driver != "terminal":
            return f'{self.name} does not have driver = "terminal", or a "terminal" command'
        if scenario.browser and driver != "browser":
            return f'{self.name} does not have driver = "browser"'
        if any(turn.permissions for turn in scenario.all_turns) and driver != "acp":
            return f'{self.name} does not have driver = "acp", so it cannot be given "permissions"'
        if driver != "http" and scenario.needs_a_server:
            keys = '"session", "restart", "overlap" or "send"'
            return f'{self.name} does not have driver = "http", so it has no {keys}'
        return None

    async def run(self, scenario: Scenario, slot: Slot = NO_LIMIT, host: Host | None = None) -> Recording:
        """Run the scenario, and run it again if the agent turned out to need more access in the sandbox."""
        runner = self.in_mode_for(scenario)
        if runner is not self:
            return await runner.run(scenario, slot)
        if scenario.tier in ("cassette", "live") and self.model is scripted_model:
            raise ParityError(
                f"A {scenario.tier} scenario has no script. Use parity run, or Project.compare with its name."
            )
        problem = why_unmatched(scenario, self.services) or self._why_unsafe(scenario)
        if problem:
            raise ParityError(problem)
        self._check_sandbox()
        self.check_origin(scenario)
        for _ in range(_MAX_ATTEMPTS):
            access = known_access[self.identity]
            recording, shown = await SingleRun(self, scenario, slot, host, access).play()
            if not self.is_repeatable:
                return recording
            known_access[self.identity] |= shown
            if access | shown == access:
                break
        if self._tried_undeclared_host(recording):
            # Only this run gets the proxy, so that no run depends on which others came before it.
            # A resident agent keeps it, since it would have to start again for each such run.
            resident = host if isinstance(host, Resident) and host.renew() else None
            proxied, _ = await SingleRun(
                self, scenario, slot, resident, access | shown, with_proxy=True
            ).play()
            if any("host" in call.sent for call in proxied.trace.service_calls or []):
                return proxied
        return recording

    def _tried_undeclared_host(self, recording: Recording) -> bool:
        trace = recording.trace
        has_had_proxy = trace.refused_hosts is not None
        if has_had_proxy or trace.never_asked or not self.answers_undeclared_hosts:
            return False
        refusals = [*trace.sandbox_refusals, *trace.aside.refusals]
        hosts = [each.target for each in refusals if each.action == "connect"]
        # A sandbox with no guard shows only that something was refused.
        is_unknown = any(each.action is None for each in refusals)
        return is_unknown or any(is_answered(host, self.program.agent) for host in hosts)

    def check_origin(self, scenario: Scenario) -> None:
        """Raise where the user neither wrote the calls, nor chose to do without a sandbox."""
        if scenario.origin != "user" and self.agent.wants_sandbox and not self.sandbox:
            raise no_sandbox_error(
                f"{scenario.origin.capitalize()} scenarios need a sandbox, since agents run their calls",
                "Or run only the scenarios that you wrote. Or set sandbox = false for both agents: such calls"
                " then go only to read, write, edit and bash, and to the tools under [fuzz] allow.",
            )

    def _check_sandbox(self) -> None:
        if isinstance(self.agent, AgentConfig) and self.agent.sandbox and not self.sandbox:
            raise no_sandbox_error(
                f"agents.{self.name}: sandbox = true demands a sandbox", "Or set sandbox = false."
            )

    async def version(self, run: "Run | None" = None) -> str | None:
        """Return the first line that the `version` command prints. It has the same limits as a run."""
        if self.release and self.release.version:
            return self.release.version
        if not isinstance(self.agent, AgentConfig) or self.agent.version is None:
            return None
        unused = dict.fromkeys(["final_text", "stdin", "request", "attach"])
        changes = {"driver": "headless", "command": self.agent.version, "coverage": False}
        agent = self.agent.model_copy(update=changes | unused)
        runner = replace(self, agent=agent, masks=(), services={}, may_be_warm=False)
        run = run or Runner.run
        recording = await run(runner, Scenario(prompt="", model=[]))
        launch = recording.launches[0]
        lines = (launch.stdout.strip() or launch.stderr.strip()).splitlines()
        return lines[0][:100] if lines and launch.exit_code == 0 else NO_VERSION

    def _why_unsafe(self, scenario: Scenario) -> str | None:
        # For a scenario that is not the user's, `check_origin` raises if there is no sandbox.
        is_left_to_origin = scenario.origin != "user" and self.agent.wants_sandbox
        if not scenario.needs_sandbox or is_left_to_origin or self.sandbox:
            return None
        return f'its commands would really run. Run {self.name} in the sandbox, or remove "needs_sandbox"'


# Carries out one run, here or elsewhere.
Run = Callable[[Runner, Scenario], Coroutine[None, None, Recording]]
