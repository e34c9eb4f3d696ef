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
        excess = len(self._tail) - _KEPT_AT_EACH_END
        if excess > 0:
            self._digest.update(self._tail[:excess])
            self._skipped += excess
            del self._tail[:excess]

    def text(self) -> str:
        """Return the output. Bytes that are not UTF-8 become lone surrogates, so no two read alike."""
        gap = f"\n<{self._skipped} BYTES, SHA-256 {self._digest.hexdigest()}>\n" if self._skipped else ""
        return (self._head + gap.encode() + self._tail).decode("utf-8", "surrogateescape")


def last_words(stderr: str, most: int) -> list[str]:
    """Return up to `most` last lines, including the error where a dump after it (Node's) hides it."""
    lines = [line for line in stderr.split("\n") if line.strip()]
    errors = [index for index, line in enumerate(lines) if ERROR_LINE.match(line)]
    if errors and errors[-1] < len(lines) - most:
        error_length = max(most // 2 - 1, 1)
        error = lines[errors[-1] : errors[-1] + error_length]
        # Python prints the frames ahead of the error.
        frames = lines[max(errors[-1] - most + 3, 0) : errors[-1]]
        if any(line.lstrip(" |").startswith('File "') for line in frames):
            error = [*frames, lines[errors[-1]]]
        tail_length = most - len(error) - 1
        return [*error, "...", *lines[len(lines) - tail_length :]]
    return lines[-most:]


def without_folders(stderr: str) -> str:
    """Cut each path down to its last two names, since stack traces go into reports that are shared."""
    # An interpreter lies in the user's home on one machine, and under /usr on the next.
    start = r"(?:<USER_HOME>|(?<=file://)|(?<![\w.:/>-]))"
    return re.sub(start + r"(?:/[\w.@+-]+)+(?=/[\w.@+-]+/[\w.@+-]+)", "...", stderr)
