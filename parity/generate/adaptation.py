"""Adapting a scenario to the tools and the output schema that a pair of agents showed in a greeting."""

from collections.abc import Sequence
from dataclasses import dataclass

from parity.base import jsontext
from parity.base.patterns import PLACEHOLDER
from parity.base.validation import to_plain_data
from parity.config.agent import AgentTraits, Tool
from parity.config.policy import Fuzz
from parity.config.project import Config
from parity.generate.argument_purposes import split_name
from parity.generate.offered_tools import OfferedTools
from parity.generate.own_tool_calls import OwnToolCalls
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.structured_answers import OutputSchema
from parity.generate.toolbox import Toolbox, make_toolbox
from parity.scenario.adaptation import Adaptation
from parity.scenario.model import Scenario
from parity.trace.model import Trace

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

    def basis(self, scenario: Scenario, *, is_sandboxed: bool) -> str:
        """Return a digest of the keys in the scenario and the config that decide an adaptation."""
        tools = None
        if scenario.own_tools:
            limits = [sorted(self.limits.allow), self.limits.values, is_sandboxed]
            tools = [to_plain_data(scenario.own_tools), scenario.requires, limits]
        return jsontext.digest([tools, scenario.fit_answers])


@dataclass(frozen=True)
class DiscoveredTools:
    """What a pair offers its model. Both the pack's adapted calls and the fuzzer's are made from this."""

    pair: Pair
    # The reference's comes first. The candidate's can only rule a tool out, and a baseline has none.
    greetings: Sequence[Trace]

    @property
    def offers(self) -> list[OfferedTools]:
        runs = zip(self.greetings, self.pair.agents, strict=False)
        return [OfferedTools.of(trace, agent) for trace, agent in runs]

    @property
    def output_schema(self) -> OutputSchema | None:
        """The schema that answers must be fitted to, if there is one."""
        return _output_schema(self.greetings[0], self.pair.agents[0])

    @property
    def toolbox(self) -> Toolbox:
        """Every tool that may be called, except those that only carry the answer."""
        limits = self.pair.limits
        allow = ["*"] if self.pair.is_sandboxed else limits.allow
        return make_toolbox(self.offers, allow, limits.values).without(self._answer_tools())

    def lacking(self, scenario: Scenario) -> set[str]:
        """Return the tools that `scenario` requires and the reference does not offer."""
        return _lacking_tools(scenario, self.greetings[0])

    def adapt(self, scenario: Scenario) -> Adaptation | None:
        """Return how `scenario` is played on this pair, or None if it stays as it is written."""
        written = [turn.model for turn in scenario.all_turns]
        steps = written
        files: dict[str, str] = {}
        lacking = self.lacking(scenario)
        if scenario.own_tools and lacking:
            toolbox = self._stand_ins()
            if scenario.own_tools.spoil:
                toolbox = toolbox.without(self._tools_mapped_differently())
            if not toolbox.tools:
                return None
            calls = OwnToolCalls(toolbox, scenario.own_tools)
            steps = [calls.replace_calls(turn, lacking) for turn in steps]
            files = calls.files
        output_schema = self.output_schema if scenario.fit_answers else None
        if output_schema:
            steps = [list(map(output_schema.fit, turn)) for turn in steps]
        if steps == written:
            return None
        basis = self.pair.basis(scenario, is_sandboxed=self.pair.is_sandboxed)
        return Adaptation(steps=steps, files=files, basis=basis)

    def _answer_tools(self) -> set[str]:
        """Return the tools that only carry the answer, so that a call to one ends the turn."""
        names = set()
        output_schema = OutputSchema.of(self.greetings[0])
        if output_schema and output_schema.tool:
            names.add(output_schema.tool)
        answer = self.pair.agents[0].answer
        if answer and answer.call:
            names.add(answer.call.name)
        # Some agents end with a command, whose tool is for more than that.
        return names - PACK_TOOLS.keys()

    def _stand_ins(self) -> Toolbox:
        """Return the tools that can take the place of one that the reference lacks."""
        offers = self.offers
        names = offers[0].declared.keys()
        chosen = {*self.pair.limits.allow, *PACK_TOOLS}
        toolbox = self.toolbox.without([name for name in names - chosen if _takes_over_the_run(name)])
        # That the candidate lacks a tool is a finding already, which a call to it would only repeat.
        unshared = [name for name in names if any(name not in offer.declared for offer in offers)]
        shared = toolbox.without(unshared)
        return shared if shared.tools else toolbox

    def _tools_mapped_differently(self) -> set[str]:
        """Return the tools for which only one side's mapping would repair a spoilt argument."""
        names = set()
        for name in self.offers[0].declared:
            templates = {_repairing_templates(agent, name) for agent in self.pair.agents}
            if len(templates) > 1:
                names.add(name)
        return names


def is_out_of_date(made: Adaptation | None, scenario: Scenario, config: Config) -> bool:
    """Return whether the scenario or the config has changed in a way that bears on a stored adaptation."""
    if made is None:
        return False
    pair = Pair(config.pair, config.fuzz)
    current = pair.basis(scenario, is_sandboxed=pair.is_sandboxed)
    # What was adapted for use outside the sandbox can be played in it too.
    unsandboxed = pair.basis(scenario, is_sandboxed=False)
    return made.basis not in (current, unsandboxed)


def needs_adapting(scenario: Scenario, reference: Trace, agent: AgentTraits) -> bool:
    """Return whether a run of the reference shows that the scenario does not suit it as it is written."""
    if scenario.own_tools and reference.tool_schemas and _lacking_tools(scenario, reference):
        return True
    return scenario.fit_answers and _output_schema(reference, agent) is not None


def _lacking_tools(scenario: Scenario, reference: Trace) -> set[str]:
    return set(scenario.requires) - set(reference.tool_schemas or {})


def _output_schema(reference: Trace, agent: AgentTraits) -> OutputSchema | None:
    # An `answer` in the config gives the form better than a value that is made from the schema.
    return None if agent.answer else OutputSchema.of(reference)


def _takes_over_the_run(tool: str) -> bool:
    return any(word in _TAKES_OVER_THE_RUN.split() for word in split_name(tool))


def _repairing_templates(agent: AgentTraits, tool: str) -> frozenset[str]:
    """Return the templates that make a sound argument of a spoilt one, as `{workspace}/{path}` does."""
    repairing = set()
    for value in agent.tools.get(tool, Tool()).args.values():
        template = jsontext.dumps(value)
        if PLACEHOLDER.search(template) and not PLACEHOLDER.fullmatch(template.strip('"')):
            repairing.add(template)
    return frozenset(repairing)
