"""Answers each request from the script and keeps a record of it. It does no I/O."""

import re
import time
from collections import Counter
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from parity.base import Json, jsontext
from parity.base.storage import MB
from parity.config.agent import AnswerForm, SideCall
from parity.config.services import EMBEDDINGS, MODERATIONS
from parity.model import clouds, delivery, embeddings, filling, moderations, rules
from parity.model.conversation import TOO_LARGE, BadRequest, Item, ModelRequest, fits
from parity.model.delivery import Answer
from parity.model.dialects import DIALECTS
from parity.model.dialects.anthropic_threads import BETA as THREADS_BETA
from parity.model.dialects.base import Dialect
from parity.model.mapping import ToolMap
from parity.model.reply import Reply, ReplyCall, nth_call_id
from parity.model.rules.case import Case, Excuses
from parity.model.script import Miss, Script
from parity.scenario.conversations import Conditions
from parity.scenario.step import Step, Take
from parity.trace.served import CUT, INTERRUPT, OVERRUN, RAW, REPLY, Served

# Timers fire a little early, and the agent's clock is not ours.
# Whether a shorter Retry-After was kept tells only how busy the machine was.
_SHORTEST_WAIT = 0.1
_RETRY_AFTER_TOLERANCE = 0.9
NO_RETRY = {"x-should-retry": "false"}
# Twice what the providers accept.
MAX_REQUEST_BYTES = 64 * MB
# Parsed, an empty object takes twenty times its size.
_MAX_REQUEST_VALUES = 4_000_000
# Of all that is new in a run's requests. A trace that held more could not be read again.
_MAX_KEPT_BYTES = 128 * MB
_MAX_UNKNOWN_PATHS = 100
_MAX_INPUTS = 10_000


@dataclass(frozen=True)
class Exchange:
    """One request for a reply, with tool calls in the scenario's terms, and what it was given."""

    turn: int
    dialect: str
    # None where the request could not be read.
    request: ModelRequest | None
    served: Served
    step: Step | None = None
    # Whether it waited as long as the Retry-After before it asked; None where there was none.
    waited: bool | None = None
    # By rule: why the real provider would have refused it.
    objections: dict[str, str] = field(default_factory=dict)
    # Empty for the turn's own.
    conversation: str = ""
    # When it came, by the monotonic clock.
    time: float = field(default_factory=time.monotonic, compare=False)


class Posted(NamedTuple):
    path: str
    headers: dict[str, str]
    data: bytes


# What to send, now or once it is there (None: leave it waiting), and the exchange if it counts.
Answered: TypeAlias = tuple[Answer | Awaitable[Answer] | None, Exchange | None]


