"""What a scenario becomes for a pair of agents, given the first request of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from parity.base import jsontext
from parity.base.patterns import PLACEHOLDER
from parity.base.userfile import plain
from parity.config.agent import Tool, Traits
from parity.config.policy import Fuzz
from parity.config.project import Config
from parity.generate.callable_tools import Toolbox, sort_tools, takes_over
from parity.generate.own_tool_calls import OwnCalls
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.structured_answers import OutputSchema
from parity.scenario.adapting import Adaptation
from parity.scenario.model import Scenario
from parity.trace.model import Trace


@dataclass(frozen=True)
class Pair:
    """Both agents will run the calls, also where only the reference runs now, for a baseline."""

    agents: Sequence[Traits]
    limits: Fuzz

    @property
    def is_confined(self) -> bool:
        return all(agent.wants_sandbox for agent in self.agents)

    def basis(self, scenario: Scenario, *, is_confined: bool) -> str:
        limits = [sorted(self.limits.allow), self.limits.values, is_confined]
        tools = scenario.own_tools and [plain(scenario.own_tools), scenario.requires, limits]
        return jsontext.digest([tools, scenario.fit_answers])


def is_out_of_date(made: Adaptation | None, scenario: Scenario, config: Config) -> bool:
    """What was adapted for use outside the sandbox can be played in it too."""
    pair = Pair(config.pair, config.fuzz)
    bases = (pair.basis(scenario, is_confined=each) for each in (pair.is_confined, False))
    return made is not None and made.basis not in bases


def could_adapt(scenario: Scenario, reference: Trace, agent: Traits) -> bool:
    """Whether any run of the reference shows that the scenario does not suit it as it is written."""
    has_tools = bool(reference.tool_schemas)
    return bool((has_tools and _lacking(scenario, reference)) or _output(scenario, reference, agent))


def adaptation(scenario: Scenario, greetings: Sequence[Trace], pair: Pair) -> Adaptation | None:
    """The reference's comes first. The candidate's can only rule a tool out, and a baseline has none."""
    reference, agent, files = greetings[0], pair.agents[0], dict[str, str]()
    steps = written = [turn.model for turn in scenario.all_turns]
    if scenario.own_tools and (lacking := _lacking(scenario, reference)):
        toolbox = _toolbox(greetings, pair)
        if scenario.own_tools.spoil:
            alike = [t for t in toolbox.tools if len({_rewriting(each, t.name) for each in pair.agents}) == 1]
            toolbox = replace(toolbox, tools=alike)
        if not toolbox.tools:
            return None
        calls = OwnCalls(toolbox, scenario.own_tools)
        steps, files = [[*calls.steps(turn, lacking)] for turn in steps], calls.files
    if output := _output(scenario, reference, agent):
        steps = [[*map(output.fitted, turn)] for turn in steps]
    basis = pair.basis(scenario, is_confined=pair.is_confined)
    return None if steps == written else Adaptation(steps=steps, files=files, basis=basis)


def answer_tools(reference: Trace, agent: Traits) -> set[str]:
    """Those that only carry the answer, so that a call to one ends the turn."""
    output = OutputSchema.of(reference)
    names = [output and output.tool, agent.answer and agent.answer.call and agent.answer.call.name]
    # Some agents end with a command, whose tool is for more than that.
    return {name for name in names if isinstance(name, str)} - PACK_TOOLS.keys()


def _lacking(scenario: Scenario, reference: Trace) -> set[str]:
    return set(scenario.requires) - set(reference.tool_schemas or {}) if scenario.own_tools else set()


def _rewriting(agent: Traits, tool: str) -> frozenset[str]:
    """The templates that would make a sound argument of a spoilt one, as `{workspace}/{path}` does."""
    templates = (jsontext.dumps(each) for each in agent.tools.get(tool, Tool()).args.values())
    return frozenset(
        t for t in templates if PLACEHOLDER.search(t) and not PLACEHOLDER.fullmatch(t.strip('"'))
    )


def _output(scenario: Scenario, reference: Trace, agent: Traits) -> OutputSchema | None:
    """An `answer` in the config says it better."""
    return OutputSchema.of(reference) if scenario.fit_answers and not agent.answer else None


def _toolbox(greetings: Sequence[Trace], pair: Pair) -> Toolbox:
    reference, agent, limits = greetings[0], pair.agents[0], pair.limits
    offers = [(t.tool_schemas or {}, each.tools) for t, each in zip(greetings, pair.agents, strict=False)]
    toolbox = sort_tools(offers, ["*"] if pair.is_confined else limits.allow, limits.values)
    answers = answer_tools(reference, agent)
    wanted = {*limits.allow, *PACK_TOOLS}
    tools = [
        t for t in toolbox.tools if t.name not in answers and (t.name in wanted or not takes_over(t.name))
    ]
    # That the candidate lacks a tool is a finding already, which a call to it would only repeat.
    shared = [tool for tool in tools if all(tool.name in offered for offered, _ in offers)]
    return replace(toolbox, tools=shared or tools)
