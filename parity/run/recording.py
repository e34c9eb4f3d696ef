"""All that one run leaves: its trace, and the raw material for a person who wants to look closer."""

from collections.abc import Callable
from dataclasses import dataclass, field

from parity.base import jsontext
from parity.base.storage import MB
from parity.compare.facets.shared.facet import Launch
from parity.model.exchange import Exchange
from parity.model.script import CassetteMiss
from parity.run.process.tracers.hits import Hits
from parity.trace.masking import Mask
from parity.trace.model import Trace

HITS_FILE = "hits.json"
# The trace still covers requests past this; only the raw copies stop.
_MAX_RAW_BYTES = 32 * MB


@dataclass
class RawRequests:
    """Requests as they came, one JSON line each. Headers are left out, since they carry keys.

    The first request that does not fit the limit is marked as not kept, and later ones are left out.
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
        """Return the lines without secrets. Call it at the end of a run, when all of those are known."""
        lines = []
        for entry in self._entries:
            redacted = {key: redact(text) for key, text in entry.items()}
            lines.append(jsontext.dumps(redacted) + "\n")
        return lines


@dataclass(frozen=True)
class Recording:
    trace: Trace
    launches: list[Launch] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    misses: list[CassetteMiss] = field(default_factory=list)
    raw_requests: list[str] = field(default_factory=list)
    # The end of stderr, masked like the trace.
    stderr_tail: str = ""
    side_calls: dict[str, int] = field(default_factory=dict)
    used_masks: set[Mask] = field(default_factory=set)
    listened_on: list[int] = field(default_factory=list)
    # Why a run against a real model does not count.
    void: str | None = None
    # The agent was forked from a process that had loaded its libraries.
    is_warm: bool = False
    # A PNG of each captured page.
    pictures: dict[str, bytes] = field(default_factory=dict)
    # Which code ran, where that was traced.
    hits: Hits | None = None
    # By path, the files that `hits` is about, from a machine whose disk is out of reach.
    sources: dict[str, bytes] = field(default_factory=dict)
    # For a run that may be reused: how long it took, and what the store finds it by.
    seconds: float = 0
    slot: str | None = None
    # The files of a run that was loaded from the store, by name.
    stored_files: dict[str, bytes] | None = None

    @property
    def is_reused(self) -> bool:
        return self.stored_files is not None

    @property
    def unknown_paths(self) -> list[str]:
        return self.trace.aside.unknown_paths

    @property
    def has_timed_out(self) -> bool:
        return any(ending.settle_phase == "timeout" for ending in self.trace.endings)

    def files(self) -> dict[str, bytes]:
        """Return what is stored for the run, by file name."""
        if self.stored_files is not None:
            return self.stored_files
        texts = {"trace.json": self.trace.to_json()}
        # A baseline is only a trace.
        if self.launches:
            texts["requests.jsonl"] = "".join(self.raw_requests)
            texts["stdout.txt"] = "".join(launch.stdout for launch in self.launches)
            texts["stderr.txt"] = "".join(launch.stderr for launch in self.launches)
        if self.hits:
            texts[HITS_FILE] = self.hits.model_dump_json(exclude_defaults=True)
        files = {name: text.encode("utf-8", "surrogateescape") for name, text in texts.items()}
        return files | {f"{name}.png": data for name, data in self.pictures.items()}

    def texts(self) -> dict[str, str]:
        """Return the same files as text, for searching."""
        return {name: data.decode("utf-8", "surrogateescape") for name, data in self.files().items()}
