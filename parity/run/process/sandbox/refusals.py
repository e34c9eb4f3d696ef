"""What the sandbox refused in a run, and which tool call each refusal belongs to."""

import os
import re
import socket
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from parity.model.exchange import Exchange
from parity.run.folders import Folders
from parity.run.process.sandbox.guard import event_log
from parity.trace.sandbox_refusals import READS_AS_REFUSAL, SandboxRefusal

# Python goes on without its bytecode, and Java without its counters.
_BYTECODE = re.compile(r"/__pycache__(/[^/]+\.pyc(\.\d+)?)?$|^/tmp/hsperfdata_")
# The C library asks these for users' and hosts' names, and programs log to them. All do without an answer.
_SYSTEM_TARGET = re.compile(
    r"(/var)?/run/(nscd|systemd|dbus|avahi-daemon)/|/var/lib/sss/|/dev/log$|.*\.arpa$"
)
_UNNAMED_HOST = "a host by its name"


class GuardEvent(NamedTuple):
    time: float
    kind: str
    target: str


@dataclass
class GuardEvents:
    """What the guard logged in one run, by kind."""

    refused: list[GuardEvent] = field(default_factory=list)
    bytecode: list[GuardEvent] = field(default_factory=list)
    # Ports of the machine that the agent chose to listen on, and those of them that another run had.
    ports: set[int] = field(default_factory=set)
    contested: set[int] = field(default_factory=set)


def read_guard_events(folders: Folders) -> GuardEvents:
    found = GuardEvents()
    for event in _logged_events(folders):
        if event.kind == event_log.REACHED:
            found.refused = [each for each in found.refused if each.target != event.target]
        elif event.kind in (event_log.BOUND, event_log.CONTESTED):
            found.ports.add(int(event.target))
            if event.kind == event_log.CONTESTED:
                found.contested.add(int(event.target))
        elif event.kind == event_log.WRITE and _BYTECODE.search(event.target):
            found.bytecode.append(event)
        else:
            found.refused.append(event)
    found.refused = [event for event in _with_hosts_named(found.refused) if not _is_system_connection(event)]
    return found


def attribute_refusals(
    refused: Sequence[GuardEvent],
    exchanges: Sequence[Exchange],
    *,
    has_failed: bool,
    in_background: Collection[str] = (),
) -> tuple[list[SandboxRefusal], list[SandboxRefusal]]:
    """Return the refusals that tools caused, and the others, such as an update check's.

    A refusal is a tool's if it came between the call and its result, and either the result reports it or
    the same target was never refused at another time. `has_failed` says that a call with no result may be
    what ended the run. The targets `in_background` are known to be tried at any time.
    """
    windows = list(_tool_windows(exchanges, has_failed=has_failed))
    window_of = {event: _window_containing(event, windows) for event in refused}
    refused_at_other_times = {event.target for event, window in window_of.items() if window is None}
    refused_at_other_times.update(in_background)
    tool_refusals = []
    other_refusals = []
    for event, window in window_of.items():
        if window and window.refused_tools:
            tools = window.refused_tools
        elif window and event.target not in refused_at_other_times:
            tools = window.tools
        else:
            tools = []
        tool_refusals += [SandboxRefusal(action=event.kind, target=event.target, tool=tool) for tool in tools]
        if not tools:
            other_refusals.append(SandboxRefusal(action=event.kind, target=event.target))
    return _deduplicated(tool_refusals), _deduplicated(other_refusals)


def refusals_in_tool_results(exchanges: Sequence[Exchange]) -> list[SandboxRefusal]:
    """Return the refusals that tool results report. A sandbox with no guard has no other evidence."""
    refusals = []
    for window in _tool_windows(exchanges, has_failed=False):
        refusals += [SandboxRefusal(tool=tool) for tool in window.refused_tools]
    return _deduplicated(refusals)


class _ToolWindow(NamedTuple):
    """The time from a reply with tool calls to the request with their results."""

    start: float
    end: float
    tools: list[str]
    # The tools whose result reads like a refusal.
    refused_tools: list[str]

    def contains(self, event: GuardEvent) -> bool:
        return self.start <= event.time < self.end


def _window_containing(event: GuardEvent, windows: Sequence[_ToolWindow]) -> _ToolWindow | None:
    return next((window for window in windows if window.contains(event)), None)


def _tool_windows(exchanges: Sequence[Exchange], *, has_failed: bool) -> Iterator[_ToolWindow]:
    """Yield the latest window first, so that a sub-agent's call precedes the call that started it."""
    following: dict[tuple[int, str], Exchange] = {}
    for exchange in reversed(exchanges):
        after = following.get((exchange.turn, exchange.conversation))
        following[exchange.turn, exchange.conversation] = exchange
        step = exchange.step
        if step is None or not step.calls:
            continue
        tools = [call.tool for call in step.calls]
        if after:
            yield _ToolWindow(
                exchange.time, after.time, tools, _tools_with_refused_results(after, len(tools))
            )
        elif has_failed and not step.is_fault:
            later = (each.time for each in exchanges if each.turn > exchange.turn)
            yield _ToolWindow(exchange.time, min(later, default=inf), tools, [])


def _tools_with_refused_results(exchange: Exchange, calls: int) -> list[str]:
    items = exchange.request.items if exchange.request else []
    names = {item.call_id: item.name for item in items if item.kind == "call"}
    latest = [item for item in items if item.kind == "result" and item.call_id in names][-calls:]
    return [names[item.call_id] for item in latest if READS_AS_REFUSAL.search(item.text)]


def _logged_events(folders: Folders) -> Iterator[GuardEvent]:
    path = folders.run / event_log.EVENTS_FILE
    records = []
    with suppress(OSError):
        if path.is_file():
            records = os.fsdecode(path.read_bytes()).split("\0")[:-1]
    for record in records:
        with suppress(ValueError):
            time, kind, target = record.split(" ", 2)
            yield GuardEvent(float(time), kind, target)


def _with_hosts_named(refused: list[GuardEvent]) -> Iterator[GuardEvent]:
    """Yield one event for each host that was looked up, and every other event as it is.

    The guard logs a look-up with no name as it begins, and again with the name if the query can be read.
    """
    names = {
        event.target
        for event in refused
        if event.kind == event_log.CONNECT and not re.search("[:/]", event.target)
    }
    names.discard("")
    for event in refused:
        # A resolver also tries a name with each of the machine's search domains after it.
        is_variant = event.target in names and any(event.target.startswith(f"{name}.") for name in names)
        if event.target and not is_variant:
            yield event
        elif not names:
            yield event._replace(target=_UNNAMED_HOST)


def _is_system_connection(event: GuardEvent) -> bool:
    is_own_name = event.target.partition(".")[0] == socket.gethostname().partition(".")[0]
    return event.kind == event_log.CONNECT and (is_own_name or bool(_SYSTEM_TARGET.match(event.target)))


def _deduplicated(refusals: list[SandboxRefusal], limit: int = 100) -> list[SandboxRefusal]:
    """Keep the first refusal for each tool and action, since a tool may try thousands of files."""
    unique: dict[tuple[object, ...], SandboxRefusal] = {}
    for refusal in reversed(refusals):
        unique[refusal.tool, refusal.action, refusal.tool or refusal.target] = refusal
    ordered = sorted(unique.values(), key=lambda each: (each.tool or "", each.action or "", each.target))
    return ordered[:limit]
