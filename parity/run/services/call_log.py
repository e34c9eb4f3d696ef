"""The log of one run's calls to its services, and which of those calls were made together."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.secret_masking import Secrets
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
class ServiceRequest:
    """A call to a service. `sent` has its fields, and the others have an HTTP request as it came."""

    service: str
    sent: dict[str, Json]
    target: str = ""
    body: bytes = b""
    content_type: str | None = None
    secrets: Secrets = field(default_factory=Secrets)


ReplySource = Callable[[ServiceRequest], Awaitable[ServiceReply | None]]


@dataclass
class _LoggedCall:
    request: ServiceRequest
    turn: int
    choose: Callable[[], ServiceReply | None]
    batch: int
    sent_at: float = field(default_factory=time.time)
    # How many later batches began before the reply was sent.
    lasts: int = 0
    reply: ServiceReply | None = None

    @property
    def sort_key(self) -> tuple[str, str]:
        return self.request.service, jsontext.canonical(self.request.sent)


class CallLog:
    def __init__(self) -> None:
        self.turn: Callable[[], int] = lambda: 0
        # Called when the agent is past the limits, and should be stopped.
        self.on_flood: Callable[[], None] = lambda: None
        self.sources: Mapping[str, ReplySource] = {}
        # The credentials that the calls have carried.
        self.secrets = Secrets()
        self.in_progress = 0
        self.calls: list[_LoggedCall] = []
        # With their turns.
        self._unordered: list[tuple[int, ServiceRequest]] = []
        self._size = 0
        # A fault in the config that only a call brings out. The user is told, and not the agent.
        self._error: ParityError | None = None
        self._batch = -1
        self._waiting: list[_LoggedCall] = []
        self._batch_answered: asyncio.Task[None] | None = None

    async def reply(
        self, request: ServiceRequest, choose: Callable[[], ServiceReply | None]
    ) -> ServiceReply | None:
        """Log the call, and return its reply once that is due. Return None if nothing answers the call."""
        if not self._admit(request):
            return None
        if not self._waiting:
            self._batch += 1
            self._batch_answered = asyncio.create_task(self._answer_batch())
        assert self._batch_answered is not None
        call = _LoggedCall(request, self.turn(), choose, self._batch)
        self.calls.append(call)
        self._waiting.append(call)
        self.in_progress += 1
        try:
            await asyncio.shield(self._batch_answered)
            await asyncio.sleep(call.reply.delay if call.reply else 0)
        finally:
            self.in_progress -= 1
            call.lasts = self._batch - call.batch
        return call.reply

    def note(self, request: ServiceRequest) -> None:
        """Log a call that the service answers by itself, and that has no place in the order of calls."""
        if self._admit(request):
            self._unordered.append((self.turn(), request))

    def _admit(self, request: ServiceRequest) -> bool:
        """Return whether the call is within the limits, and stop the agent if it is not."""
        self._size += len(jsontext.dumps(request.sent))
        if len(self.calls) + len(self._unordered) >= MAX_CALLS or self._size > _MAX_BYTES:
            self.on_flood()
            return False
        self.secrets.study(request.sent)
        return True

    async def _answer_batch(self) -> None:
        """Wait until no more calls come, and then choose the replies of all that are waiting."""
        held_count = 0
        while held_count < len(self._waiting) and self._batch < _MAX_HELD_BATCHES:
            held_count = len(self._waiting)
            await sleep_active_time(HOLD_SECONDS)
        # By content, so that a race does not decide which call gets which of a route's replies.
        batch = sorted(self._waiting, key=lambda call: call.sort_key)
        self._waiting = []
        for call in batch:
            try:
                call.reply = call.choose()
                source = self.sources.get(call.request.service)
                if call.reply is None and source:
                    call.reply = await source(replace(call.request, secrets=self.secrets))
            except ParityError as error:
                self._error = error

    def traced(self, masker: Masker) -> list[ServiceCall]:
        """Return the masked calls, in an order that no race decides."""
        if self._error:
            raise self._error
        key_numbers: dict[str, int] = {}
        traced = []
        for call in self.calls:
            masked = masker.value_sent_at(call.sent_at, call.request.sent, "service_calls")
            _number_idempotency_keys(masked, call.request.sent, key_numbers)
            traced.append(
                ServiceCall(
                    service=call.request.service,
                    turn=call.turn,
                    sent=masked,
                    batch=call.batch,
                    lasts=call.lasts,
                    is_answered=call.reply is not None,
                )
            )
        unordered = [
            ServiceCall(service=request.service, turn=turn, sent=masker.value(request.sent, "service_calls"))
            for turn, request in self._unordered
        ]
        return sorted(traced, key=_trace_order) + sorted(unordered, key=_trace_order)


def _trace_order(call: ServiceCall) -> tuple[object, ...]:
    return call.turn, call.batch, call.service, unnumbered(jsontext.canonical(call.sent))


def _number_idempotency_keys(masked: dict[str, Json], sent: dict[str, Json], numbers: dict[str, int]) -> None:
    """Add a number to each masked idempotency key, so that a mask cannot hide whether a retry kept it."""
    for name, value in sent.get("headers", {}).items():
        if "idempoten" not in name:
            continue
        text = str(masked["headers"].get(name))
        if MASKED in text:
            number = numbers.setdefault(value, len(numbers) + 1)
            masked["headers"][name] = f"{text} (key {number})"
