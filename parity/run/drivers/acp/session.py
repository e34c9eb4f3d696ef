"""An ACP session with one agent process, held as an editor would hold it."""

import asyncio
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from parity.base import Json
from parity.run.drivers.acp.json_rpc import (
    JsonRpcConnection,
    MessageReader,
    RpcError,
    fields,
    objects,
    quoted,
)
from parity.run.drivers.acp.protocol_errors import errors_in
from parity.run.drivers.acp.session_updates import without
from parity.run.drivers.acp.transcript import Transcript
from parity.run.process.launch import Process, settle_phase_of
from parity.run.watchdog import Signal
from parity.scenario.model import Permission, Turn
from parity.trace.model import UNSCRIPTED

_OPTION_KINDS: dict[Permission, str] = {
    "allow": "allow_once",
    "allow_always": "allow_always",
    "deny": "reject_once",
    "deny_always": "reject_always",
}
# Time to write its session store once stdin has closed. Not every agent then exits.
_EXIT_SECONDS = 2
_PROTOCOL_VERSION = 1
_SIGN_IN_FIRST = -32000
_NO_SUCH_METHOD = -32601
# What a client may offer, and we do not.
_NOT_OFFERED = ("fs/", "terminal/", "mcp/", "elicitation/")
_API_KEY = re.compile("api.?key", re.IGNORECASE)


class _SessionFailed(Exception):
    """The session cannot go on. The text says why."""


@dataclass(frozen=True)
class TurnResult:
    settle_phase: str
    stop_reason: str | None = None
    # Only where the process ended in the turn.
    exit_code: int | None = None


