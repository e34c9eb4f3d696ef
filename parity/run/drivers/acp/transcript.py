"""What an editor would have shown of a session, less ids, chunking and timing.

It is made from the messages as sent. The library's models replace a field that they cannot read with its
default, so two different mistakes would look alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from parity.base import Json, jsontext
from parity.run.drivers.acp.json_rpc import fields, objects
from parity.run.drivers.acp.session_updates import (
    SessionUpdates,
    as_text,
    beside_text,
    simplified,
    without,
    without_process_ids,
)
from parity.trace.masking import Masker
from parity.trace.placeholders import unnumbered


@dataclass
class _ShownCall:
    turn: int
    statuses: list[Json] = field(default_factory=list)
    # The last value sent for each field.
    sent: dict[str, Json] = field(default_factory=dict)

    def update(self, update: dict[str, Json]) -> None:
        self.sent |= update
        status = self.sent.get("status", "pending")
        if self.statuses[-1:] != [status]:
            self.statuses.append(status)

    def is_over(self, current_turn: int) -> bool:
        return self.turn < current_turn or self.statuses[-1] in ("completed", "failed")

    def shown(self) -> dict[str, Json]:
        return {
            "turn": self.turn,
            "kind": self.sent.get("kind", "other"),
            "title": self.sent.get("title", ""),
            "locations": simplified(self.sent.get("locations", [])),
            "content": simplified(self.sent.get("content", [])),
        }

    def in_full(self) -> dict[str, Json]:
        """Return what was shown, the statuses that the call went through, and all its other fields."""
        shown = self.shown()
        # The agent's own data may hold anything, so it is kept as it is.
        raw = {key: self.sent[key] for key in ("rawInput", "rawOutput") if key in self.sent}
        if "rawOutput" in raw:
            raw["rawOutput"] = without_process_ids(raw["rawOutput"])
        extra = (
            without(self.sent, "sessionUpdate", "status", *shown)
            | beside_text(self.sent.get("content"))
            | raw
        )
        return shown | {"statuses": self.statuses} | ({"extra": extra} if extra else {})


class Transcript:
    def __init__(self, on_question: Callable[[dict[str, Json]], None] = lambda question: None) -> None:
        """`on_question` is told of each request for permission, before it is answered."""
        self._on_question = on_question
        self._stop_reasons: list[str | None] = []
        self._permissions: list[Json] = []
        self._calls: list[_ShownCall] = []
        self._by_id: dict[str, _ShownCall] = {}
        self._chunks: list[str] = []
        self.others = SessionUpdates()
        self.protocol_errors: set[str] = set()

    @property
    def turn_name(self) -> str:
        return f"turn {len(self._stop_reasons) + 1}"

    def update(self, update: dict[str, Json]) -> None:
        """Record an update that came within a turn."""
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            self._chunks.append(as_text(update.get("content", "")))
            self.others.add_chunk_fields(self.turn_name, update)
        elif kind in ("tool_call", "tool_call_update"):
            self._update_call(update, may_start=kind == "tool_call")
        else:
            self.others.update(self.turn_name, update)

    def asked(self, request: dict[str, Json], answer: str) -> None:
        """Record a request for permission.

        A request need only name its call, since the person asked also sees what was said of the call before.
        """
        call = self._update_call(fields(request.get("toolCall")), may_start=True)
        options = sorted(str(option.get("kind")) for option in objects(request.get("options")))
        question = call.shown() | {"input": call.sent.get("rawInput"), "options": options, "answer": answer}
        self._permissions.append(question)
        labels = [without(option, "optionId") for option in objects(request.get("options"))]
        rest = without(request, "toolCall") | {"options": sorted(labels, key=jsontext.canonical)}
        self.others.add(self.turn_name, "session/request_permission", rest)
        self._on_question(question)

    def end_turn(self, stop_reason: str | None) -> str:
        """End the turn, and return what the agent said after it began its last tool call."""
        self._stop_reasons.append(stop_reason)
        text = "".join(self._chunks)
        self._chunks = []
        return jsontext.join_surrogates(text)

    def facets(self, masker: Masker) -> dict[str, Json]:
        calls = [masker.value(call.in_full(), "tool_updates") for call in self._calls]
        # Which of two parallel calls shows first is a race. The order of calls is in `tool_calls`.
        calls.sort(key=lambda call: (call["turn"], unnumbered(jsontext.canonical([call["title"], call]))))
        return {
            "stop_reason": masker.value(self._stop_reasons, "stop_reason"),
            "permissions": masker.value(self._permissions, "permissions"),
            "tool_updates": calls,
            "session_updates": masker.value(self.others.as_facet(), "session_updates"),
            "protocol_errors": masker.value(sorted(self.protocol_errors), "protocol_errors"),
        }

    def _update_call(self, update: dict[str, Json], *, may_start: bool) -> _ShownCall:
        name = jsontext.canonical(update.get("toolCallId"))
        turn = len(self._stop_reasons)
        call = self._by_id.get(name)
        # Some agents pass on the model's ids, and a model may use one twice.
        if call is None or (may_start and call.is_over(turn)):
            call = _ShownCall(turn)
            self._by_id[name] = call
            self._calls.append(call)
            self.others.add_text(self.turn_name, "text before calls", "".join(self._chunks))
            self._chunks.clear()
        call.update(update)
        return call
