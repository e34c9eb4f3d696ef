"""What the sandbox refused in a run, and which of that a tool had asked for."""

import os
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from parity.model.player import Exchange
from parity.run.folders import Folders
from parity.run.process.sandbox.guard import notes
from parity.trace.refusals import READS_AS_REFUSAL, SandboxRefusal

# Python goes on without its bytecode, and Java without its counters.
_BYTECODE = re.compile(r"/__pycache__(/[^/]+\.pyc(\.\d+)?)?$|^/tmp/hsperfdata_")
# The C library asks these for users' and hosts' names, and programs log to them. All do without an answer.
_OF_THE_SYSTEM = re.compile(
    r"(/var)?/run/(nscd|systemd|dbus|avahi-daemon)/|/var/lib/sss/|/dev/log$|.*\.arpa$"
)
_UNNAMED_HOST = "a host by its name"


class GuardNote(NamedTuple):
    time: float
    kind: str
    target: str


@dataclass
class Notes:
    refused: list[GuardNote] = field(default_factory=list)
    bytecode: list[GuardNote] = field(default_factory=list)
    # Ports of the machine that the agent chose to listen on, and those of them that another run had.
    ports: set[int] = field(default_factory=set)
    contested: set[int] = field(default_factory=set)


def read_notes(folders: Folders) -> Notes:
    found = Notes()
    for note in _written(folders):
        if note.kind == notes.REACHED:
            found.refused = [each for each in found.refused if each.target != note.target]
        elif note.kind in (notes.BOUND, notes.CONTESTED):
            found.ports.add(int(note.target))
            if note.kind == notes.CONTESTED:
                found.contested.add(int(note.target))
        elif note.kind == notes.WRITE and _BYTECODE.search(note.target):
            found.bytecode.append(note)
        else:
            found.refused.append(note)
    found.refused = [note for note in _with_hosts_named(found.refused) if not _is_of_the_system(note)]
    return found


def sort_refusals(
    refused: Sequence[GuardNote], exchanges: Sequence[Exchange], *, has_failed: bool
) -> tuple[list[SandboxRefusal], list[SandboxRefusal]]:
    """Those of tools, and the others, such as an update check's.

    One is a tool's if it came between a call and its result, and either never came at another time, or the
    result tells of it. `has_failed` says that a call with no result may be what ended the run.
    """
    windows = [*_tool_windows(exchanges, has_failed=has_failed)]
    during = {note: next((each for each in windows if each.holds(note)), None) for note in refused}
    at_other_times = {note.target for note, window in during.items() if window is None}
    of_tools, others = [], []
    for note, window in during.items():
        tools = []
        if window:
            tools = window.complaining or ([] if note.target in at_other_times else window.tools)
        of_tools += [SandboxRefusal(action=note.kind, target=note.target, tool=tool) for tool in tools]
        if not tools:
            others.append(SandboxRefusal(action=note.kind, target=note.target))
    return _each_once(of_tools), _each_once(others)


def told_refusals(exchanges: Sequence[Exchange]) -> list[SandboxRefusal]:
    """For a sandbox with no guard, where only a tool's result can tell."""
    windows = _tool_windows(exchanges, has_failed=False)
    return _each_once([SandboxRefusal(tool=tool) for window in windows for tool in window.complaining])


class _ToolWindow(NamedTuple):
    start: float
    end: float
    tools: list[str]
    # Those whose result reads like a refusal.
    complaining: list[str]

    def holds(self, note: GuardNote) -> bool:
        return self.start <= note.time < self.end


def _tool_windows(exchanges: Sequence[Exchange], *, has_failed: bool) -> Iterator[_ToolWindow]:
    """The latest first, so that a sub-agent's call comes ahead of the call that started the sub-agent."""
    following: dict[tuple[int, str], Exchange] = {}
    for exchange in reversed(exchanges):
        after = following.get((exchange.turn, exchange.conversation))
        following[exchange.turn, exchange.conversation] = exchange
        step = exchange.step
        if step is None or not step.calls:
            continue
        tools = [call.tool for call in step.calls]
        if after:
            yield _ToolWindow(exchange.time, after.time, tools, _complaining(after, len(tools)))
        elif has_failed and not step.is_fault:
            later = (each.time for each in exchanges if each.turn > exchange.turn)
            yield _ToolWindow(exchange.time, min(later, default=inf), tools, [])


def _complaining(exchange: Exchange, calls: int) -> list[str]:
    items = exchange.request.items if exchange.request else []
    names = {item.call_id: item.name for item in items if item.kind == "call"}
    latest = [item for item in items if item.kind == "result" and item.call_id in names][-calls:]
    return [names[item.call_id] for item in latest if READS_AS_REFUSAL.search(item.text)]


def _written(folders: Folders) -> Iterator[GuardNote]:
    path = folders.run / notes.NOTES
    records = []
    with suppress(OSError):
        records = os.fsdecode(path.read_bytes()).split("\0")[:-1] if path.is_file() else []
    for record in records:
        with suppress(ValueError):
            time, kind, target = record.split(" ", 2)
            yield GuardNote(float(time), kind, target)


def _with_hosts_named(refused: list[GuardNote]) -> Iterator[GuardNote]:
    """A look-up is noted with no name as it begins, and again with one if its query could be read."""
    names = {
        note.target for note in refused if note.kind == notes.CONNECT and not re.search("[:/]", note.target)
    }
    names.discard("")
    for note in refused:
        # A resolver also tries a name with each of the machine's search domains after it.
        is_variant = note.target in names and any(note.target.startswith(f"{name}.") for name in names)
        if note.target and not is_variant:
            yield note
        elif not names:
            yield note._replace(target=_UNNAMED_HOST)


def _is_of_the_system(note: GuardNote) -> bool:
    is_own_name = note.target.partition(".")[0] == socket.gethostname().partition(".")[0]
    return note.kind == notes.CONNECT and (is_own_name or bool(_OF_THE_SYSTEM.match(note.target)))


def _each_once(refusals: list[SandboxRefusal], most: int = 100) -> list[SandboxRefusal]:
    """One for each tool and action is enough to act on, and a tool may try thousands of files."""
    unique = {(each.tool, each.action, each.tool or each.target): each for each in reversed(refusals)}
    return sorted(unique.values(), key=lambda each: (each.tool or "", each.action or "", each.target))[:most]
