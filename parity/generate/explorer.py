"""Exploring an app as a crawler explores a site: call each tool, and see which agent asks next."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from parity.generate.answer_examples import options_for
from parity.generate.app_map import AppMap, Effect, MappedAgent, MappedTool, Way
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.pair import Pair, may_take_over_the_run
from parity.generate.seen_requests import SeenRequest, SeenTurn, seen_turns
from parity.generate.tours import CallMaker, as_sessions, way_with_option
from parity.scenario.conversations import STEADY_STEP, STEADY_TEXT
from parity.scenario.model import Scenario, Turn
from parity.scenario.step import Step
from parity.trace.model import Trace

# The map is always made with this prompt, so that no scenario is adapted by whichever run ended first.
GREETING = Scenario(prompt="Say hello.", model=[STEADY_STEP], may_fail=True, max_requests=20)
MAX_AGENTS = 50
MAX_PROBES = 400
_CALLS_IN_A_ROW = 12
_ROUNDS_FOR_GUARDRAILS = 3
_ROUNDS_OF_PROBES = 40
# Each pass may learn values with which a tool gets further in the next.
_PASSES = 3
_MAX_CHOICES = 16
_IN_BACKGROUND = re.compile(r"(?i)\b(background|asynchronously|async agent)\b")
_STEADY_WORD = re.compile(re.escape(STEADY_TEXT.rstrip(".")))

# Runs the reference on each of the scenarios.
Play = Callable[[Sequence[Scenario]], Awaitable[list[Trace]]]


@dataclass(frozen=True)
class _Probe:
    """One session: the way to an agent, and then calls of its tools or another of its answers."""

    agent: MappedAgent
    tools: tuple[str, ...] = ()
    option: str | None = None
    # A call of a tool that leads on, which may choose another agent.
    choice: Step | None = None


class Explorer:
    def __init__(self, pair: Pair, play: Play) -> None:
        self.app = AppMap(has_side_agents=not any(tool.text for tool in pair.agents[0].tools.values()))
        self._pair = pair
        self._play = play
        self._probes_made = 0
        self._with_answers_tried: set[str] = set()
        # By the names of an agent and its tool.
        self._calls_made: defaultdict[tuple[str, str], list[Step]] = defaultdict(list)

    def scenario_along(self, *ways: Way, maker: CallMaker | None = None) -> Scenario:
        scenario = GREETING.adapted(as_sessions(ways, maker or CallMaker(self.app, self._pair)))
        if not scenario.calls:
            return scenario
        changes = {"origin": "generated", "allow": self._pair.limits.allow, "other_permissions": "allow"}
        return scenario.model_copy(update=changes)

    async def find_entrance(self, greeting: Trace) -> None:
        """Map the agents that ask when no tool is called, and find the answers that let a turn pass."""
        [turn] = seen_turns(greeting)
        self._add_agents(turn, Way())
        for _ in range(_ROUNDS_FOR_GUARDRAILS):
            better = None if _has_passed(turn) else await self._try_other_steady_answers(turn)
            if not better:
                break
            turn = better
        await self._try_probes(lambda agent: self._other_answers(agent) if self._lacks_main else [])

    async def crawl(self) -> None:
        """Try every tool and every answer of every agent that can be found."""
        for _ in range(_PASSES):
            await self._try_probes(self._untried)
        await self._see_who_keeps_the_session()

    @property
    def _lacks_main(self) -> bool:
        """Whether a router or a supervisor may stand between the user and the first agent with tools."""
        return all(agent.is_aside for agent in self.app.agents)

    async def _try_other_steady_answers(self, turn: SeenTurn) -> SeenTurn | None:
        """Make those answers the steady ones with which a turn gets the furthest, and return that turn."""
        aside = [agent for agent in self.app.agents if agent.is_aside and agent.other_options]
        changes = [[(agent, option)] for agent in aside for option in agent.other_options[:8]]
        if len(aside) > 1:
            changes.append([(agent, agent.other_options[0]) for agent in aside])
        scenarios = []
        for change in changes:
            before = [(agent, agent.options) for agent, _ in change]
            _make_steady(change)
            scenarios.append(self.scenario_along(Way()))
            for agent, options in before:
                agent.options = options
        turns = [seen_turns(trace)[0] for trace in await self._play(scenarios)]
        best = max(turns, key=_progress, default=turn)
        if _progress(best) <= _progress(turn):
            return None
        _make_steady(changes[turns.index(best)])
        self._add_agents(best, Way())
        return best

    async def _try_probes(self, probes_for: Callable[[MappedAgent], list[_Probe]]) -> None:
        """Make the probes for each agent, and for each agent that those find, the nearest first."""
        probes: list[_Probe] = []
        known = 0
        for _ in range(_ROUNDS_OF_PROBES):
            for agent in self.app.agents[known:]:
                probes += probes_for(agent)
            known = len(self.app.agents)
            room = MAX_PROBES - self._probes_made
            if not probes or not room:
                break
            self._probes_made += len(probes[:room])
            probes = await self._try_round(probes[:room]) + probes[room:]
        self.app.is_partial |= bool(probes)

    async def _try_round(self, probes: list[_Probe]) -> list[_Probe]:
        """Make the probes, and return those that must follow for the tools that they did not get to."""
        maker = CallMaker(self.app, self._pair)
        ways = [self._way_of(probe, maker) for probe in probes]
        shares_a_launch = self._pair.are_servers and not self.app.needs_restarts and len(ways) > 1
        groups = [ways] if shares_a_launch else [[way] for way in ways]
        traces = await self._play([self.scenario_along(*group, maker=maker) for group in groups])
        turns = [turn for trace in traces for turn in seen_turns(trace)]
        further = []
        starts = [len(probe.agent.way.steps) for probe in probes]
        for probe, way, start, turn in zip(probes, ways, starts, turns, strict=False):
            if _starts_agent_in_background(way, turn):
                for name in probe.tools:
                    probe.agent.tools[name] = MappedTool("races")
            elif self._reached(probe.agent, turn, start):
                self._add_agents(turn, way)
                further += self._note_effects(probe, way, start, turn)
            elif shares_a_launch:
                self.app.needs_restarts = True
                further.append(probe)
        return further

    def _untried(self, agent: MappedAgent) -> list[_Probe]:
        """Return the probes for an agent's answers, and for the calls that have not been made as they are."""
        names = []
        probes = []
        for name, variants in CallMaker(self.app, self._pair).variants(agent).items():
            made = self._calls_made[agent.name, name]
            tried = agent.tools.get(name)
            if variants.has_role or (tried and tried.effect in ("hangs", "races")):
                continue
            if tried and tried.leads_to:
                choices = [call for call in islice(variants.choices(), _MAX_CHOICES) if call not in made]
                made += choices
                probes += [_Probe(agent, choice=call) for call in choices]
            elif variants.sound() not in made:
                names.append(name)
                if tried:
                    self.app.earlier_results.append(agent.tools.pop(name).result or "")
        return self._calls(agent, names) + probes + self._other_answers(agent)

    def _calls(self, agent: MappedAgent, names: list[str]) -> list[_Probe]:
        """Return the probes for these tools. Plain ones share a launch."""
        plain = [] if self._pair.are_servers else [name for name in names if not may_take_over_the_run(name)]
        alone = [_Probe(agent, (name,)) for name in names if name not in plain]
        return ([_Probe(agent, tuple(plain))] if plain else []) + alone

    def _other_answers(self, agent: MappedAgent) -> list[_Probe]:
        if agent.name in self._with_answers_tried:
            return []
        self._with_answers_tried.add(agent.name)
        return [_Probe(agent, option=option) for option in agent.other_options]

    def _way_of(self, probe: _Probe, maker: CallMaker) -> Way:
        agent = probe.agent
        if probe.option is not None:
            return way_with_option(agent, probe.option)
        if probe.choice:
            return agent.way.then(probe.choice)
        variants = maker.variants(agent)
        steps = [variants[name].sound() for name in probe.tools[:_CALLS_IN_A_ROW]]
        for name, step in zip(probe.tools, steps, strict=False):
            self._calls_made[agent.name, name].append(step)
        plain = [name for name in variants if not may_take_over_the_run(name) and not variants[name].has_role]
        if not agent.most_calls and probe.tools[0] in plain[:1]:
            # More calls show how many steps the agent takes in a turn.
            steps += [variants[plain[0]].sound(number) for number in range(len(steps), _CALLS_IN_A_ROW)]
        return agent.way.then(*steps)

    def _reached(self, agent: MappedAgent, turn: SeenTurn, start: int) -> bool:
        requests = turn.aside if agent.is_aside else turn.main[start : start + 1]
        return any(self.app.agent_of(request) is agent for request in requests)

    def _add_agents(self, turn: SeenTurn, way: Way) -> None:
        """Put the turn's agents on the map, each with the shortest way to it so far."""
        served = [*way.steps, *[Step(text=STEADY_TEXT, fit=True)] * len(turn.main)]
        for request in turn.aside:
            if not any(request.system and _only_sums_up(request, before) for before in turn.main):
                self._add_agent(request, way, is_aside=True)
        for index, request in enumerate(turn.main):
            if index == 0 or not _only_sums_up(request, turn.main[index - 1]):
                self._add_agent(request, replace(way, steps=tuple(served[:index])), is_aside=False)

    def _add_agent(self, request: SeenRequest, way: Way, *, is_aside: bool) -> None:
        agent = self.app.agent_of(request)
        if agent:
            agent.way = min(agent.way, way, key=len)
        elif len(self.app.agents) < MAX_AGENTS:
            name = self.app.new_name(request, way, is_aside=is_aside)
            options = options_for(request, is_aside=is_aside)
            self.app.agents.append(MappedAgent(name, request, way, is_aside, options))
        else:
            self.app.is_partial = True

    def _note_effects(self, probe: _Probe, way: Way, start: int, turn: SeenTurn) -> list[_Probe]:
        """Note what each call of the probe led to, and return probes for the calls that did not tell."""
        agent = probe.agent
        if not probe.tools:
            return []
        called = [step.calls[0].tool for step in way.steps[start:] if step.calls]
        answered = 0
        for tool, request in zip(called, turn.main[start + 1 :], strict=False):
            if self.app.agent_of(request) is not agent:
                break
            agent.tools.setdefault(tool, MappedTool("returns", request.result))
            answered += 1
        if len(called) > 1:
            agent.most_calls = max(agent.most_calls, answered)

        if answered == 0:
            agent.tools[called[0]] = self._what_followed(turn, start)
        elif len(called) == 1:
            self._note_side_agent(agent, called[0], turn)
        rest = [name for name in probe.tools if name not in agent.tools]
        if 0 < answered < len(called) and rest:
            # The call after which the agent did not ask again is tried alone.
            return [_Probe(agent, tuple(part)) for part in (rest[:1], rest[1:]) if part]
        half = len(rest) // 2 if answered == 0 else 0
        return [_Probe(agent, tuple(part)) for part in (rest[:half], rest[half:]) if part]

    def _what_followed(self, turn: SeenTurn, start: int) -> MappedTool:
        """Return the effect of a call after which its agent did not ask next."""
        effect: Effect = "hangs" if turn.ending.settle_phase == "timeout" else "ends"
        if len(turn.main) <= start + 1:
            return MappedTool(effect)
        request = turn.main[start + 1]
        following = self.app.agent_of(request)
        if following is None or effect == "hangs":
            return MappedTool(effect, request.result)
        return MappedTool("leads on", request.result, following.name)

    def _note_side_agent(self, agent: MappedAgent, tool: str, turn: SeenTurn) -> None:
        """Note that a tool which returns has asked a side agent, if one is new with this call."""
        for other in map(self.app.agent_of, turn.aside):
            if other and len(other.way.steps) > len(agent.way.steps):
                agent.tools[tool].leads_to = other.name

    async def _see_who_keeps_the_session(self) -> None:
        """Learn who starts a second turn, where scenarios must go through a handoff to find a plain tool."""
        host = host_of_plain_tools(self.app)
        if host is None or not host.way.steps:
            return
        scenario = self.scenario_along(host.way)
        turns = [*scenario.all_turns, Turn(prompt="Say more.", model=[STEADY_STEP])]
        turns = [turn.model_copy(update={"session": turns[0].session}) for turn in turns]
        conversations = self.app.conversations([host.way, Way(choices=host.way.choices)])
        [trace] = await self._play(
            [scenario.model_copy(update={"turns": turns, "conversations": conversations})]
        )
        self.app.keeps_agent = self._reached(host, seen_turns(trace)[-1], 0)


