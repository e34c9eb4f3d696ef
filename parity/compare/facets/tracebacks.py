"""The tracebacks that a runtime printed on stderr. Each is kept as the one line that names its error."""

import re
from collections.abc import Iterator, Sequence

from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import ABSENT, Facet, Finding, ReportRow, TracePair
from parity.compare.facets.shared.facet import DraftEdit, Harm, Launch, values_of, whole_values
from parity.trace.model import Trace

_PYTHON = r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(?P<python>.+)"
_NODE_OR_JVM = r"^(?P<node_or_jvm>\S.*(?:Error|Exception)\b.*)\n(?:.*\n){0,5}?\s+at .*[:(]"
_RUST_OR_GO = r"^(?P<rust_or_go>thread '.*panicked at .*|panic: .*)"
_TRACEBACK = re.compile("|".join([_PYTHON, _NODE_OR_JVM, _RUST_OR_GO]), re.MULTILINE)
ERROR_LINE = re.compile(
    r"(?:Uncaught )?[\w.]*(?:Error|Exception)\b.{0,40}:|thread .* panicked|panic:"
    r"|(?i:\W{0,2}(?:error|fatal)[:\]])"
)
# The last name before an error's message, as in `openai.APIError: ...` or `Uncaught TypeError [CODE]: ...`.
_ERROR_CLASS = re.compile(r"(\w+)(?: \[\w+\])?(?::|$)")
_MAX_CHARACTERS = 20_000


class TracebacksFacet(Facet):
    harm = Harm.ENDING

    def observe(self, launches: Sequence[Launch]) -> list[str]:
        errors = []
        for launch in launches:
            errors += tracebacks(launch.stderr)[-1:]
        return errors

    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        ours = pair.reference.tracebacks or []
        theirs = pair.candidate.tracebacks or []
        allowed = Allowed.PART_OF_A_FAILURE if findings.has_failure_in("settle_phase", "exit_code") else None
        if ours and not theirs:
            allowed = findings.unless_strict(self.name, Allowed.LOST_TRACEBACK)
            summary = "only the reference printed a traceback"
            findings.add(self.name, self.path, ours[0], ABSENT, summary, allowed=allowed)
            return
        allowed = findings.unless_strict(self.name, allowed)
        if len(theirs) > len(ours):
            summary = (
                "the candidate printed one traceback more"
                if ours
                else "only the candidate printed a traceback"
            )
            new = _new_errors(ours, theirs) or theirs
            findings.add(self.name, self.path, ABSENT, new[0], summary, allowed=allowed)
        elif _is_one_runtime(pair):
            for error in _new_errors(ours, theirs)[:1]:
                findings.add(self.name, self.path, ours[-1], error, "another class of error", allowed=allowed)

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """Return one edit that holds the classes of the errors, since their messages differ by scenario."""
        ours, theirs = (error if error is ABSENT else _error_class(error) for error in values_of(finding))
        words = finding.summary if theirs is ABSENT else f"a new traceback, of {theirs}"
        return [
            DraftEdit(words, whole_values(ours, theirs), [finding.kind, None if theirs is ABSENT else theirs])
        ]

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for error in trace.tracebacks or []:
            yield ReportRow("Traceback", error, self.path)


def _is_one_runtime(pair: TracePair) -> bool:
    """Return whether the same runtime printed both sides' tracebacks. A panic has no class to compare."""
    runtime = pair.reference.traceback_runtime
    return runtime in ("python", "node_or_jvm") and runtime == pair.candidate.traceback_runtime


def _new_errors(ours: list[str], theirs: list[str]) -> list[str]:
    """Return the candidate's errors of a class that none of the reference's has."""
    known = {_error_class(error) for error in ours}
    return [error for error in theirs if _error_class(error) not in known]


def _error_class(error: str) -> str:
    match = _ERROR_CLASS.search(error)
    if match is None or match[1].isdigit():
        return error
    return match[1]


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
