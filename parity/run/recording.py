"""All that one run leaves: its trace, and the raw material for a person who wants to look closer."""

from collections.abc import Callable
from dataclasses import dataclass, field

from parity.base import jsontext
from parity.base.storage import MB
from parity.compare.facets.shared.facet import Launch
from parity.model.player import Exchange
from parity.model.script import Miss
from parity.trace.masking import Mask
from parity.trace.model import Trace

# The trace still covers requests past this; only the raw copies stop.
_MAX_RAW_BYTES = 32 * MB


@dataclass
class RawRequests:
    """Requests as they came, one JSON line each. Headers are left out, since they carry keys.

    The first that does not fit is marked, and is the last.
    """

    _entries: list[dict[str, str]] = field(default_factory=list)
    _size: int = 0

    def add(self, method: str, path: str, body: bytes) -> None:
        if self._size > _MAX_RAW_BYTES:
            return
        fits = self._size + len(body) <= _MAX_RAW_BYTES
        text = body.decode("utf-8", "surrogateescape") if fits else "<NOT KEPT>"
        self._entries.append({"method": method, "path": path, "body": text})
        self._size += max(len(body), len(jsontext.dumps(self._entries[-1])))

    def lines(self, redact: Callable[[str], str]) -> list[str]:
        """Only at the end of a run are all its secrets known."""
        redacted = ({key: redact(text) for key, text in entry.items()} for entry in self._entries)
        return [jsontext.dumps(entry) + "\n" for entry in redacted]


@dataclass(frozen=True)
class Recording:
    trace: Trace
    launches: list[Launch] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    raw_requests: list[str] = field(default_factory=list)
    # The end of stderr, masked like the trace.
    stderr_tail: str = ""
    side_calls: dict[str, int] = field(default_factory=dict)
    used_masks: set[Mask] = field(default_factory=set)
    listened_on: list[int] = field(default_factory=list)
    # Why a run against a real model does not count.
    void: str | None = None
    # What was stored for it, if it stands in for a new run.
    reused_files: dict[str, str] | None = None
    # The agent was forked from a process that had loaded its libraries.
    is_warm: bool = False
    # A PNG of each captured page.
    pictures: dict[str, bytes] = field(default_factory=dict)

    @property
    def unknown_paths(self) -> list[str]:
        return self.trace.aside.unknown_paths

    @property
    def has_timed_out(self) -> bool:
        return any(ending.settle_phase == "timeout" for ending in self.trace.endings)

    def files(self) -> dict[str, bytes]:
        """What is stored for the run, by file name."""
        return {name: text.encode("utf-8", "surrogateescape") for name, text in self.texts().items()}

    def texts(self) -> dict[str, str]:
        if self.reused_files:
            return self.reused_files
        files = {"trace.json": self.trace.to_json()}
        # A baseline is only a trace.
        if self.launches:
            files["requests.jsonl"] = "".join(self.raw_requests)
            files["stdout.txt"] = "".join(each.stdout for each in self.launches)
            files["stderr.txt"] = "".join(each.stderr for each in self.launches)
        return files | {
            f"{name}.png": data.decode("utf-8", "surrogateescape") for name, data in self.pictures.items()
        }
