"""The errors that a runtime printed on stderr, each by its last word: the line that names it."""

import re
from collections.abc import Iterator, Sequence

from parity.compare.facets.shared import Facet, Listed, Role, TracePair
from parity.compare.facets.shared.facet import Harm, Launch
from parity.trace.model import Trace

_PYTHON = r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(.+)"
_NODE_OR_JVM = r"^(\S.*(?:Error|Exception)\b.*)\n(?:.*\n){0,5}?\s+at .*[:(]"
_RUST_OR_GO = r"^(thread '.*panicked at .*|panic: .*)"
_TRACEBACK = re.compile("|".join([_PYTHON, _NODE_OR_JVM, _RUST_OR_GO]), re.MULTILINE)
ERROR_LINE = re.compile(
    r"(?:Uncaught )?[\w.]*(?:Error|Exception)\b.{0,40}:|thread .* panicked|panic:"
    r"|(?i:\W{0,2}(?:error|fatal)[:\]])"
)
_MAX_CHARACTERS = 20_000


class TracebacksFacet(Facet):
    harm = Harm.ENDING
    level = "note"

    def observe(self, launches: Sequence[Launch]) -> list[str]:
        return [error for launch in launches for error in tracebacks(launch.stderr)[-1:]]

    def compare(self, pair: TracePair) -> None:
        """Two runtimes word one error differently, so only having one counts."""
        ours, theirs = (trace.tracebacks or [] for trace in pair.traces)
        if bool(ours) != bool(theirs):
            side = Role.REFERENCE if ours else Role.CANDIDATE
            summary = f"only the {side} printed a traceback"
            pair.findings.add_lone(self.name, self.path, side, (ours or theirs)[0], summary, "")

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for error in trace.tracebacks or []:
            yield Listed("Traceback", error, self.path)


def tracebacks(output: str) -> list[str]:
    lines = "\n".join(line[:300] for line in output[-_MAX_CHARACTERS:].split("\n"))
    return ["".join(found) for found in _TRACEBACK.findall(lines)]


def error_line(stderr: str) -> str:
    """The last line that reads like an error, if any."""
    # Node prints an error's fields below it, one of which may open with `error: {`.
    lines = (line for line in reversed(stderr.split("\n")) if not line.endswith(": {"))
    return next(filter(ERROR_LINE.match, lines), "")
