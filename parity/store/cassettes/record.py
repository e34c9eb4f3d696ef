"""A player that asks a real model, and keeps each request with its reply."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, urlencode

from parity.base import jsontext
from parity.model import delivery
from parity.model.conversation import ModelRequest
from parity.model.delivery import Answer
from parity.model.dialects.base import Dialect
from parity.model.filling import latest_results
from parity.model.infer_bindings import Occasion, Taker
from parity.model.player import NO_RETRY, Answered, Player, Posted, error_answer
from parity.model.reply import Reply, ReplyCall
from parity.model.rules.case import QUERY
from parity.run.runner import Runner
from parity.run.stage import Setting
from parity.run.upstream.client import (
    AZURE_KEY,
    FORWARDED_HEADERS,
    RETRY_HEADERS,
    Client,
    Response,
    Unanswered,
)
from parity.scenario.model import Scenario
from parity.scenario.services import Routes
from parity.scenario.step import Call, Step
from parity.store.cassettes.format import Cassette, CassetteEntry, Sent
from parity.store.cassettes.reply_shape import heard, shape_of
from parity.store.cassettes.request_matching import ContentReader
from parity.trace.served import REPLY, Served


@dataclass
class Forwarding:
    """One run against the upstream."""

    client: Client
    scenario: Scenario
    entries: list[CassetteEntry] = field(default_factory=list)
    # For each entry, the tool results that its request ended with.
    results: list[list[str]] = field(default_factory=list)
    # Why the last request of some turn got no reply that the agent could be judged by.
    troubles: dict[int, str | None] = field(default_factory=dict)

    @property
    def trouble(self) -> str | None:
        return next(filter(None, self.troubles.values()), None)

    def cassette(self, services: dict[str, Routes]) -> Cassette:
        turns, files = self.scenario.all_turns, self.scenario.files.values()
        taker = Taker("\n".join(file.text or "" for file in files))
        steps = taker.steps(
            [
                Occasion(entry.reply, results, turns[entry.request.turn].prompt)
                for entry, results in zip(self.entries, self.results, strict=True)
            ]
        )
        entries = [
            each.model_copy(update={"reply": step}) for each, step in zip(self.entries, steps, strict=True)
        ]
        return Cassette(takes=entries, taken=taker.values, services=services)

    def of(self, runner: Runner) -> tuple[Runner, Scenario]:
        """What to run. An endless step stands for the model, so `max_requests` stops an endless agent."""
        endless = self.scenario.with_steps([[Step(repeat="forever")] for _ in self.scenario.all_turns])
        return replace(
            runner,
            is_repeatable=False,
            model=self._player,
            hide=lambda text: self.client.redact(runner.hide(text)),
        ), endless

    def _player(self, setting: Setting) -> Player:
        return _Forwarder(self, setting)


class _Forwarder(Player):
    def __init__(self, forwarding: Forwarding, setting: Setting) -> None:
        super().__init__(setting.tools, setting.agent.side_calls)
        self._run, self._setting = forwarding, setting
        self._reader = ContentReader(setting, forwarding.scenario)

    def _respond(self, dialect: Dialect, request: ModelRequest, posted: Posted) -> Answered:
        if self.script.next() is None:
            return self._overrun(dialect, request, "the agent made more requests than max_requests allows.")
        exchange = self._record(dialect, request, REPLY)
        return self._forward(dialect, request, posted, len(self.exchanges) - 1), exchange

    async def _forward(self, dialect: Dialect, request: ModelRequest, posted: Posted, index: int) -> Answer:
        exchange = self.exchanges[index]
        assert exchange.request is not None
        content = self._reader.read(exchange.request, exchange.turn)
        headers = {name: posted.headers[name] for name in FORWARDED_HEADERS if name in posted.headers}
        headers |= {AZURE_KEY: ""} if AZURE_KEY in posted.headers else {}
        # Google's clients may put their dummy key there.
        query = [
            pair for pair in parse_qsl(posted.headers.get(QUERY, "")) if pair[0] not in ("key", AZURE_KEY)
        ]
        path = posted.path + (f"?{urlencode(query)}" if query else "")
        self._run.troubles[exchange.turn] = "the upstream had not answered when the agent stopped waiting"
        try:
            response = await self._run.client.post(
                type(dialect), path, headers, posted.data, stream=request.stream
            )
        except Unanswered as reason:
            self._run.troubles[exchange.turn] = str(reason)
            self.exchanges[index] = replace(exchange, served=Served.status(400))
            return error_answer(dialect, 400, f"parity: {reason}.", NO_RETRY)
        self._run.troubles[exchange.turn] = response.trouble
        if response.status >= 400:
            self.exchanges[index] = replace(exchange, served=Served.status(response.status))
        self._note_raw(dialect, request, response.text)
        reply = heard(dialect, response)
        body = self._portable(posted.data.decode(errors="replace"))
        sent = Sent(dialect=dialect.name, path=path, stream=request.stream, headers=headers, body=body)
        step = self._step(response, reply, request)
        self._run.entries.append(
            CassetteEntry(reply=step, request=content, shape=shape_of(response, reply), sent=sent)
        )
        said = [item for item in request.items if item.kind in ("result", "call", "assistant")]
        is_new = bool(said) and said[-1].kind == "result"
        self._run.results.append(
            [*map(self._setting.redact, latest_results(request.items))] if is_new else []
        )
        return delivery.whole(response.text, response.headers, status=response.status)

    def _step(self, response: Response, reply: Reply | None, request: ModelRequest) -> Step:
        if response.status >= 400:
            headers = {name: value for name, value in response.headers.items() if name in RETRY_HEADERS}
            return Step(status=response.status, headers=headers, body=self._portable(response.text))
        if reply is None:
            return Step(raw=self._portable(response.text))
        natural = "tool_calls" if reply.calls else "stop"
        return Step(
            text=reply.text and self._portable(reply.text),
            reasoning=reply.reasoning and self._portable(reply.reasoning),
            calls=[self._call(call, request) for call in reply.calls],
            finish=None if reply.finish == natural else reply.finish,
            usage=reply.usage,
        )

    def _call(self, call: ReplyCall, request: ModelRequest) -> Call:
        """In the scenario's terms where that can be served back exactly, and else as the model typed it."""
        tools, offered = self._setting.tools, call.name in request.tools
        tool, text = tools.to_scenario(call.id, call.name, call.args)
        with suppress(ValueError):
            args = jsontext.loads(text)
            served = jsontext.canonical(tools.arguments(tool, args)) if isinstance(args, dict) else None
            if served == jsontext.canonical_text(call.args):
                return Call(tool=tool, args=jsontext.loads(self._portable(text)), offered=offered)
        return Call(tool=tool, raw_args=self._portable(call.args), offered=offered)

    def _portable(self, text: str) -> str:
        return self._setting.places.replace(self._setting.redact(text), lambda found: False)
