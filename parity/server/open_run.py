"""One open run: a scripted model and its folders, for an agent that the client starts and drives."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from aiohttp import web

from parity.base import jsontext
from parity.base.storage import MB
from parity.base.validation import to_plain_data
from parity.compare.facets.shared.facet import Launch
from parity.model import http_response, websocket
from parity.model.dialects import provider_variables
from parity.model.http_request import HttpRequest
from parity.model.http_response import HttpResponse
from parity.model.server import headers_of
from parity.model.side_requests import NO_RETRY
from parity.run.folders import throwaway_folders
from parity.run.process.environment import machine_folders
from parity.run.process.install import find_install
from parity.run.stage import Stage
from parity.server.http_bodies import read_body
from parity.server.messages import ClosedRun, RunState, TurnEnding
from parity.server.refusal import Refusal
from parity.server.run_spec import RunSpec

MODEL_PREFIX = "/model-"


class OpenRun:
    def __init__(self, spec: RunSpec, host: str, port: int) -> None:
        """`host` is the server as the client names it, and `port` is the port that the server listens on."""
        self.id = secrets.token_hex(16)
        # The agent's base URL holds this key and not the id, so that an agent cannot end its own run.
        self.model_key = secrets.token_hex(16)
        self._request = spec.request
        self._base_url = f"http://{host}{MODEL_PREFIX}{self.model_key}"
        self._turns = spec.scenario.all_turns
        self._turn_index = 0
        # One entry for each request that is being answered. A WebSocket may have several, or none.
        self._model_connections: list[asyncio.Transport] = []
        self._websockets: set[asyncio.Transport] = set()
        root = spec.lookup.root
        machine = machine_folders(spec.agent.command if spec.agent else [], root)
        with ExitStack() as stack:
            folders = stack.enter_context(throwaway_folders())
            self._stage = Stage(
                spec.traits,
                spec.scenario,
                folders,
                port,
                masks=spec.lookup.rules.masks,
                machine=machine,
                install=find_install(spec.agent, root, machine) if spec.agent else None,
                redact=_base_url_rewriter(host, self.model_key, port),
                uses_folders=spec.request.workspace,
            )
            self._stage.effects.allow_for_own_umask()
            self._stage.begin_turn(self._turns[0])
            self._cleanup = stack.pop_all()

    @property
    def is_answering(self) -> bool:
        return bool(self._model_connections)

    def state(self) -> RunState:
        folders = self._stage.folders
        turn = self._turns[self._turn_index]
        uses_folders = self._request.workspace
        return RunState(
            id=self.id,
            base_url=self._base_url,
            env=provider_variables(self._base_url),
            workspace=str(folders.workspace) if uses_folders else None,
            home=str(folders.home) if uses_folders else None,
            temp=str(folders.temp) if uses_folders else None,
            turn=self._turn_index + 1,
            turns=len(self._turns),
            prompt=turn.prompt,
            stdin=turn.stdin,
        )

    async def answer_model_request(
        self, request: web.BaseRequest, path: str, max_mb: int, on_message: Callable[[], None]
    ) -> web.StreamResponse:
        """Answer the agent from the script. `path` is what follows the base URL.

        `on_message` is called for each message that a WebSocket has had answered.
        """
        connection = request.transport
        if connection is None:
            raise asyncio.CancelledError
        headers = headers_of(request)
        if websocket.handles(request.method, path, headers):
            respond = partial(self._answer_message, connection, on_message)
            self._websockets.add(connection)
            try:
                return await websocket.ResponsesSocket(request, path, headers, respond).serve(max_mb * MB)
            finally:
                self._websockets.discard(connection)
        with self._answering(connection):
            try:
                body = await read_body(request, max_mb)
            except Refusal:
                # The player refuses an empty body, and so the trace shows that a request was sent.
                body = b""
            if connection.is_closing():
                # The turn ended while the body was being read.
                raise asyncio.CancelledError
            answer = self._next_answer(request.method, HttpRequest(path, headers, body))
            return await http_response.send(request, answer)

    async def _answer_message(
        self,
        connection: asyncio.Transport,
        on_message: Callable[[], None],
        method: str,
        request: HttpRequest,
        send: Callable[[HttpResponse], Awaitable[None]],
    ) -> None:
        if connection.is_closing():
            # The turn ended while the message waited for an earlier one.
            return
        try:
            answer = self._next_answer(method, request)
        except Refusal as refusal:
            body = jsontext.dumps(to_plain_data(refusal.body))
            answer = http_response.whole_response(body, dict(refusal.headers), status=refusal.status)
        with self._answering(connection):
            await send(answer)
        on_message()

    @contextmanager
    def _answering(self, connection: asyncio.Transport) -> Iterator[None]:
        self._model_connections.append(connection)
        try:
            yield
        finally:
            self._model_connections.remove(connection)

    def next_turn(self, ending: TurnEnding) -> None:
        if self._is_last_turn:
            raise Refusal("wrong_turn", f"This is the last turn. End it with: POST /v1/runs/{self.id}/close")
        self._end_turn(ending)
        self._turn_index += 1
        self._stage.begin_turn(self._turns[self._turn_index])

    def end_last_turn(self, ending: TurnEnding) -> None:
        # Two runs that both left out the later turns would agree, and prove nothing about those turns.
        if not self._is_last_turn:
            position = f"This is turn {self._turn_index + 1} of {len(self._turns)}."
            raise Refusal("wrong_turn", f"{position} End it with: POST /v1/runs/{self.id}/next")
        self._end_turn(ending)

    def to_closed_run(self) -> ClosedRun:
        """Return the run's trace. Call `end_last_turn` first."""
        recording = self._stage.recording()
        trace = recording.trace
        if not self._request.workspace:
            # The agent never saw the run's folders, so they are unchanged whatever it did.
            trace = trace.model_copy(update={"files": None, "probes": None})
        return ClosedRun(
            scenario=self._request.scenario,
            agent=self._request.agent,
            unknown_paths=recording.unknown_paths,
            trace=trace.to_document(),
        )

    def discard(self) -> None:
        """Drop the agent's connections, and remove the run's folders."""
        self._abort_model_connections()
        for connection in self._websockets:
            connection.abort()
        self._cleanup.close()

    @property
    def _is_last_turn(self) -> bool:
        return self._turn_index == len(self._turns) - 1

    def _next_answer(self, method: str, request: HttpRequest) -> HttpResponse:
        player = self._stage.player
        if not player.scripts[-1].should_stop_agent:
            answer, _ = player.answer(method, request.path, request.headers, request.data)
            if isinstance(answer, HttpResponse):
                return answer
        # `parity run` would stop the agent here. The trace stops too, but the agent must not be left waiting.
        raise Refusal(
            "wrong_turn", "parity: this turn's script is over, and the agent keeps asking.", NO_RETRY
        )

    def _end_turn(self, ending: TurnEnding) -> None:
        self._abort_model_connections()
        is_runaway = self._stage.player.scripts[-1].overruns and ending.settle_phase != "timeout"
        phase = "runaway" if is_runaway else ending.settle_phase
        self._stage.end_turn(Launch(phase, ending.exit_code, ending.final_text, ""))

    def _abort_model_connections(self) -> None:
        for connection in self._model_connections:
            connection.abort()


def _base_url_rewriter(host: str, model_key: str, port: int) -> Callable[[str], str]:
    """Return a function that rewrites this run's base URL in a text as `parity run` would have given it.

    An agent may quote its base URL. In a baseline that URL has no path, and no trace may hold the key.
    """
    # The slash may be escaped for JSON or for a URL.
    pattern = rf"(?P<host>{re.escape(host)})?(?:\\*/|%2[Ff])?{MODEL_PREFIX.removeprefix('/')}{model_key}"

    def rewrite(text: str) -> str:
        if model_key not in text:
            return text
        return re.sub(pattern, lambda match: f"127.0.0.1:{port}" if match["host"] else "", text)

    return rewrite
