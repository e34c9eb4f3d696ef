"""An agent's stdout or stderr, kept within a bound."""

import hashlib
import re

from parity.base.storage import MB
from parity.compare.facets.tracebacks import ERROR_LINE

_KEPT_AT_EACH_END = 4 * MB


class Output:
    """Keeps both ends of a stream. The middle of a long one is compared by its digest."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._skipped = 0
        self._digest = hashlib.sha256()

    def add(self, data: bytes) -> None:
        room = _KEPT_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - _KEPT_AT_EACH_END) > 0:
            self._digest.update(self._tail[:excess])
            self._skipped += excess
            del self._tail[:excess]

    def text(self) -> str:
        """Bytes that are not UTF-8 become lone surrogates, so that no two outputs read alike."""
        gap = f"\n<{self._skipped} BYTES, SHA-256 {self._digest.hexdigest()}>\n" if self._skipped else ""
        return (self._head + gap.encode() + self._tail).decode("utf-8", "surrogateescape")


def last_words(stderr: str, most: int) -> list[str]:
    """The last lines, and the error itself where a dump that follows it, as in Node, would hide it."""
    lines = [line for line in stderr.split("\n") if line.strip()]
    errors = [index for index, line in enumerate(lines) if ERROR_LINE.match(line)]
    if errors and errors[-1] < len(lines) - most:
        error = lines[errors[-1] :][: max(most // 2 - 1, 1)]
        return [*error, "...", *lines[len(lines) - most + len(error) + 1 :]]
    return lines[-most:]


def without_folders(stderr: str) -> str:
    """Stack traces go into reports, which are shared. The last two names of a path are enough to find it."""
    return re.sub(r"(?:(?<=file://)|(?<![\w.:/>-]))(?:/[\w.@+-]+)+(?=/[\w.@+-]+/[\w.@+-]+)", "...", stderr)
