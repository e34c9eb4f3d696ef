"""The tracebacks that a runtime printed on stderr. Each is kept as the one line that names its error."""

import re
from collections.abc import Iterator, Sequence

from parity.compare.facets.shared import Facet, ReportRow, Role, TracePair
from parity.compare.facets.shared.facet import Harm, Launch
from parity.trace.model import Trace

_PYTHON = r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(?P<python>.+)"
_NODE_OR_JVM = r"^(?P<node_or_jvm>\S.*(?:Error|Exception)\b.*)\n(?:.*\n){0,5}?\s+at .*[:(]"
_RUST_OR_GO = r"^(?P<rust_or_go>thread '.*panicked at .*|panic: .*)"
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
        errors = []
        for launch in launches:
            errors += tracebacks(launch.stderr)[-1:]
        return errors

    def compare(self, pair: TracePair) -> None:
        """Report a traceback that only one side printed. Two runtimes word the same error differently."""
        ours = pair.reference.tracebacks or []
        theirs = pair.candidate.tracebacks or []
        if bool(ours) != bool(theirs):
            side = Role.REFERENCE if ours else Role.CANDIDATE
            errors = ours or theirs
            summary = f"only the {side} printed a traceback"
            pair.findings.add_one_sided(self.name, self.path, side, errors[0], summary)

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for error in trace.tracebacks or []:
            yield ReportRow("Traceback", error, self.path)


def tracebacks(output: str) -> list[str]:
    """Return the line that names the error of each traceback near the end of `output`."""
    return [match[match.lastindex or 0] for match in _find_tracebacks(output)]


def traceback_runtime(launches: Sequence[Launch]) -> str | None:
    """Return the kind of runtime that printed a run's last traceback, or None if the run printed none."""
    matches = [match for launch in launches for match in _find_tracebacks(launch.stderr)]
    return matches[-1].lastgroup if matches else None


def _find_tracebacks(output: str) -> Iterator[re.Match[str]]:
    lines = output[-_MAX_CHARACTERS:].split("\n")
    return _TRACEBACK.finditer("\n".join(line[:300] for line in lines))


def error_line(stderr: str) -> str:
    """Return the last line that reads like an error, or "" if there is none."""
    for line in reversed(stderr.split("\n")):
        # Node prints an error's fields below it, one of which may open with `error: {`.
        if not line.endswith(": {") and ERROR_LINE.match(line):
            return line
    return ""
