"""Reading from a trace who asked the model in each turn: with which instructions, tools and output schema."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from rapidfuzz.distance import Indel

from parity.base import Json, jsontext
from parity.compare.races import instructions_at
from parity.model.output_schema import OutputSchema
from parity.trace.model import Ending, LaterSetting, Trace
from parity.trace.placeholders import unnumbered

# Instructions are often filled in with an account's name or the state of the run.
_SAME_INSTRUCTIONS = 0.88
_COMPARED_WORDS = 2000


@dataclass(frozen=True)
class SeenRequest:
    system: str
    # The last message of the user's.
    prompt: str
    tools: dict[str, Json]
    params: dict[str, Json]
    # The last tool result that it is the first to hold.
    result: str | None = None

    @cached_property
    def output(self) -> OutputSchema | None:
        return OutputSchema.of(self.params, self.tools)

    @property
    def has_tools(self) -> bool:
        """Whether it offers a tool that does more than carry the answer."""
        return bool(self.tools) and not (self.output and self.output.is_all_it_asks)

    @property
    def instructions(self) -> str:
        """What it tells the model to do. Without tools or a system prompt, that is in the user's message."""
        return self.system if self.system or self.has_tools else self.prompt

    def is_of_same_agent(self, other: "SeenRequest") -> bool:
        fields = [each.output.fields if each.output else None for each in (self, other)]
        if self.tools.keys() != other.tools.keys() or fields[0] != fields[1]:
            return False
        return self.is_instructed_like(other)

    def is_instructed_like(self, other: "SeenRequest") -> bool:
        if self.system == other.system and (self.system or self.has_tools or other.has_tools):
            return True
        return Indel.normalized_similarity(self._words, other._words) >= _SAME_INSTRUCTIONS

    @cached_property
    def _words(self) -> list[str]:
        return unnumbered(self.instructions).split()[:_COMPARED_WORDS]


@dataclass
class SeenTurn:
    ending: Ending
    # All that the turn's user was shown, as one text.
    shown: str
    # The requests that the turn's own steps answered, in order.
    main: list[SeenRequest] = field(default_factory=list)
    # The requests of the other conversations.
    aside: list[SeenRequest] = field(default_factory=list)


def seen_turns(trace: Trace) -> list[SeenTurn]:
    turns = []
    for index, ending in enumerate(trace.endings):
        response = (trace.http_replies or [])[index : index + 1]
        turns.append(SeenTurn(ending, (ending.final_text or "") + jsontext.dumps(response)))
    for conversation in trace.with_conversations:
        for turn, request in _requests_of(conversation):
            if 0 <= turn < len(turns):
                requests = turns[turn].main if conversation is trace else turns[turn].aside
                requests.append(request)
    return turns


def _requests_of(conversation: Trace) -> Iterator[tuple[int, SeenRequest]]:
    """Yield each request that could be read, with its turn."""
    instructions = list(conversation.instructions or [])
    settings = {
        "tool_schemas": dict(conversation.tool_schemas or {}),
        "request_params": dict(conversation.request_params or {}),
    }
    changes: dict[int, list[LaterSetting]] = defaultdict(list)
    for change in conversation.later_settings:
        if change.facet in settings:
            changes[change.request].append(change)
    layout: list[dict[str, Json]] = []
    prompt = ""
    for index, request in enumerate(conversation.requests or []):
        instructions = instructions_at(index, instructions, conversation)
        for change in changes[index]:
            if change.value is None:
                settings[change.facet].pop(change.name, None)
            else:
                settings[change.facet][change.name] = change.value
        if request.instruction_layout is not None:
            layout = request.instruction_layout
        result = None
        for message in request.added:
            if message.role == "user":
                prompt = message.text or ""
            elif message.role == "result" and message.call is not None:
                result = (conversation.tool_calls or [])[message.call].result
        if not request.served.is_refusal:
            as_messages = {entry["index"] for entry in layout if entry.get("role") in ("user", "assistant")}
            system = "\n".join(text for place, text in enumerate(instructions) if place not in as_messages)
            tools, params = map(dict, settings.values())
            yield request.turn, SeenRequest(system, prompt, tools, params, result)