class AcpSession:
    def __init__(
        self,
        process: Process,
        messages: MessageReader,
        transcript: Transcript,
        workspace: Path,
        session_to_load: str | None,
        *,
        allows_by_default: bool,
    ) -> None:
        """`session_to_load` is the id of a session to load, in place of a new one.

        `allows_by_default` is the answer to a request for permission for which its turn has none.
        """
        self.id = session_to_load
        # What went wrong, for the end of stderr.
        self.remarks: list[str] = []
        self.is_over = False
        self._process = process
        self._messages = messages
        self._transcript = transcript
        self._workspace = workspace
        self._connection = JsonRpcConnection(
            messages, process.write, self._handle, transcript.protocol_errors.add
        )
        self._answers: deque[Permission] = deque()
        self._allows_by_default = allows_by_default
        self._pending_method = ""
        self._can_load = False
        self._is_open = False
        self._is_prompting = False
        self._is_replaying = False
        # Its last turn has ended, so whether a message still gets here is a race.
        self._is_closing = False
        # The phase that the turn is to have, once it has been cancelled.
        self._cancelled_as: str | None = None

    async def play(self, turn: Turn) -> TurnResult:
        try:
            if not self._is_open:
                await self._open()
            return await self._prompt(turn)
        except ConnectionError:
            return await self._connection_lost()
        except RpcError as refusal:
            self.remarks.append(f"the agent answered {self._pending_method} with {quoted(refusal.error)}")
            if not self._is_open:
                self.is_over = True
            return TurnResult(self._cancelled_as or "failed", f"error {quoted(refusal.error.get('code'))}")
        except _SessionFailed as error:
            return self._give_up(str(error))

    def signal(self, name: Signal) -> None:
        if name == "sigint":
            self._cancel("interrupted")
            return
        self.is_over = True
        self._process.signal(name)
        self._messages.end()

    async def wait_for_exit(self) -> None:
        self._is_closing = True
        self._process.close_stdin()
        if not self.is_over:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(_EXIT_SECONDS), _EXIT_SECONDS)

    async def aclose(self) -> None:
        await self._connection.close()

    async def _open(self) -> None:
        # With no file system or terminal on offer, the agent's own tools do the work.
        offered = {"fs": {"readTextFile": False, "writeTextFile": False}, "terminal": False}
        agent = await self._request(
            "initialize", protocolVersion=_PROTOCOL_VERSION, clientCapabilities=offered
        )
        version = agent.get("protocolVersion")
        if version != _PROTOCOL_VERSION:
            raise _SessionFailed(f"the agent speaks ACP version {quoted(version)}, not {_PROTOCOL_VERSION}")
        capabilities = fields(agent.get("agentCapabilities"))
        self._can_load = bool(capabilities.get("loadSession"))
        can_resume = fields(capabilities.get("sessionCapabilities")).get("resume") is not None
        if self.id is not None and not (self._can_load or can_resume):
            raise _SessionFailed(
                "the agent's process has ended, and it does not offer session/load or session/resume to go on"
            )
        try:
            await self._start_session()
        except RpcError as refusal:
            if refusal.error.get("code") != _SIGN_IN_FIRST:
                raise
            method = _api_key_method(objects(agent.get("authMethods")), refusal.error.get("message"))
            await self._request("authenticate", methodId=method)
            await self._start_session()
        self._is_open = True

    async def _start_session(self) -> None:
        folder = str(self._workspace)
        if self.id is not None:
            method = "session/load" if self._can_load else "session/resume"
            await self._request(method, sessionId=self.id, cwd=folder, mcpServers=[])
            return
        answer = await self._request("session/new", cwd=folder, mcpServers=[])
        self.id = self._required_text(answer, "sessionId")

    async def _prompt(self, turn: Turn) -> TurnResult:
        assert self.id is not None
        text = {"type": "text", "text": turn.prompt}
        self._answers = deque(turn.permissions)
        self._cancelled_as = None
        self._is_prompting = True
        try:
            answer = await self._request("session/prompt", sessionId=self.id, prompt=[text])
        finally:
            self._answers = deque()
            self._is_prompting = False
        reason = self._required_text(answer, "stopReason")
        phase = "interrupted" if reason == "cancelled" else "completed"
        return TurnResult(self._cancelled_as or phase, reason)

    def _cancel(self, phase: str) -> None:
        if self._is_prompting and self.id is not None and not self._cancelled_as:
            self._cancelled_as = phase
            self._connection.notify("session/cancel", {"sessionId": self.id})

    async def _connection_lost(self) -> TurnResult:
        if self._messages.fault:
            return self._give_up(self._messages.fault)
        how = "was stopped" if self.is_over else "ended"
        hint = ". Does its command start it in ACP mode?" if self._pending_method == "initialize" else ""
        self.remarks.append(f"the agent {how} before it answered {self._pending_method}{hint}")
        self.is_over = True
        code = await self._process.wait(0)
        return TurnResult(settle_phase_of(code) if code else "failed", exit_code=code)

    def _give_up(self, remark: str) -> TurnResult:
        self.remarks.append(remark)
        self.is_over = True
        return TurnResult("failed")

    async def _request(self, method: str, **params: Json) -> dict[str, Json]:
        self._pending_method = method
        transcript = self._transcript
        self._is_replaying = method == "session/load"
        try:
            result = await self._connection.request(method, params)
        except RpcError as refusal:
            transcript.protocol_errors.update(errors_in("error", refusal.error))
            part = transcript.turn_name if self._is_prompting else method
            transcript.others.add(part, "error", without(refusal.error))
            raise
        finally:
            self._is_replaying = False
        transcript.protocol_errors.update(errors_in(method, result))
        transcript.others.answered(method, fields(result), transcript.turn_name)
        return fields(result)

    def _required_text(self, answer: dict[str, Json], key: str) -> str:
        text = answer.get(key)
        if isinstance(text, str):
            return text
        raise _SessionFailed(f'the answer to {self._pending_method} has no "{key}": {quoted(answer)}')

    def _handle(self, method: str, params: Json, is_notification: bool) -> Json:
        message = fields(params)
        if not self._is_closing:
            self._check(method, params, is_notification)
        if is_notification and method == "session/update":
            self._take_update(message)
            return None
        if not is_notification and method == "session/request_permission":
            return {"outcome": self._answer_permission(message)}
        if self._is_prompting:
            self._transcript.others.add(self._transcript.turn_name, method, without(message))
        if is_notification:
            return None
        # An extension may be tried without asking. The protocol's own methods may not.
        if method.startswith(_NOT_OFFERED):
            self.remarks.append(f"the agent called {method}, which this client does not offer")
        raise RpcError({"code": _NO_SUCH_METHOD, "message": "Method not found", "data": {"method": method}})

    def _check(self, method: str, params: Json, is_notification: bool) -> None:
        if method not in ("session/update", "session/request_permission"):
            return
        errors = self._transcript.protocol_errors
        errors.update(errors_in(method, params))
        if is_notification != (method == "session/update"):
            errors.add(f"{method}: id is missing" if is_notification else f"{method}: it cannot have an id")
        session = fields(params).get("sessionId")
        if self._is_prompting and isinstance(session, str) and session != self.id:
            errors.add(f"{method}: sessionId is not that of the session")

    def _take_update(self, message: dict[str, Json]) -> None:
        # An update may come ahead of the answer that names the session.
        if self._is_closing or (self.id is not None and message.get("sessionId") != self.id):
            return
        update = fields(message.get("update"))
        if self._is_prompting:
            self._transcript.update(update)
        else:
            self._transcript.others.update("session/load" if self._is_replaying else None, update)

    def _answer_permission(self, request: dict[str, Json]) -> dict[str, str]:
        option, answer = self._choose(objects(request.get("options")))
        self._transcript.asked(request, answer)
        return {"outcome": "cancelled"} if option is None else {"outcome": "selected", "optionId": option}

    def _choose(self, options: list[dict[str, Json]]) -> tuple[str | None, str]:
        """Return the id of the option to select, if any, and the answer as the trace has it."""
        if self._cancelled_as:
            return None, "cancel"
        if not self._answers and self._allows_by_default:
            return _option_id(options, "allow") or _option_id(options, "allow_always"), "allow (unscripted)"
        if not self._answers:
            self.remarks.append('a request for permission was denied: "permissions" has no answer for it')
            return _option_id(options, "deny"), UNSCRIPTED
        answer = self._answers.popleft()
        if answer == "cancel":
            self._cancel("interrupted")
            return None, answer
        option = _option_id(options, answer)
        if option is None:
            # Any other option would test something that the scenario does not say.
            offered = quoted([each.get("kind") for each in options])
            self.remarks.append(f'the scenario answers "{answer}", but the agent offers only {offered}')
            self._cancel("failed")
            return None, f"cancel ({answer} is not offered)"
        return option, answer


def _option_id(options: list[dict[str, Json]], answer: Permission) -> str | None:
    for option in options:
        option_id = option.get("optionId")
        if option.get("kind") == _OPTION_KINDS[answer] and isinstance(option_id, str):
            return option_id
    return None


def _api_key_method(methods: list[dict[str, Json]], message_text: Json) -> str:
    """Return a way to sign in with the dummy key. The others open a browser or reach a real provider."""
    for method in methods:
        if method.get("type") != "terminal" and _API_KEY.search(f"{method.get('id')} {method.get('name')}"):
            return str(method.get("id"))
    raise _SessionFailed(
        f"the agent wants a sign-in ({quoted(message_text)}), and none of its methods takes an API key: "
        f'{quoted([method.get("id") for method in methods])}. Set it up with "env" or "home_files"'
    )