class Player:
    def __init__(
        self,
        tools: ToolMap,
        side_calls: Sequence[SideCall] = (),
        pace: float = 0,
        answer_form: AnswerForm | None = None,
    ) -> None:
        self.scripts: list[Script] = []
        # The turn that a request belongs to, unless it holds one of the prompts of two that overlap.
        self.turn = -1
        self.overlapping: dict[str, int] = {}
        self.conversations: dict[str, tuple[Conditions, Script]] = {}
        # What the scenario gives for embeddings and moderations, and each input to either, with its turn.
        self.vectors: Mapping[str, Sequence[float]] = {}
        self.flagged: Mapping[str, Sequence[str]] = {}
        self.inputs: list[tuple[str, int, dict[str, Json]]] = []
        self.exchanges: list[Exchange] = []
        self.misses: list[Miss] = []
        self.side_calls: Counter[str] = Counter()
        self.unknown_paths: Counter[str] = Counter()
        self._tools = tools
        self._rules = side_calls
        self._pace = pace
        self._dialects = [dialect() for dialect in DIALECTS]
        self._answer_form = answer_form
        self._taken: dict[str, Json] = {}
        # The conversation of the request that is being answered. The next three are kept for each.
        self._conversation = ""
        self._replies: Counter[str] = Counter()
        self._calls: Counter[str] = Counter()
        self._not_before: dict[str, float | None] = {}
        self._kept = 0
        self._excuses = Excuses()
        # To the request that is being answered.
        self._objections: dict[str, str] = {}
        # Every request repeats the history. Sharing equal items keeps memory linear in the run.
        self._items: dict[Item, Item] = {}

    def begin_turn(self, script: Script) -> None:
        self.scripts.append(script)
        self.turn = len(self.scripts) - 1
        self._not_before.clear()

    @property
    def script(self) -> Script:
        return self.scripts[self.turn]

    def answer(self, method: str, path: str, headers: dict[str, str], data: bytes) -> Answered:
        if headers.get("upgrade", "").lower() == "websocket":
            # 426 makes clients fall back to HTTP at once, where 404 makes them try again.
            return error_answer(self._dialects[0], 426, "Use HTTP streaming."), None
        dialect = next((each for each in self._dialects if method == "POST" and each.claims(path)), None)
        if dialect is None:
            if method == "POST" and (embeddings.claims(path) or moderations.claims(path)):
                return self._take_inputs(path, data), None
            return clouds.metadata(path, headers) or self._lookup(method, path, headers, data), None
        body: Json = None
        self._conversation = ""
        try:
            if self._kept > _MAX_KEPT_BYTES or _is_too_large(data):
                raise BadRequest(TOO_LARGE, 413)
            body = _parse(data)
            request = _with_betas(_read(dialect, path, body), headers)
        except BadRequest as refusal:
            self._check(dialect, path, headers, body, [])
            return self._refuse(dialect, refusal)
        if rule := next((rule for rule in self._rules if fits(rule, request)), None):
            self.side_calls[rule.name] += 1
            # Numbered apart, so that a side call that races the script does not shift the script's ids.
            reply = Reply(1_000_000 + self.side_calls.total(), text=rule.reply)
            return self._spell(dialect, request, reply, Step()), None
        self._check(dialect, path, headers, body, request.items)
        self.turn = self._turn_of(request)
        fitting = (name for name, (when, _) in self.conversations.items() if fits(when, request))
        self._conversation = next(fitting, "")
        if self._tools.in_text.offered:
            request = replace(request, items=self._tools.in_text.read(request.items, self.turn))
        return self._respond(dialect, request, Posted(path, headers, data))

    def _turn_of(self, request: ModelRequest) -> int:
        said = [item.text for item in request.items if item.kind == "user"] if self.overlapping else []
        prompts = sorted(self.overlapping, key=len, reverse=True)
        held = (self.overlapping[prompt] for text in reversed(said) for prompt in prompts if prompt in text)
        return next(held, self.turn)

    def _take_inputs(self, path: str, data: bytes) -> Answer:
        try:
            if len(self.inputs) > _MAX_INPUTS or self._kept > _MAX_KEPT_BYTES or _is_too_large(data):
                # What is not kept cannot be compared, so the run must not pass for a whole one.
                self.script.overruns += 1
                raise BadRequest(TOO_LARGE, 413)
            if moderations.claims(path):
                service, (document, asked) = MODERATIONS, moderations.moderate(_parse(data), self.flagged)
            else:
                service, (document, asked) = EMBEDDINGS, embeddings.embed(path, _parse(data), self.vectors)
        except BadRequest as refusal:
            return error_answer(self._dialects[0], refusal.status, str(refusal), NO_RETRY)
        self._kept += len(data)
        self.inputs += [(service, self.turn, each) for each in asked]
        return delivery.whole(jsontext.dumps(document), {})

    def _check(
        self, dialect: Dialect, path: str, headers: dict[str, str], body: Json, items: list[Item]
    ) -> None:
        # Of a body that is no object, its refusal says all that there is to say.
        case = Case(path, headers, body, items, self._excuses)
        self._objections = rules.objections(dialect, case) if isinstance(body, dict) else {}

    def _note_raw(self, dialect: Dialect, request: ModelRequest, raw: str) -> None:
        self._excuses.raw = True
        dialect.note_raw(request, raw)

    def _refuse(self, dialect: Dialect, refusal: BadRequest) -> Answered:
        self.script.note_refusal()
        answer = error_answer(dialect, refusal.status, str(refusal), NO_RETRY)
        exchange = self._record(dialect, None, Served.refused(str(refusal)))
        return None if self.script.is_hopeless else answer, exchange

    def _respond(self, dialect: Dialect, request: ModelRequest, posted: Posted) -> Answered:
        script = self.conversations[self._conversation][1] if self._conversation else self.script
        if (step := script.next()) is None:
            # It is the turn that has run away.
            self.script.overruns += script is not self.script
            return self._overrun(
                dialect, request, "the agent asked for more replies than the scenario's script has."
            )
        is_final = script is self.script and step is script.steps[-1]
        for name, where in step.take.items():
            if (value := self._take(where, request)) is None:
                why = f'parity: "take" found nothing for {name} in the latest tool result.'
                return error_answer(dialect, 400, why, NO_RETRY), self._record(
                    dialect, request, Served.lacking(name)
                )
            self._taken[name] = value
        step = filling.filled(step, self._taken) if self._taken else step
        if is_final and self._answer_form:
            step = filling.as_answer(step, self._answer_form)
        return self._serve(dialect, request, step)

    def _take(self, where: Take, request: ModelRequest) -> Json:
        if where.folder:
            return self._tools.places.get(where.folder)
        return filling.take(where, filling.latest_results(request.items))

    def _overrun(self, dialect: Dialect, request: ModelRequest, why: str) -> Answered:
        # Left waiting while it is stopped, it cannot race the stop with one more request or its own exit.
        answer = None if self.script.is_hopeless else error_answer(dialect, 400, f"parity: {why}", NO_RETRY)
        return answer, self._record(dialect, request, OVERRUN)

    def _serve(self, dialect: Dialect, request: ModelRequest, step: Step) -> Answered:
        exchange = self._record(dialect, request, _served(step), step)
        self._not_before[self._conversation] = _retry_time(step)
        answer = self._play(dialect, request, step)
        return answer and replace(answer, delay=step.delay), exchange

    def _lookup(self, method: str, path: str, headers: dict[str, str], data: bytes) -> Answer:
        try:
            body = None if _is_too_large(data) else jsontext.loads(data.decode())
        except ValueError:
            body = None
        for dialect in self._dialects:
            if (document := dialect.lookup(method, path, headers, body)) is not None:
                return delivery.whole(jsontext.dumps(document), {})
        asked = f"{method} {path[:200]}"
        if asked in self.unknown_paths or len(self.unknown_paths) < _MAX_UNKNOWN_PATHS:
            self.unknown_paths[asked] += 1
        return error_answer(self._dialects[0], 404, f"parity does not serve {method} {path}.", NO_RETRY)

    def _record(
        self, dialect: Dialect, request: ModelRequest | None, served: Served, step: Step | None = None
    ) -> Exchange:
        not_before = self._not_before.pop(self._conversation, None)
        waited = None if not_before is None else time.monotonic() >= not_before
        seen = request and self._in_scenario_terms(request)
        self.exchanges.append(
            Exchange(
                self.turn, dialect.name, seen, served, step, waited, self._objections, self._conversation
            )
        )
        return self.exchanges[-1]

    def _in_scenario_terms(self, request: ModelRequest) -> ModelRequest:
        tools = {new: tool for old, tool in request.tools.items() for new in self._tools.scenario_names(old)}
        tools = self._tools.in_text.offered | tools
        last = self.exchanges[-1].request if self.exchanges else None
        spelled = jsontext.dumps(tools)
        if last and jsontext.dumps(last.tools) == spelled:
            tools = last.tools
        else:
            self._kept += len(spelled)
        self._kept += len(jsontext.dumps(request.params)) + len(request.items)
        return replace(request, items=[*map(self._shared, request.items)], tools=tools, body={})

    def _shared(self, item: Item) -> Item:
        if (known := self._items.get(item)) is not None:
            return known
        self._kept += sum(map(len, (item.text, item.name, item.call_id, item.author, item.phase)))
        self._items[item] = item
        if item.kind == "call":
            name, args = self._tools.to_scenario(item.call_id, item.name, item.text)
            flaw = "not as served" if self._tools.skips_mapping(item.name, item.text) else item.flaw
            self._items[item] = replace(item, name=name, text=args, flaw=flaw)
        return self._items[item]

    def _play(self, dialect: Dialect, request: ModelRequest, step: Step) -> Answer | None:
        if not step.has_answer:
            return None
        if step.status is not None:
            body = dialect.too_long() if step.error else step.body
            return error_answer(dialect, step.status, _scripted(step.status), step.headers, body)
        if step.raw is not None:
            self._note_raw(dialect, request, step.raw)
            return delivery.recorded(step.raw, step.headers, step.stream, step.cut, self._pace)
        calls, step = [], self._tools.in_text.spelled(step, self.turn)
        for call in step.calls:
            number = self._count(self._calls)
            call_id = nth_call_id(number) if call.id is None else call.id
            calls.append(ReplyCall(call_id, *self._tools.to_agent(call, call_id)))
        number = self._count(self._replies)
        finish = step.finish or ("tool_calls" if calls else "stop")
        reply = Reply(
            number,
            step.said,
            step.reasoning,
            tuple(calls),
            finish,
            step.usage,
            step.stream,
            parts=tuple(step.text) if isinstance(step.text, list) else (),
            is_redacted=step.redacted,
            search=step.search,
            citations=tuple(step.citations),
            text_after=step.text_after,
        )
        self._excuses.note(reply)
        return self._spell(dialect, request, reply, step)

    def _count(self, counts: Counter[str]) -> int:
        """Each conversation has numbers of its own, so that a race between two shifts no id."""
        counts[self._conversation] += 1
        return 10_000_000 * ["", *self.conversations].index(self._conversation) + counts[self._conversation]

    def _spell(self, dialect: Dialect, request: ModelRequest, reply: Reply, step: Step) -> Answer:
        status = (step.cut.status or 500) if step.cut and step.cut.how == "error" else None
        if not request.stream:
            if status:
                return error_answer(dialect, status, _scripted(status), step.headers)
            return delivery.whole(jsontext.dumps(dialect.body(request, reply)), step.headers, cut=step.cut)
        events, style = dialect.events(request, reply), dialect.style(step.stream)
        sent = events[: delivery.events_before(step.cut, events)] if step.cut else events
        if status:
            sent += dialect.failure(status, _scripted(status), events, len(sent))
        return delivery.streamed(sent, dialect.framing, step.headers, style, step.cut, self._pace)


