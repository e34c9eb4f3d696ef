"""Records a cassette: a player forwards each request to a real model, and keeps it with its reply."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from parity.base import jsontext
from parity.model import http_response
from parity.model.bedrock_invoke import SETTING_HEADER_PREFIX
from parity.model.bindings import latest_results
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.dialects.responses import Responses
from parity.model.http_request import HttpRequest
from parity.model.http_response import HttpResponse
from parity.model.infer_bindings import BindingInferrer, ObservedStep
from parity.model.player import HandledRequest, Player
from parity.model.reply import Reply, ReplyCall
from parity.model.response_rendering import render_error
from parity.model.side_requests import NO_RETRY
from parity.run.runner import Runner
from parity.run.stage import ModelContext
from parity.run.upstream.client import (
    AZURE_KEY_HEADER,
    FORWARDED_HEADERS,
    RETRY_HEADERS,
    UpstreamClient,
    UpstreamError,
)
from parity.run.upstream.response import UpstreamResponse
from parity.scenario.model import Scenario
from parity.scenario.services import Routes
from parity.scenario.step import Call, Step
from parity.store.cassettes.format import Cassette, CassetteEntry, SentRequest
from parity.store.cassettes.reply_shape import parse_reply, shape_of
from parity.store.cassettes.request_matching import ContentReader
from parity.trace.reply_labels import REPLY, ReplyLabel


@dataclass
class UpstreamRecorder:
    """Collects what the real model says in one run, for a cassette or for a live trial."""

    client: UpstreamClient
    scenario: Scenario
    entries: list[CassetteEntry] = field(default_factory=list)
    # For each entry, the tool results that its request ended with.
    new_results: list[list[str]] = field(default_factory=list)
    # By turn: why the turn's last request got no reply that the agent could be judged by, or None if it did.
    failures: dict[int, str | None] = field(default_factory=dict)

    @property
    def trouble(self) -> str | None:
        """The first failure of the upstream that makes the run unfit to judge or to keep."""
        for failure in self.failures.values():
            if failure:
                return failure
        return None

    def cassette(self, services: dict[str, Routes]) -> Cassette:
        """Return the run as a cassette, with a `take` for each value that came from a tool result."""
        turns = self.scenario.all_turns
        observed = [
            ObservedStep(entry.reply, results, turns[entry.request.turn].prompt)
            for entry, results in zip(self.entries, self.new_results, strict=True)
        ]
        file_texts = "\n".join(file.text or "" for file in self.scenario.files.values())
        inferrer = BindingInferrer(file_texts)
        steps = inferrer.steps(observed)
        entries = [
            entry.model_copy(update={"reply": step}) for entry, step in zip(self.entries, steps, strict=True)
        ]
        return Cassette(takes=entries, taken=inferrer.values, services=services)

    def of(self, runner: Runner) -> tuple[Runner, Scenario]:
        """Return the runner and the scenario for a run against the real model.

        Each turn has one endless step in place of the model, so that `max_requests` stops an endless agent.
        """

        def hide_secrets(text: str) -> str:
            return self.client.redact(runner.hide(text))

        endless_steps = [[Step(repeat="forever")] for _ in self.scenario.all_turns]
        forwarding_runner = replace(runner, is_repeatable=False, model=self._new_player, hide=hide_secrets)
        return forwarding_runner, self.scenario.with_steps(endless_steps)

    def _new_player(self, setting: ModelContext) -> Player:
        return _ForwardingPlayer(self, setting)


class _ForwardingPlayer(Player):
    def __init__(self, recorder: UpstreamRecorder, setting: ModelContext) -> None:
        super().__init__(setting.tools, setting.agent.side_calls)
        self._recorder = recorder
        self._setting = setting
        self._reader = ContentReader(setting, recorder.scenario)

    def _respond(self, dialect: Dialect, request: ModelRequest, http_request: HttpRequest) -> HandledRequest:
        if self.script.next() is None:
            reason = "the agent made more requests than max_requests allows."
            return self._refuse_overrun(dialect, request, reason)
        exchange = self._record_exchange(dialect, request, REPLY)
        forwarded = _for_real_model(dialect, request, http_request)
        return self._forward(dialect, request, forwarded, len(self.exchanges) - 1), exchange

    async def _forward(
        self, dialect: Dialect, request: ModelRequest, http_request: HttpRequest, exchange_index: int
    ) -> HttpResponse:
        exchange = self.exchanges[exchange_index]
        assert exchange.request is not None
        content = self._reader.read(exchange.request, exchange.turn)
        headers = _forwarded_headers(http_request)
        path = _forwarded_path(http_request)
        failures = self._recorder.failures
        # This stays if the task is cancelled during the request.
        failures[exchange.turn] = "the upstream had not answered when the agent stopped waiting"
        try:
            response = await self._recorder.client.post(
                type(dialect), path, headers, http_request.data, stream=request.stream
            )
        except UpstreamError as error:
            failures[exchange.turn] = str(error)
            self.exchanges[exchange_index] = replace(exchange, served=ReplyLabel.status(400))
            return render_error(dialect, 400, f"parity: {error}.", NO_RETRY)
        failures[exchange.turn] = response.trouble
        if response.status >= 400:
            self.exchanges[exchange_index] = replace(exchange, served=ReplyLabel.status(response.status))
        self._remember_raw(dialect, request, response.text)

        reply = parse_reply(dialect, response)
        body = self._make_portable(http_request.data.decode(errors="replace"))
        entry = CassetteEntry(
            reply=self._as_step(response, reply, request),
            request=content,
            shape=shape_of(response, reply),
            sent=SentRequest(
                dialect=dialect.name, path=path, stream=request.stream, headers=headers, body=body
            ),
        )
        self._recorder.entries.append(entry)
        self._recorder.new_results.append(
            [self._setting.redact(text) for text in _new_results(request.items)]
        )
        return http_response.whole_response(response.text, response.headers, status=response.status)

    def _as_step(self, response: UpstreamResponse, reply: Reply | None, request: ModelRequest) -> Step:
        """Return the step that serves this response again."""
        if response.status >= 400:
            headers = {name: value for name, value in response.headers.items() if name in RETRY_HEADERS}
            return Step(status=response.status, headers=headers, body=self._make_portable(response.text))
        if reply is None:
            return Step(raw=self._make_portable(response.text))
        default_finish = "tool_calls" if reply.calls else "stop"
        return Step(
            text=self._make_portable(reply.text) if reply.text else reply.text,
            reasoning=self._make_portable(reply.reasoning) if reply.reasoning else reply.reasoning,
            calls=[self._as_scenario_call(call, request) for call in reply.calls],
            finish=None if reply.finish == default_finish else reply.finish,
            usage=reply.usage,
        )

    def _as_scenario_call(self, call: ReplyCall, request: ModelRequest) -> Call:
        """Return the call with the scenario's `args` if those map back exactly, and else with `raw_args`."""
        tools = self._setting.tools
        offered = call.name in request.tools
        tool, args_text = tools.to_scenario(call.id, call.name, call.args)
        with suppress(ValueError):
            args = jsontext.loads(args_text)
            if isinstance(args, dict):
                served_again = jsontext.canonical(tools.arguments(tool, args))
                if served_again == jsontext.canonical_text(call.args):
                    return Call(
                        tool=tool, args=jsontext.loads(self._make_portable(args_text)), offered=offered
                    )
        return Call(tool=tool, raw_args=self._make_portable(call.args), offered=offered)

    def _make_portable(self, text: str) -> str:
        """Return `text` without secrets, and with placeholders for this run's folders and ports."""
        return self._setting.places.replace(self._setting.redact(text), lambda found: False)


