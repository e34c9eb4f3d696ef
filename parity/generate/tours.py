"""Scenarios from the map of an app. Each turn is a new session, which goes one way through the app."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from parity.base import Json
from parity.base.json_schema import object_at, properties
from parity.generate.app_map import CHOICE_DELAY, AppMap, MappedAgent, Way
from parity.generate.call_variants import CallVariants
from parity.generate.known_values import KnownValues
from parity.generate.pair import Pair
from parity.scenario.adaptation import NEXT_TURN, Adaptation
from parity.scenario.conversations import STEADY_STEP
from parity.scenario.step import Step

T = TypeVar("T")
# The bounds on the turns for all but the first call of each tool. A program is launched for each turn.
_MAX_LAUNCHES = 12
_MAX_SESSIONS = 150
# For an agent whose limit has not been tried.
_USUAL_CALLS = 4


@dataclass
class CallMaker:
    """Makes the calls to the tools of a map's agents, and keeps the files that those name."""

    app: AppMap
    pair: Pair
    # The tools of the candidate's main agent, if they are known.
    candidate_tools: Mapping[str, Json] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._known = KnownValues(self.app) if self.pair.can_change_nothing else None

    def variants(self, agent: MappedAgent) -> dict[str, CallVariants]:
        """Return, by name, what makes the calls to each of the agent's tools that may be called."""
        toolbox = self.pair.toolbox(self.pair.offers(agent.request.tools), agent.request.output)
        names = [tool.name for tool in toolbox.tools if not self._is_unshared(agent, tool.name)]
        return {name: CallVariants(agent, toolbox, name, self._known, self.files) for name in names}

    def shared_arguments(self, agent: MappedAgent, tool: str) -> Collection[str] | None:
        if agent is not self.app.main or tool not in self.candidate_tools:
            return None
        return properties(object_at(self.candidate_tools[tool], "parameters")).keys()

    def _is_unshared(self, agent: MappedAgent, tool: str) -> bool:
        """That the candidate lacks a tool is a finding already, which a call to it would only repeat."""
        return agent is self.app.main and bool(self.candidate_tools) and tool not in self.candidate_tools


def as_sessions(ways: Sequence[Way], maker: CallMaker) -> Adaptation:
    """Return the adaptation in which each way is a session, after which any request gets a steady answer."""
    turns = []
    for way in ways:
        steps = [*way.steps, STEADY_STEP]
        if way.choices:
            # Whether a guardrail that runs beside the agent stops it must not be left to a race.
            steps[0] = steps[0].model_copy(update={"delay": 3 * CHOICE_DELAY})
        turns.append(steps)
    return Adaptation(
        steps=turns,
        files=dict(maker.files),
        conversations=maker.app.conversations(list(ways)),
        sessions="restart" if maker.app.needs_restarts else "new",
        sends={str(number): way.send for number, way in enumerate(ways, 1) if way.send},
    )


def ways_to_agents(maker: CallMaker) -> list[Way]:
    """Return a way along each call that leads to another agent, and one for each other answer or mishap."""
    ways = []
    for agent in maker.app.agents:
        variants = maker.variants(agent)
        leading = [name for name, tool in agent.tools.items() if tool.leads_to and name in variants]
        ways += [agent.way.then(variants[name].sound()) for name in leading]
        ways += [way_with_option(agent, option) for option in [*agent.other_options, *agent.mishaps]]
        if agent.way and agent.way not in ways:
            ways.append(agent.way)
    # The plain way comes last, since a trace's ending is that of its last turn.
    ways.append(Way())
    if len(ways) == 1 or not maker.pair.are_servers:
        return ways
    # A second turn shows which agent keeps the session, and what it remembers of the first.
    return [each for way in ways for each in (way, Way(send=NEXT_TURN))]


def way_with_option(agent: MappedAgent, option: str) -> Way:
    if agent.is_aside:
        return agent.way.choosing(agent.name, option)
    return agent.way.then(agent.answer(option))


def ways_with_sound_calls(maker: CallMaker) -> list[Way]:
    """Return ways that call each tool of each agent once."""
    ways: list[Way] = []
    for agent in maker.app.agents:
        tools = maker.variants(agent)
        ways += _packed(agent, [[tools[name].sound()] for name in tools if _effect(agent, name) == "returns"])
        for name in tools:
            if _effect(agent, name) == "ends":
                # The agent may be waiting for an approval.
                way = agent.way.then(tools[name].sound())
                answered = [each for send in maker.pair.named_requests for each in (way, Way(send=send))]
                ways += answered or [way]
    return ways


def ways_with_other_values(maker: CallMaker) -> list[Way]:
    """Return ways that try the other values of the tools' arguments, as far as there is room."""
    groups: list[list[Way]] = []
    varied = []
    for agent in maker.app.agents:
        returning = []
        for name, variants in maker.variants(agent).items():
            # Agents often share a tool.
            if (name, agent.offered.get(name)) in varied:
                continue
            varied.append((name, agent.offered.get(name)))
            calls = list(variants.others(maker.shared_arguments(agent, name)))
            if _effect(agent, name) == "returns":
                returning.append(calls)
            elif _effect(agent, name) == "ends":
                groups.append([agent.way.then(*steps) for steps in calls])
        # With a session for each tool, a call that ends its turn costs no other tool its calls.
        sequences = returning if maker.pair.are_servers else [_in_turns(returning)]
        groups += [list(_packed(agent, calls)) for calls in sequences]
    groups.append(list(_ways_after_other_calls(maker)))
    limit = _MAX_SESSIONS if maker.pair.are_servers and not maker.app.needs_restarts else _MAX_LAUNCHES
    return _in_turns(groups)[:limit]


def _ways_after_other_calls(maker: CallMaker) -> Iterator[Way]:
    """Yield ways that call each later agent's tools again, after one of the main agent's has set a state."""
    main = maker.app.main
    if main is None or not maker.pair.can_change_nothing:
        return
    first_tools = maker.variants(main)
    for name in [name for name in first_tools if name in main.tools and name not in main.leading_or_ending]:
        for agent in maker.app.agents:
            if agent.way.steps and not agent.is_aside and agent.way.choices == main.way.choices:
                # Its second call has plain words, where the first has the app's own values.
                way = main.way.then(first_tools[name].sound(1), *agent.way.steps)
                later = replace(agent, way=way, most_calls=max(agent.most_calls - 1, 1))
                tools = maker.variants(agent)
                yield from _packed(
                    later, [[tools[each].sound()] for each in tools if _effect(agent, each) == "returns"]
                )


def _effect(agent: MappedAgent, tool: str) -> str:
    """The pack's own tools are not tried in exploring, and are known to return."""
    return agent.tools[tool].effect if tool in agent.tools else "returns"


def _packed(agent: MappedAgent, calls: list[list[Step]]) -> Iterator[Way]:
    """Yield ways that make the calls one after another, as many in a turn as the agent goes on for."""
    room = agent.most_calls or _USUAL_CALLS
    steps: list[Step] = []
    for each in calls:
        if steps and len(steps) + len(each) > room:
            yield agent.way.then(*steps)
            steps = []
        steps += each
    if steps:
        yield agent.way.then(*steps)


def _in_turns(lists: list[list[T]]) -> list[T]:
    """Return the first item of each list, then the second of each, and so on."""
    longest = max(map(len, lists), default=0)
    return [each[rank] for rank in range(longest) for each in lists if rank < len(each)]