def _scripted(status: int) -> str:
    return f"Scripted error {status}."


def _is_too_large(data: bytes) -> bool:
    if len(data) <= _MAX_REQUEST_VALUES:
        return False
    return len(data) > MAX_REQUEST_BYTES or sum(map(data.count, b",[{")) > _MAX_REQUEST_VALUES


def _parse(data: bytes) -> Json:
    try:
        return jsontext.loads(data.decode("utf-8", "surrogateescape"))
    except ValueError:
        raise BadRequest("The body is not valid JSON.") from None


def _read(dialect: Dialect, path: str, body: Json) -> ModelRequest:
    try:
        return dialect.read(path, body)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise BadRequest(f"The body does not have the shape of a {dialect.name} request.") from None


def _with_betas(request: ModelRequest, headers: dict[str, str]) -> ModelRequest:
    """The one header that changes what the model does, as a setting."""
    betas = sorted({name.strip() for name in headers.get("anthropic-beta", "").split(",")} - {""})
    betas = [name for name in betas if not name.startswith(THREADS_BETA)]
    return replace(request, params=request.params | {"anthropic-beta": betas}) if betas else request


def error_answer(
    dialect: Dialect, status: int, message: str, headers: dict[str, str] | None = None, body: Json = None
) -> Answer:
    document = dialect.error(status, message) if body is None else body
    text = document if isinstance(document, str) else jsontext.dumps(document)
    return delivery.whole(text, headers or {}, status=status)


def _served(step: Step) -> Served:
    if step.status is not None:
        return Served.status(step.status)
    if not step.has_answer:
        return INTERRUPT
    return CUT if step.cut else REPLY if step.raw is None else RAW


def _retry_time(step: Step) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if step.status and re.fullmatch(r"\d+(\.\d+)?", value := step.headers.get(header, "").strip()):
            seconds = float(value) * unit
            return time.monotonic() + seconds * _RETRY_AFTER_TOLERANCE if seconds >= _SHORTEST_WAIT else None
    return None