def host_of_plain_tools(app: AppMap) -> MappedAgent | None:
    """Return the nearest agent that has a tool after which it asks again."""
    hosts = []
    for agent in app.agents:
        plain = [name for name in agent.offered if name not in agent.leading_or_ending]
        if any(name in PACK_TOOLS or not may_take_over_the_run(name) for name in plain):
            hosts.append(agent)
    return min(hosts, key=lambda agent: (agent is not app.main, len(agent.way)), default=None)


def _make_steady(change: list[tuple[MappedAgent, str]]) -> None:
    for agent, option in change:
        agent.options = {option: agent.options[option]} | agent.options


def _only_sums_up(request: SeenRequest, before: SeenRequest) -> bool:
    """Return whether an agent asks once more, without its tools, for the answer."""
    return not request.tools and request.is_instructed_like(before)


def _starts_agent_in_background(way: Way, turn: SeenTurn) -> bool:
    """Return whether another agent asked, and the way's last call says that it goes on without its caller."""
    calls = way.steps[-1].calls if way.steps else []
    if not (calls and may_take_over_the_run(calls[0].tool)):
        return False
    requests = turn.main[len(way.steps) - 1 :]
    has_other_asker = any(not requests[0].is_of_same_agent(request) for request in requests)
    return has_other_asker and any(_IN_BACKGROUND.search(request.result or "") for request in requests[1:])


def _has_passed(turn: SeenTurn) -> bool:
    return turn.ending.settle_phase == "completed" and bool(_STEADY_WORD.search(turn.shown))


def _progress(turn: SeenTurn) -> tuple[bool, bool, bool, int]:
    askers = {request.instructions for request in [*turn.main, *turn.aside]}
    ran_away = turn.ending.settle_phase == "runaway"
    return _has_passed(turn), not ran_away, turn.ending.settle_phase == "completed", len(askers)