def _for_real_model(dialect: Dialect, request: ModelRequest, http_request: HttpRequest) -> HttpRequest:
    """Return the request to forward. It asks for the reply at once, and needs nothing that is kept here."""
    if http_request.envelope:
        return http_request.envelope
    body = dialect.for_real_model(request.body) if isinstance(dialect, Responses) else request.body
    if body.get("background") is True:
        body = {key: value for key, value in body.items() if key not in ("background", "background_options")}
    if body == request.body:
        return http_request
    return http_request._replace(data=jsontext.dumps(body).encode())


def _forwarded_headers(request: HttpRequest) -> dict[str, str]:
    headers = {
        name: value
        for name, value in request.headers.items()
        if name in FORWARDED_HEADERS or name.startswith(SETTING_HEADER_PREFIX)
    }
    if AZURE_KEY_HEADER in request.headers:
        headers[AZURE_KEY_HEADER] = ""
    return headers


def _forwarded_path(request: HttpRequest) -> str:
    """Return the path with its query, without the dummy key that Google's clients may put there."""
    query = urlencode(request.query_pairs)
    return f"{request.path}?{query}" if query else request.path


def _new_results(items: list[Item]) -> list[str]:
    """Return the tool results that the model has not replied to yet."""
    kinds = [item.kind for item in items if item.kind in ("result", "call", "assistant")]
    if kinds and kinds[-1] == "result":
        return latest_results(items)
    return []
