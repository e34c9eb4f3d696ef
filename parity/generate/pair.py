"""The two agents that will run made-up calls, and what may be called on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from parity.base import Json, jsontext
from parity.base.validation import to_plain_data
from parity.config.agent import AgentConfig, AgentTraits
from parity.config.policy import Fuzz
from parity.generate.argument_purposes import split_name
from parity.generate.offered_tools import OfferedTools
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.toolbox import Toolbox, make_toolbox
from parity.model.output_schema import OutputSchema
from parity.scenario.adaptation import NEXT_TURN
from parity.scenario.model import Scenario

# A tool with such a word in its name may wait for someone, or put requests of its own to the model.
# That is no matter of safety, but it makes the tool a poor stand-in for a plain one.
_TAKES_OVER_THE_RUN = (
    "shell bash sh exec execute run command cmd script spawn process pid kill signal terminal eval install "
    "git docker sleep wait reboot shutdown restart agent subagent task delegate handoff transfer mcp web ask "
    "plan"
)


@dataclass(frozen=True)
class Pair:
    """The agents that will run the calls, and the user's limits on those calls.

    The candidate counts also where only the reference runs now, for a baseline.
    """

    agents: Sequence[AgentTraits]
    limits: Fuzz

    @property
    def is_sandboxed(self) -> bool:
        return all(agent.wants_sandbox for agent in self.agents)

    @property
    def can_change_nothing(self) -> bool:
        """Whether no call can have an effect that outlasts its run."""
        has_writable = any(isinstance(agent, AgentConfig) and agent.writable for agent in self.agents)
        return self.is_sandboxed and not has_writable

    @property
    def are_servers(self) -> bool:
        """Whether a new session costs a request, and not a launch."""
        return all(isinstance(agent, AgentConfig) and agent.driver == "http" for agent in self.agents)

    @property
    def named_requests(self) -> list[str]:
        """The requests that both configs name for a turn to send, such as an approval."""
        names = [set(agent.requests) if isinstance(agent, AgentConfig) else set() for agent in self.agents]
        return sorted(set.intersection(*names) - {NEXT_TURN}) if self.can_change_nothing else []

    def basis(self, scenario: Scenario, *, is_sandboxed: bool) -> str:
        """Return a digest of the keys in the scenario and the config that decide an adaptation."""
        limits = [sorted(self.limits.allow), self.limits.values, is_sandboxed]
        if scenario.tour:
            is_harmless = is_sandboxed and self.can_change_nothing
            return jsontext.digest([scenario.tour, limits, is_harmless and self.named_requests])
        tools = [to_plain_data(scenario.own_tools), scenario.requires, limits] if scenario.own_tools else None
        return jsontext.digest([tools, scenario.fit_answers])

    def offers(self, *declarations: Mapping[str, Json]) -> list[OfferedTools]:
        """Return what each agent offers whose declarations are given. The reference's come first."""
        return [
            OfferedTools(tools, agent.tools) for tools, agent in zip(declarations, self.agents, strict=False)
        ]

    def toolbox(self, offers: Sequence[OfferedTools], output: OutputSchema | None) -> Toolbox:
        """Return every tool that may be called, except those that only carry the answer."""
        answer = self.agents[0].answer
        answer_tools = {output.tool if output else None, answer.call.name if answer and answer.call else None}
        allow = ["*"] if self.is_sandboxed else self.limits.allow
        toolbox = make_toolbox(offers, allow, self.limits.values)
        # Some agents end with a command, whose tool is for more than that.
        return toolbox.without([name for name in answer_tools if name and name not in PACK_TOOLS])


def may_take_over_the_run(tool: str) -> bool:
    return any(word in _TAKES_OVER_THE_RUN.split() for word in split_name(tool))
