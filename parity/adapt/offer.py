"""What a scenario becomes for a pair of agents, given the first request of each."""

from collections.abc import Sequence
from dataclasses import replace

from parity.adapt.answers import OutputSchema
from parity.adapt.calls import OwnCalls
from parity.adapt.pack_tools import PACK_TOOLS
from parity.adapt.toolbox import Toolbox, sort_tools, takes_over
from parity.base import jsontext
from parity.base.patterns import PLACEHOLDER
from parity.config.agent import AgentConfig, Tool, Traits
from parity.config.policy import Fuzz
from parity.config.project import Config, Rules
from parity.scenario.adapting import Adaptation
from parity.scenario.model import Scenario
from parity.trace.model import Trace


def could_adapt(scenario: Scenario, reference: Trace, agent: Traits) -> bool:
    """Whether any run of the reference shows that the scenario does not suit it as it is written."""
    has_tools = bool(reference.tool_schemas)
    return bool((has_tools and _lacking(scenario, reference)) or _output(scenario, reference, agent))


def adaptation(scenario: Scenario, sides: Sequence[tuple[Trace, Traits]], rules: Rules) -> Adaptation | None:
    """The first side is the reference. Another can only rule a tool out."""
    (reference, agent), files = sides[0], dict[str, str]()
    steps = written = [turn.model for turn in scenario.all_turns]
    if scenario.own_tools and (lacking := _lacking(scenario, reference)):
        toolbox = _toolbox(sides, rules.fuzz if isinstance(rules, Config) else Fuzz())
        if scenario.own_tools.spoil:
            # A baseline is recorded with no run of the candidate, but its config is known.
            agents = (
                [each for _, each in sides] if sides[1:] or not isinstance(rules, Config) else [*rules.pair]
            )
            alike = [
                tool for tool in toolbox.tools if len({_rewriting(each, tool.name) for each in agents}) == 1
            ]
            toolbox = replace(toolbox, tools=alike)
        if not toolbox.tools:
            return None
        calls = OwnCalls(toolbox, scenario.own_tools)
        steps, files = [[*calls.steps(turn, lacking)] for turn in steps], calls.files
    if output := _output(scenario, reference, agent):
        steps = [[*map(output.fitted, turn)] for turn in steps]
    return None if steps == written else Adaptation(steps=steps, files=files)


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


def _toolbox(sides: Sequence[tuple[Trace, Traits]], limits: Fuzz) -> Toolbox:
    is_confined = all(isinstance(agent, AgentConfig) and agent.sandbox for _, agent in sides)
    offers = [(trace.tool_schemas or {}, agent.tools) for trace, agent in sides]
    toolbox = sort_tools(offers, ["*"] if is_confined else limits.allow, limits.values)
    reference, agent = sides[0]
    output = OutputSchema.of(reference)
    answers = {output and output.tool, agent.answer and agent.answer.call and agent.answer.call.name}
    wanted = {*limits.allow, *PACK_TOOLS}
    tools = [
        t for t in toolbox.tools if t.name not in answers and (t.name in wanted or not takes_over(t.name))
    ]
    # That the candidate lacks a tool is a finding already, which a call to it would only repeat.
    shared = [tool for tool in tools if all(tool.name in offered for offered, _ in offers)]
    return replace(toolbox, tools=shared or tools)
