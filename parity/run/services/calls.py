"""The calls of one run to its services, and which of them came together."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.secrets import Secrets
from parity.base.storage import MB
from parity.run.clock import sleep_active_time
from parity.scenario.services import ServiceReply
from parity.trace.masking import MASKED, Masker
from parity.trace.model import ServiceCall
from parity.trace.placeholders import unnumbered

MAX_CALLS = 1000
_MAX_BYTES = 32 * MB
# A reply waits this long for other calls. One that comes meanwhile cannot have waited for that reply.
HOLD_SECONDS = 0.1
# Later calls are not held, so that an agent which makes very many is not slowed into a timeout.
_MAX_HELD_BATCHES = 100


@dataclass(frozen=True)
class Inquiry:
    """A call to a service: by its fields, and for HTTP also as it came."""

    service: str
    sent: dict[str, Json]
    target: str = ""
    body: bytes = b""
    content_type: str | None = None
    secrets: Secrets = field(default_factory=Secrets)


ReplySource = Callable[[Inquiry], Awaitable[ServiceReply | None]]


@dataclass
class _Logged:
    asked: Inquiry
    turn: int
    choose: Callable[[], ServiceReply | None]
    batch: int
    lasts: int = 0
    reply: ServiceReply | None = None

    @property
    def rank(self) -> tuple[str, str]:
        return self.asked.service, jsontext.canonical(self.asked.sent)


class CallLog:
    def __init__(self) -> None:
        self.turn: Callable[[], int] = lambda: 0
        # Told when the agent is past the limits, and should be stopped.
        self.on_flood: Callable[[], None] = lambda: None
        self.sources: Mapping[str, ReplySource] = {}
        # The credentials that the calls have carried.
        self.secrets = Secrets()
        self.under_way = 0
        self.calls: list[_Logged] = []
        self._size = 0
        # A fault in the config that only a call brings out. The user is told, and not the agent.
        self._error: ParityError | None = None
        self._batch = -1
        self._waiting: list[_Logged] = []
        self._release: asyncio.Task[None] | None = None

    async def reply(self, asked: Inquiry, choose: Callable[[], ServiceReply | None]) -> ServiceReply | None:
        """Returns when the reply is due. None where nothing answers the call."""
        self._size += len(jsontext.dumps(asked.sent))
        if len(self.calls) >= MAX_CALLS or self._size > _MAX_BYTES:
            self.on_flood()
            return None
        self.secrets.study(asked.sent)
        if not self._waiting:
            self._batch += 1
            self._release = asyncio.create_task(self._answer_batch())
        assert self._release is not None
        call = _Logged(asked, self.turn(), choose, self._batch)
        self.calls.append(call)
        self._waiting.append(call)
        self.under_way += 1
        try:
            await asyncio.shield(self._release)
            await asyncio.sleep(call.reply.delay if call.reply else 0)
        finally:
            self.under_way -= 1
            call.lasts = self._batch - call.batch
        return call.reply

    async def _answer_batch(self) -> None:
        held = 0
        while held < len(self._waiting) and self._batch < _MAX_HELD_BATCHES:
            held = len(self._waiting)
            await sleep_active_time(HOLD_SECONDS)
        # By content, so that a race does not decide which call gets which of a route's replies.
        batch, self._waiting = sorted(self._waiting, key=lambda call: call.rank), []
        for call in batch:
            try:
                call.reply = call.choose()
                if call.reply is None and (source := self.sources.get(call.asked.service)):
                    call.reply = await source(replace(call.asked, secrets=self.secrets))
            except ParityError as error:
                self._error = error

    def traced(self, masker: Masker) -> list[ServiceCall]:
        if self._error:
            raise self._error
        keys: dict[str, int] = {}
        calls = [
            ServiceCall(
                service=call.asked.service,
                turn=call.turn,
                sent=_with_key_numbers(masker.value(call.asked.sent, "service_calls"), call.asked.sent, keys),
                batch=call.batch,
                lasts=call.lasts,
                is_answered=call.reply is not None,
            )
            for call in self.calls
        ]
        return sorted(
            calls, key=lambda c: (c.turn, c.batch, c.service, unnumbered(jsontext.canonical(c.sent)))
        )


def _with_key_numbers(
    masked: dict[str, Json], sent: dict[str, Json], keys: dict[str, int]
) -> dict[str, Json]:
    """A user's mask hides what an idempotency key is, and must not hide whether a retry kept it."""
    for name, value in sent.get("headers", {}).items():
        if "idempoten" in name and MASKED in (text := str(masked["headers"].get(name))):
            masked["headers"][name] = f"{text} (key {keys.setdefault(value, len(keys) + 1)})"
    return masked
