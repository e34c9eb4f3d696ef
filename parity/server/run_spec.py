"""Resolves a request for a new run, and refuses a scenario that cannot be played over HTTP."""

from dataclasses import dataclass

from parity.config.agent import AgentConfig, AgentTraits
from parity.config.project import Config
from parity.scenario.model import Scenario
from parity.server.messages import NewRun
from parity.server.project_lookup import ProjectLookup
from parity.server.refusal import Refusal
from parity.suite.safety_checks import why_not_allowed


@dataclass(frozen=True)
class RunSpec:
    """A request for a run, with its scenario and its agent looked up."""

    request: NewRun
    lookup: ProjectLookup
    scenario: Scenario
    agent: AgentConfig | None

    @classmethod
    def from_request(cls, request: NewRun, lookup: ProjectLookup) -> "RunSpec":
        scenario = lookup.scenario(request.scenario)
        agent = lookup.agent(request.agent)
        reason = why_unplayable(scenario, agent)
        if reason:
            raise Refusal("unplayable", f"The scenario cannot be played over HTTP: {reason}.")
        # The client starts the agent, so the agent is not in parity's sandbox.
        allowed_tools = lookup.rules.fuzz.allow if isinstance(lookup.rules, Config) else []
        unsafe = why_not_allowed(scenario, [AgentTraits()], allowed_tools)
        if unsafe:
            raise Refusal("unplayable", f"The scenario cannot be played over HTTP: {unsafe.text}.")
        return cls(request, lookup, scenario, agent)

    @property
    def traits(self) -> AgentTraits:
        """The agent's settings, without those that cannot apply when the client starts the agent."""
        if self.agent is None:
            return AgentTraits()
        # The client says what the final text is.
        cleared = {"final_text": None}
        if not self.request.workspace:
            # The agent keeps its session store in a home of its own.
            cleared["session"] = None
        return self.agent.model_copy(update=cleared)


def why_unplayable(scenario: Scenario, agent: AgentConfig | None = None) -> str | None:
    """Return why the scenario needs parity to start the agent, or None if a client can play it."""
    if scenario.tier != "scripted":
        return f"it is a {scenario.tier} scenario, and the service plays only scripted ones"
    if any(turn.permissions for turn in scenario.all_turns):
        return "it answers permission requests, which only the ACP driver sees"
    if any(step.interrupt for step in scenario.steps):
        return "it interrupts the agent, and the service has no process to signal"
    agent_probes = agent.probes if agent else {}
    probes = [agent_probes.get(name, probe) for name, probe in scenario.probes.items()]
    if scenario.setup or any(probe.command for probe in probes):
        return "it has commands, and the service runs none"
    if scenario.services or scenario.needs_a_server:
        return "it has services or sessions, which need parity to start the agent"
    return None
