"""The map of an app: its agents, what each of their tools leads to, and the shortest way to each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from parity.base import Json
from parity.base.word_diff import literal_regex
from parity.compare.races import distinguishing_words
from parity.generate.answer_examples import mishaps_for
from parity.generate.seen_requests import SeenRequest, seen_turns
from parity.scenario.conversations import STEADY_STEP, Conditions, Conversation
from parity.scenario.step import Step
from parity.trace.model import Trace

# After a call, the same agent asks again, another one does, the turn ends, or nothing happens in time.
# Or another one asks beside it, and the two race for the script's steps.
Effect = Literal["returns", "leads on", "ends", "hangs", "races"]
_ANY_OUTPUT = Conversation(when=Conditions(output="^"))
_ANY_WITHOUT_TOOLS = Conversation(when=Conditions(has_tools=False))
# A guardrail may run beside the agent that it guards. Its other answers come after the other guardrails'.
CHOICE_DELAY = 0.3


@dataclass(frozen=True)
class Way:
    """What the model must say, from the start of a session, for an agent to ask next."""

    steps: tuple[Step, ...] = ()
    # By a side agent's name, the option that it gets first in the place of its steady one.
    choices: Mapping[str, str] = field(default_factory=dict)
    # If it is set, the way is no session of its own. It sends this request in the session of the way before.
    send: str | None = None

    def __len__(self) -> int:
        return len(self.steps) + len(self.choices)

    def then(self, *steps: Step) -> "Way":
        return Way((*self.steps, *steps), self.choices)

    def choosing(self, agent: str, option: str) -> "Way":
        return Way(self.steps, {**self.choices, agent: option})

    def in_words(self) -> str:
        moves = [f"{agent}: {option}" for agent, option in self.choices.items()]
        moves += [step.calls[0].tool if step.calls else "an answer" for step in self.steps]
        return ", then ".join(moves)


@dataclass
class MappedTool:
    effect: Effect
    result: str | None = None
    leads_to: str | None = None


@dataclass
class MappedAgent:
    name: str
    request: SeenRequest
    way: Way
    # A side agent opens a conversation of its own and has no tools, as a guardrail, a router or a writer.
    is_aside: bool
    # The answers that it can be given, by what they say. The steady one comes first.
    options: dict[str, str]
    # The tools that have been tried.
    tools: dict[str, MappedTool] = field(default_factory=dict)
    # After how many calls in a row it was seen to ask again.
    most_calls: int = 0

    @property
    def offered(self) -> dict[str, Json]:
        """The declarations of its tools, less one that only carries its answer."""
        output = self.request.output
        return {name: tool for name, tool in self.request.tools.items() if not output or name != output.tool}

    @property
    def leading_or_ending(self) -> set[str]:
        """The tools after a call of which it does not simply ask again."""
        return {name for name, tool in self.tools.items() if tool.effect != "returns" or tool.leads_to}

    @property
    def other_options(self) -> list[str]:
        return list(self.options)[1:]

    @property
    def mishaps(self) -> dict[str, Step]:
        """The replies that are none of its options. Only a side agent that decides something has any."""
        decides = self.is_aside and self.other_options
        return mishaps_for(self.request, self.options.values()) if decides else {}

    def answer(self, option: str | None = None) -> Step:
        """Return the step for an option or a mishap, or else the step that gives the steady one for ever."""
        if option in self.mishaps and option not in self.options:
            return self.mishaps[option]
        if option is not None:
            return Step(text=self.options[option], fit=True)
        return STEADY_STEP.model_copy(update={"text": next(iter(self.options.values()))})


@dataclass
class AppMap:
    agents: list[MappedAgent] = field(default_factory=list)
    # An agent whose model makes its calls in text offers no tools, so no side agent can be told from it.
    has_side_agents: bool = True
    # Whether a server keeps something from one session to the next that changes which agent asks.
    needs_restarts: bool = False
    # Whether a session's next turn starts with the agent that answered last.
    keeps_agent: bool = False
    # Whether exploring ended at a limit.
    is_partial: bool = False
    # What tools returned before they were tried again with better values.
    earlier_results: list[str] = field(default_factory=list)

    @property
    def main(self) -> MappedAgent | None:
        """The agent that a scenario's own steps are for: the first with tools, or else the one that chats."""
        in_turn = [agent for agent in self.agents if not agent.is_aside]
        if in_turn:
            return min(in_turn, key=lambda agent: (len(agent.way.steps), len(agent.way)))
        return min(self.agents, key=_unlike_a_chat, default=None)

    @property
    def tools(self) -> set[str]:
        return {name for agent in self.agents for name in agent.offered}

    def agent_of(self, request: SeenRequest) -> MappedAgent | None:
        return next((agent for agent in self.agents if agent.request.is_of_same_agent(request)), None)

    def reached_in(self, trace: Trace) -> set[str]:
        """Return the names of the agents that asked in a run."""
        found = [self.agent_of(each) for turn in seen_turns(trace) for each in [*turn.main, *turn.aside]]
        return {agent.name for agent in found if agent}

    def conversations(self, ways: list[Way], main: MappedAgent | None = None) -> dict[str, Conversation]:
        """Return the conversations that answer all side agents, where each turn goes one of these ways.

        With `main`, that agent is left to the scenario's steps, and so is any unforeseen request for text.
        """
        if not self.has_side_agents:
            return {}
        aside = {agent.name: agent for agent in self.agents if agent.is_aside and agent is not main}
        conditions = {name: self._conditions_for(agent) for name, agent in aside.items()}
        conversations = {}
        for turn, way in enumerate(ways, 1):
            for name, option in way.choices.items():
                first = aside[name].answer(option).model_copy(update={"delay": CHOICE_DELAY})
                steps = [first, aside[name].answer()]
                conversations[f"{name}-{turn}"] = Conversation(when=conditions[name], model=steps, turn=turn)
        for name in sorted(aside, key=lambda name: conditions[name].output is None):
            conversations[name] = Conversation(when=conditions[name], model=[aside[name].answer()])
        if not (main and main.is_aside and main.request.output):
            conversations["structured"] = _ANY_OUTPUT
        if not main:
            conversations["plain"] = _ANY_WITHOUT_TOOLS
        return conversations

    def _conditions_for(self, agent: MappedAgent) -> Conditions:
        """Go by the fields where those are enough, so that a reworded prompt is still the same agent's."""
        request = agent.request
        others = [each.request for each in self.agents if each is not agent and not each.request.has_tools]
        conditions: dict[str, Json] = {"has_tools": False}
        if request.output:
            conditions = {"output": f"^{literal_regex(request.output.fields)}$"}
            others = [each for each in others if each.output and each.output.fields == request.output.fields]
            if not others:
                return Conditions(**conditions)
        words = distinguishing_words(request.instructions, [each.instructions for each in others]).strip()
        if words:
            conditions["system" if request.system else "prompt"] = literal_regex(words)
        return Conditions(**conditions)

    def new_name(self, request: SeenRequest, way: Way, *, is_aside: bool) -> str:
        taken = {"structured", "plain", *(agent.name for agent in self.agents)}
        names = [_as_name(text) for text in _texts_to_name_by(request, way, is_aside=is_aside)]
        names = [name for name in names if name] or ["agent"]
        numbered = (f"{names[0]}_{number}" for number in range(2, len(taken) + 3))
        return next(name for name in [*names, *numbered] if name not in taken)

    def to_document(self) -> dict[str, Json]:
        agents = []
        for agent in self.agents:
            tools = {name: vars(agent.tools[name]) if name in agent.tools else None for name in agent.offered}
            described = {"name": agent.name, "way": agent.way.in_words(), "tools": tools}
            agents.append(described | {"instructions": agent.request.instructions, "answers": agent.options})
        return {"agents": agents, "is_partial": self.is_partial}


def _unlike_a_chat(agent: MappedAgent) -> tuple[object, ...]:
    """Rank an agent without tools. The one that chats is given the user's words bare, and streams text."""
    request = agent.request
    is_structured = request.output is not None or bool(agent.other_options)
    return is_structured, len(agent.way), len(request.prompt), not request.params.get("stream")


def _texts_to_name_by(request: SeenRequest, way: Way, *, is_aside: bool) -> Iterator[str]:
    if is_aside and request.output:
        fields = request.output.fields.split()
        yield " ".join([name for name in fields if not re.match("(?i)reason|expla|rational", name)][:2])
    if way.steps and way.steps[-1].calls:
        yield re.sub(r"(?i)^(transfer|handoff|delegate)_?(back_?)?to_?", "", way.steps[-1].calls[0].tool)
    roles = re.findall(
        r"(?i)\byou(?: are|'re) (?:an? |the )?([a-z &-]{3,40}?)(?: (?:for|who|that|with|\w+ing)\b|[.,\n])",
        request.instructions,
    )
    yield from roles[:1]
    yield " ".join(re.findall("[A-Za-z]+", request.instructions)[:4])


def _as_name(text: str) -> str:
    return "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", text))[:48].lower()
