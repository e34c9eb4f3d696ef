"""The player, which answers each request from the script and keeps a record of it. It does no I/O."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from parity.base import Json
from parity.config.agent import AnswerForm, SideCall
from parity.model import (
    bedrock_invoke,
    embeddings,
    http_response,
    moderations,
    rules,
    websocket,
)
from parity.model.answer_form import apply_answer_form
from parity.model.bindings import fill_step, latest_results, take_value
from parity.model.conversation import TOO_LARGE, BadRequest, Item, ModelRequest, meets_conditions
from parity.model.conversation_scripts import ConversationScripts
from parity.model.dialects import DIALECTS
from parity.model.dialects.base import Dialect
from parity.model.dialects.json_fields import without
from parity.model.dialects.responses import Responses, is_warm_up
from parity.model.dialects.responses_history import PREVIOUS_NOT_FOUND
from parity.model.exchange import Exchange, earliest_retry_time, kind_served
from parity.model.http_request import TRANSPORT, HttpRequest
from parity.model.http_response import HttpResponse
from parity.model.kept_requests import KeptRequests
from parity.model.reply import Reply, ReplyCall, nth_call_id
from parity.model.request_parsing import is_too_large, parse_body, parse_model_request
from parity.model.response_rendering import render_error, render_reply, render_scripted_error
from parity.model.rules.checked_request import CheckedRequest
from parity.model.rules.exemptions import Exemptions
from parity.model.script import CassetteMiss, Script
from parity.model.side_requests import NO_RETRY, READING_METHODS, Input, SideRequests
from parity.model.storage_endpoints import written_items
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step, Take, Usage
from parity.trace.reply_labels import OVERRUN, ReplyLabel

_MAX_INPUTS = 10_000
# Side calls, warm-ups and conversations number their replies in ranges of their own, so that a race shifts
# no id.
_SIDE_CALL_NUMBERS_START = 1_000_000
_WARM_UP_NUMBERS_START = 5_000_000
_NUMBERS_PER_CONVERSATION = 10_000_000
# The items of one reply may be written in several batches, so these do not apply to a batch.
_RULES_ON_NEIGHBOURS = ("call_without_reasoning", "reasoning_without_reply")


# The response, and the exchange if the request counts as one. The response may still have to be awaited.
# None in its place leaves the agent waiting.
HandledRequest: TypeAlias = tuple[HttpResponse | Awaitable[HttpResponse] | None, Exchange | None]


class Player:
    """Plays the model for one run. A subclass overrides `_respond` to get its replies from elsewhere."""

    def __init__(
        self,
        tools: ToolMap,
        side_calls: Sequence[SideCall] = (),
        pace: float = 0,
        answer_form: AnswerForm | None = None,
    ) -> None:
        # One script for each turn that has begun.
        self.scripts: list[Script] = []
        # The turn that a request belongs to, unless the request holds a prompt from `overlapping`.
        self.turn = -1
        # While two turns run at once: the turn of each prompt.
        self.overlapping: dict[str, int] = {}
        self.conversations = ConversationScripts()
        # Puts the text of a step that has `fit` into the form that a request asks for.
        self.fit: Callable[[Step, ModelRequest], Step] = lambda step, request: step
        # What the scenario gives for embeddings and for moderations.
        self.vectors: Mapping[str, Sequence[float]] = {}
        self.flagged: Mapping[str, Sequence[str]] = {}
        # Set for a comparison with a baseline whose agent was told to use HTTP.
        self.refuses_websockets = False

        # The record of the run.
        self.exchanges: list[Exchange] = []
        self.misses: list[CassetteMiss] = []
        self.side_calls: Counter[str] = Counter()
        # What a step said that its reply had no place for, with the index of the first such request.
        self.unserved: dict[str, int] = {}

        self._tools = tools
        self._side_call_rules = side_calls
        self.pace = pace
        self._answer_form = answer_form
        self._dialects = [dialect() for dialect in DIALECTS]
        self._responses = next(each for each in self._dialects if isinstance(each, Responses))
        self._invoke_model = bedrock_invoke.InvokeModel()
        self._side_requests = SideRequests(self._dialects)
        # The values that the steps' `take` has found so far.
        self._bindings: dict[str, Json] = {}
        self._exemptions = Exemptions()
        # To what the agent wrote before its first request, which takes them over.
        self._early_objections: dict[str, str] = {}
        self._kept = KeptRequests(tools)

        # These three are by conversation.
        self._reply_counts: Counter[str] = Counter()
        self._call_counts: Counter[str] = Counter()
        self._earliest_retry: dict[str, float | None] = {}

        # These two describe the request that is being answered.
        self._conversation = ""
        self._objections: dict[str, str] = {}

    def begin_turn(self, script: Script) -> None:
        self.scripts.append(script)
        self.turn = len(self.scripts) - 1
        self._earliest_retry.clear()
        self.conversations.begin_turn()

    def count_as_waited(self, seconds: float) -> None:
        """Take seconds of a sleep that the agent has skipped as having passed."""
        for conversation, earliest in self._earliest_retry.items():
            self._earliest_retry[conversation] = earliest and earliest - seconds

    def ignore_conversations(self) -> None:
        """Read `conversation` as a plain setting, as earlier releases did for a baseline or a cassette."""
        self._responses.conversations.are_ignored = True

    @property
    def script(self) -> Script:
        """The script of the current turn."""
        return self.scripts[self.turn]

    @property
    def inputs(self) -> list[Input]:
        """All that the agent sent beside its requests for replies, and that is compared."""
        return self._side_requests.inputs(compared=self._kept.items)

    @property
    def unknown_paths(self) -> Counter[str]:
        return self._side_requests.unknown_paths

    def answer(self, method: str, path: str, headers: dict[str, str], data: bytes) -> HandledRequest:
        """Route one HTTP request to what serves its path."""
        request = HttpRequest(path, headers, data)
        if method == "GET" and websocket.is_upgrade(headers):
            return self._side_requests.refuse_websocket(request), None
        if method == "POST":
            for dialect in self._dialects:
                if dialect.handles(path):
                    return self._answer_model_request(dialect, request)
            unwrapped = self._invoke_model.unwrap(request)
            if unwrapped:
                return self._answer_invoke_model(*unwrapped)
        return self._answer_side_request(method, request), None

    def _answer_model_request(self, dialect: Dialect, http_request: HttpRequest) -> HandledRequest:
        body: Json = None
        self._conversation = ""
        try:
            if self._kept.is_full or is_too_large(http_request.data):
                raise BadRequest(TOO_LARGE, 413)
            body = parse_body(http_request.data)
            request = parse_model_request(dialect, http_request, body)
        except BadRequest as refusal:
            self._objections = self._check_rules(dialect, http_request, body, [])
            is_unreadable = refusal.status == 400 and not str(refusal).startswith(PREVIOUS_NOT_FOUND)
            # The fault may be ours, and two bodies that could not be read are not therefore equal.
            if is_unreadable and self._make_room(http_request.data):
                sent = http_request.envelope or http_request
                self._side_requests.provider_calls.add_request(self.turn, "POST", sent)
            return self._refuse(dialect, refusal)

        if isinstance(dialect, Responses) and is_warm_up(request.body):
            return self._answer_warm_up(dialect, request, http_request), None
        request = _with_transport(request, http_request)
        turn = self._turn_of(request)
        conversation = self.conversations.scripted(request, turn)
        for rule in [] if conversation else self._side_call_rules:
            if meets_conditions(request, rule):
                return self._answer_side_call(dialect, request, rule), None

        self._objections = self._check_rules(dialect, http_request, body, request.items)
        self.turn = turn
        self._conversation = conversation or self.conversations.steady(request, turn)
        text_calls = self._tools.text_calls
        if text_calls.declarations:
            request = replace(request, items=text_calls.read(request.items, self.turn))
        return self._respond(dialect, request, http_request)

    def _answer_side_call(self, dialect: Dialect, request: ModelRequest, rule: SideCall) -> HttpResponse:
        self.side_calls[rule.name] += 1
        step = Step(text=rule.reply)
        reply = Reply.from_step(step, _SIDE_CALL_NUMBERS_START + self.side_calls.total(), [])
        return render_reply(dialect, request, reply, step, self.pace)

    def _answer_warm_up(
        self, dialect: Dialect, request: ModelRequest, http_request: HttpRequest
    ) -> HttpResponse:
        if not self._make_room(http_request.data):
            return render_error(dialect, 413, TOO_LARGE, NO_RETRY)
        is_side_call = any(meets_conditions(request, rule) for rule in self._side_call_rules)
        calls = self._side_requests.provider_calls
        calls.warm_ups.append((self.turn, [] if is_side_call else request.items))
        reply = Reply(_WARM_UP_NUMBERS_START + len(calls.warm_ups), usage=Usage(output_tokens=0))
        return render_reply(dialect, request, reply, Step(), 0)

    def _answer_invoke_model(self, dialect: Dialect, request: HttpRequest) -> HandledRequest:
        answer, exchange = self._answer_model_request(dialect, request)
        if isinstance(answer, HttpResponse):
            return bedrock_invoke.wrap(dialect, answer), exchange
        return answer and _wrapped_for_bedrock(dialect, answer), exchange

    def _answer_side_request(self, method: str, request: HttpRequest) -> HttpResponse:
        side_requests = self._side_requests
        answer = side_requests.look_up(method, request)
        if answer:
            return answer
        if method not in READING_METHODS and not self._make_room(request.data):
            return side_requests.error(request, BadRequest(TOO_LARGE, 413))
        if method == "POST" and (embeddings.handles(request.path) or moderations.handles(request.path)):
            return side_requests.embed_or_moderate(self.turn, request, self.vectors, self.flagged)
        self._check_written_items(request, written_items(method, request))
        return side_requests.answer_other(self.turn, method, request, self._kept.keep_item)

    def _check_written_items(self, request: HttpRequest, items: list[Json]) -> None:
        """Check items that go into a conversation as a request's input, and blame the nearest exchange."""
        if not items:
            return
        as_input = HttpRequest("/responses", request.headers, b"")
        found = self._check_rules(self._responses, as_input, {"model": "any", "input": items}, [])
        objections = self.exchanges[-1].objections if self.exchanges else self._early_objections
        for rule, sentence in found.items():
            if rule not in _RULES_ON_NEIGHBOURS:
                objections.setdefault(rule, f"Among the items written to a conversation: {sentence}")

    def _make_room(self, data: bytes) -> bool:
        """Count a body that is to be kept beside the exchanges, and return whether it can be."""
        if len(self._side_requests) > _MAX_INPUTS or self._kept.is_full or is_too_large(data):
            # What is not kept cannot be compared, so the run must not pass for a complete one.
            self.script.overruns += 1
            return False
        self._kept.count(data)
        return True

    def _check_rules(
        self, dialect: Dialect, http_request: HttpRequest, body: Json, items: list[Item]
    ) -> dict[str, str]:
        if not isinstance(body, dict):
            # The refusal of such a body already says all that there is to say.
            return {}
        checked = CheckedRequest(http_request.path, http_request.headers, body, items, self._exemptions)
        return dict(bedrock_invoke.objections(dialect, http_request)) | rules.objections(dialect, checked)

    def _turn_of(self, request: ModelRequest) -> int:
        """Return the turn of the latest overlapping prompt in the request, or else the current turn."""
        if not self.overlapping:
            return self.turn
        longest_first = sorted(self.overlapping, key=len, reverse=True)
        user_texts = [item.text for item in request.items if item.kind == "user"]
        for text in reversed(user_texts):
            for prompt in longest_first:
                if prompt in text:
                    return self.overlapping[prompt]
        return self.turn

    def _respond(self, dialect: Dialect, request: ModelRequest, http_request: HttpRequest) -> HandledRequest:
        """Serve the next step of the script that the request belongs to."""
        script = self.script
        if self._conversation:
            script = self.conversations.scripts[self._conversation]
        is_main_script = script is self.script
        step = script.next()
        if step is None:
            if not is_main_script:
                # The turn is what gets stopped, so an overrun in any conversation counts against the turn.
                self.script.overruns += 1
            reason = "the agent asked for more replies than the scenario's script has."
            return self._refuse_overrun(dialect, request, reason)
        is_final_step = is_main_script and step is script.steps[-1]

        for name, take in step.take.items():
            value = self._take_value(take, request)
            if value is None:
                message = f'parity: "take" found nothing for {name} in the latest tool result.'
                answer = render_error(dialect, 400, message, NO_RETRY)
                return answer, self._record_exchange(dialect, request, ReplyLabel.lacking(name))
            self._bindings[name] = value
        if self._bindings:
            step = fill_step(step, self._bindings)
        if is_final_step and self._answer_form:
            step = apply_answer_form(step, self._answer_form)
        elif step.fit:
            step = self.fit(step, request)
        return self._serve(dialect, request, step)

    def _take_value(self, take: Take, request: ModelRequest) -> Json:
        if take.folder:
            return self._tools.places.get(take.folder)
        return take_value(take, latest_results(request.items))

    def _refuse(self, dialect: Dialect, refusal: BadRequest) -> HandledRequest:
        self.script.note_refusal()
        exchange = self._record_exchange(dialect, None, ReplyLabel.refused(str(refusal)))
        if self.script.should_stop_agent:
            return None, exchange
        return render_error(dialect, refusal.status, str(refusal), NO_RETRY), exchange

    def _refuse_overrun(self, dialect: Dialect, request: ModelRequest, reason: str) -> HandledRequest:
        exchange = self._record_exchange(dialect, request, OVERRUN)
        if self.script.should_stop_agent:
            # An agent that is left waiting cannot race its own stop with one more request, or by exiting.
            return None, exchange
        return render_error(dialect, 400, f"parity: {reason}", NO_RETRY), exchange

    def _serve(self, dialect: Dialect, request: ModelRequest, step: Step) -> HandledRequest:
        """Record the exchange, and return the response that the step describes."""
        exchange = self._record_exchange(dialect, request, kind_served(step), step)
        self._earliest_retry[self._conversation] = earliest_retry_time(step)
        if not step.has_answer:
            return None, exchange
        answer = self._render_step(dialect, request, step)
        for what in answer.unserved:
            self.unserved.setdefault(what, len(self.exchanges) - 1)
        return replace(answer, delay=step.delay), exchange

    def _render_step(self, dialect: Dialect, request: ModelRequest, step: Step) -> HttpResponse:
        if step.status is not None:
            return render_scripted_error(dialect, step, step.status)
        if step.cut and "conversation" in request.body and not request.body.get("background"):
            # A reply that is broken off adds nothing to a stored conversation, so a retry repeats nothing.
            request = replace(request, body=without(request.body, "conversation"))
        if step.raw is not None:
            self._remember_raw(dialect, request, step.raw)
            return http_response.raw_response(step.raw, step.headers, step.stream, step.cut, self.pace)
        step = self._tools.text_calls.spelled(step, self.turn)
        reply = self._build_reply(step)
        self._exemptions.add_reply(reply)
        self._exemptions.add_edits(step.edits)
        return render_reply(dialect, request, reply, step, self.pace)

    def _remember_raw(self, dialect: Dialect, request: ModelRequest, raw: str) -> None:
        self._exemptions.raw_was_served = True
        dialect.remember_raw(request, raw)

    def _build_reply(self, step: Step) -> Reply:
        calls = []
        for call in step.calls:
            number = self._next_number(self._call_counts)
            call_id = nth_call_id(number) if call.id is None else call.id
            name, args = self._tools.to_agent(call, call_id)
            calls.append(ReplyCall(call_id, name, args))
        return Reply.from_step(step, self._next_number(self._reply_counts), calls)

    def _next_number(self, counts: Counter[str]) -> int:
        """Count one more reply or call in the current conversation, and return its number in the run."""
        counts[self._conversation] += 1
        conversation_number = self.conversations.number_of(self._conversation)
        return conversation_number * _NUMBERS_PER_CONVERSATION + counts[self._conversation]

    def _record_exchange(
        self, dialect: Dialect, request: ModelRequest | None, served: ReplyLabel, step: Step | None = None
    ) -> Exchange:
        earliest_retry = self._earliest_retry.pop(self._conversation, None)
        waited = None if earliest_retry is None else time.monotonic() >= earliest_retry
        exchange = Exchange(
            turn=self.turn,
            dialect=dialect.name,
            request=None if request is None else self._kept.keep(request),
            served=served,
            step=step,
            waited=waited,
            objections=self._objections if self.exchanges else self._early_objections | self._objections,
            conversation=self._conversation,
        )
        self.exchanges.append(exchange)
        return exchange


def _with_transport(request: ModelRequest, http_request: HttpRequest) -> ModelRequest:
    """Return the request with its WebSocket or its call to InvokeModel as the setting `transport`."""
    if TRANSPORT not in http_request.headers:
        return request
    transports = filter(None, [http_request.headers[TRANSPORT], request.params.get("transport")])
    return replace(request, params=request.params | {"transport": ", ".join(map(str, transports))})


async def _wrapped_for_bedrock(dialect: Dialect, answer: Awaitable[HttpResponse]) -> HttpResponse:
    return bedrock_invoke.wrap(dialect, await answer)
