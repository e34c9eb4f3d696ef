"""Adapting a scenario to the tools, the output schema and the side agents on the map of an app."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from parity.base import Json, jsontext
from parity.base.patterns import PLACEHOLDER
from parity.config.agent import AgentTraits, Tool
from parity.config.project import Config
from parity.generate.answer_examples import schema_in_prompt
from parity.generate.app_map import AppMap, MappedAgent, Way
from parity.generate.explorer import host_of_plain_tools
from parity.generate.offered_tools import OfferedTools
from parity.generate.own_tool_calls import OwnToolCalls
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.pair import Pair, may_take_over_the_run
from parity.generate.seen_requests import seen_turns
from parity.generate.structured_answers import fit_answer
from parity.generate.toolbox import Toolbox
from parity.generate.tours import (
    CallMaker,
    as_sessions,
    ways_to_agents,
    ways_with_other_values,
    ways_with_sound_calls,
)
from parity.model.output_schema import OutputSchema
from parity.scenario.adaptation import Adaptation, OwnTools
from parity.scenario.conversations import STEADY_STEP
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.trace.model import Trace


@dataclass(frozen=True)
class DiscoveredApp:
    """What a pair offers its model. Both the pack's adapted calls and the fuzzer's are made from this."""

    pair: Pair
    # The reference's.
    map: AppMap
    # The tools of the candidate's main agent. The pack takes no call from them, since a baseline has none.
    candidate_tools: Mapping[str, Json] = field(default_factory=dict)

    @property
    def offers(self) -> list[OfferedTools]:
        """What the main agents offer, the reference's first."""
        return self._offers_of(self.map.main)

    @property
    def output_schema(self) -> OutputSchema | None:
        """The schema that answers must be fitted to, if there is one."""
        return self._output_schema_of(self.map.main)

    @property
    def answer_schema(self) -> OutputSchema | None:
        """The schema of the answer, also where the model is free to give another."""
        main = self.map.main
        if main is None:
            return None
        return self.output_schema or OutputSchema.among(main.request.tools) or schema_in_prompt(main.request)

    @property
    def needs_fitted_answers(self) -> bool:
        return self.output_schema is not None or len(self.map.agents) > 1

    @property
    def toolbox(self) -> Toolbox:
        """Every tool of the main agent that may be called."""
        return self._toolbox_of(self.map.main)

    def lacking(self, scenario: Scenario) -> set[str]:
        """Return the tools that `scenario` requires and the reference does not offer."""
        return set(scenario.requires) - self.offers[0].declared.keys()

    def needs_whole_map_for(self, scenario: Scenario) -> bool:
        return bool(scenario.tour or (scenario.own_tools and self.lacking(scenario)))

    def adapt(self, scenario: Scenario) -> Adaptation | None:
        """Return how `scenario` is played on this pair, or None if it stays as it is written."""
        adaptation = self._tour(scenario) if scenario.tour else self._with_own_calls_and_answers(scenario)
        if adaptation == Adaptation(steps=[turn.model for turn in scenario.all_turns]):
            return None
        basis = self.pair.basis(scenario, is_sandboxed=self.pair.is_sandboxed)
        return adaptation.model_copy(update={"basis": basis})

    def sessions_of_tour(self, scenario: Scenario) -> list[Adaptation]:
        """Return an adaptation for each session of the scenario's tour."""
        ways, maker = self._ways_of(scenario)
        sessions: list[list[Way]] = []
        for way in ways:
            if way.send:
                sessions[-1].append(way)
            else:
                sessions.append([way])
        return [as_sessions(session, maker) for session in sessions]

    def _ways_of(self, scenario: Scenario) -> tuple[list[Way], CallMaker]:
        maker = CallMaker(self.map, self.pair, self.candidate_tools)
        if scenario.tour == "agents":
            return ways_to_agents(maker), maker
        return ways_with_sound_calls(maker) + ways_with_other_values(maker), maker

    def _tour(self, scenario: Scenario) -> Adaptation:
        ways, maker = self._ways_of(scenario)
        if not ways or (ways == [Way()] and len(self.map.agents) < 2):
            return self._with_own_calls_and_answers(scenario.model_copy(update={"own_tools": None}))
        return as_sessions(ways, maker)

    def _with_own_calls_and_answers(self, scenario: Scenario) -> Adaptation:
        steps = [turn.model for turn in scenario.all_turns]
        files: dict[str, str] = {}
        agent = self.map.main
        lacking = self.lacking(scenario)
        if scenario.own_tools and lacking:
            agent, toolbox = self._stand_ins(scenario.own_tools)
            calls = OwnToolCalls(toolbox, scenario.own_tools, files)
            # Without a tool to call, the scenario is still answered as far as the run that shows that.
            steps = [calls.replace_calls(turn, lacking) for turn in steps] if toolbox.tools else steps
        output_schema = self._output_schema_of(agent) if scenario.fit_answers else None
        if output_schema:
            steps = [[fit_answer(step, output_schema) for step in turn] for turn in steps]
        if agent is None or len(self.map.agents) == 1 or not (scenario.fit_answers or agent.way):
            return Adaptation(steps=steps, files=files)

        later_way = Way(choices=agent.way.choices) if self.map.keeps_agent else agent.way
        ways = [agent.way] + [later_way] * (len(steps) - 1)
        steps = [self._along(way, turn, agent) for way, turn in zip(ways, steps, strict=True)]
        return Adaptation(steps=steps, files=files, conversations=self.map.conversations(ways, agent))

    def _along(self, way: Way, steps: list[Step], agent: MappedAgent) -> list[Step]:
        """Return the steps behind those of the way, and with an answer for any agent that asks after them."""
        in_turn = [each for each in self.map.agents if not each.is_aside and each is not agent]
        is_followed = bool(agent.way.steps) or any(
            not each.way.steps[-1].calls for each in in_turn if each.way.steps
        )
        is_open_ended = bool(steps) and steps[-1].repeat == "forever"
        needs_more = is_followed and not is_open_ended and not self.pair.agents[0].answer
        return [*way.steps, *steps, *([STEADY_STEP] if needs_more else [])]

    def _offers_of(self, agent: MappedAgent | None) -> list[OfferedTools]:
        tools = agent.request.tools if agent else {}
        if agent is self.map.main and self.candidate_tools:
            return self.pair.offers(tools, self.candidate_tools)
        return self.pair.offers(tools)

    def _toolbox_of(self, agent: MappedAgent | None) -> Toolbox:
        return self.pair.toolbox(self._offers_of(agent), agent.request.output if agent else None)

    def _output_schema_of(self, agent: MappedAgent | None) -> OutputSchema | None:
        # An `answer` in the config gives the form better than a value that is made from the schema.
        return agent.request.output if agent and not self.pair.agents[0].answer else None

    def _stand_ins(self, wanted: OwnTools) -> tuple[MappedAgent | None, Toolbox]:
        """Return the tools that can take the place of one that the reference lacks, and whose they are."""
        main = self.map.main
        for agent in filter(None, [main, host_of_plain_tools(self.map)]):
            toolbox = self._shared_tools(agent, wanted).without(agent.leading_or_ending)
            if toolbox.tools:
                return agent, toolbox
        # An agent may end its turn after any call.
        unfit = [name for name, tool in main.tools.items() if tool.effect != "ends"] if main else []
        return main, self._shared_tools(main, wanted).without(unfit)

    def _shared_tools(self, agent: MappedAgent | None, wanted: OwnTools) -> Toolbox:
        offers = self._offers_of(agent)
        names = offers[0].declared.keys()
        chosen = {*self.pair.limits.allow, *PACK_TOOLS}
        toolbox = self._toolbox_of(agent).without(list(filter(may_take_over_the_run, names - chosen)))
        # That the candidate lacks a tool is a finding already, which a call to it would only repeat.
        unshared = [name for name in names if any(name not in offer.declared for offer in offers)]
        shared = toolbox.without(unshared)
        toolbox = shared if shared.tools else toolbox
        return toolbox.without(list(filter(self._is_mapped_differently, names))) if wanted.spoil else toolbox

    def _is_mapped_differently(self, tool: str) -> bool:
        """Return whether only one side's mapping of a tool would repair a spoilt argument."""
        return len({_repairing_templates(agent, tool) for agent in self.pair.agents}) > 1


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
    """Return whether a run of the reference shows that the scenario may not suit it as it is written."""
    requests = [request for turn in seen_turns(reference) for request in turn.main]
    if not requests:
        return False
    first = requests[0]
    if scenario.own_tools and first.tools and not first.tools.keys() >= set(scenario.requires):
        return True
    has_several_agents = not all(map(first.is_of_same_agent, requests))
    return scenario.fit_answers and (has_several_agents or (first.output is not None and not agent.answer))


def _repairing_templates(agent: AgentTraits, tool: str) -> frozenset[str]:
    """Return the templates that make a sound argument of a spoilt one, as `{workspace}/{path}` does."""
    repairing = set()
    for value in agent.tools.get(tool, Tool()).args.values():
        template = jsontext.dumps(value)
        if PLACEHOLDER.search(template) and not PLACEHOLDER.fullmatch(template.strip('"')):
            repairing.add(template)
    return frozenset(repairing)
