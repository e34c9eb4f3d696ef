"""The tracebacks that a runtime printed on stderr. Each is kept as the one line that names its error."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from parity.base import Json
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import ABSENT, Facet, Finding, ReportRow, Rewriter, TracePair
from parity.compare.facets.shared.facet import DraftEdit, Harm, Launch, values_of, whole_values
from parity.trace.model import Trace

_PYTHON = r"^(?:Exception Group )?Traceback \(most recent call last\):\n(?:[ \t].*\n)+(?P<python>.+)"
_NODE_OR_JVM = r"^(?P<node_or_jvm>(?=\S).*(?:Error|Exception)\b.*)\n(?:.*\n){0,5}?\s+at .*[:(]"
_RUST_OR_GO = r"^(?P<rust_or_go>thread '.*panicked at .*|panic: .*)"
_TRACEBACK = re.compile("|".join([_PYTHON, _NODE_OR_JVM, _RUST_OR_GO]), re.MULTILINE)
# Python draws a margin beside the tracebacks of an exception group.
_GROUP_MARGIN = re.compile(r"^ +[+|] ", re.MULTILINE)
# What follows an error that only led to the next one.
_CHAINED = re.compile(r"\s+(?:During handling of the above|The above exception was)")
ERROR_LINE = re.compile(
    r"(?:Uncaught )?[\w.]*(?:Error|Exception)\b.{0,40}:|thread .* panicked|panic:"
    r"|(?i:\W{0,2}(?:error|fatal)[:\]])"
)
# The last name before an error's message, as in `openai.APIError: ...` or `Uncaught TypeError [CODE]: ...`.
_ERROR_CLASS = re.compile(r"(\w+)(?: \[\w+\])?(?::|$)")
# When the other end has hung up, timing decides which of these a write raises.
_HANG_UP_CLASSES = {"BrokenPipeError", "ConnectionResetError"}
_MAX_CHARACTERS = 20_000
_MAX_CLASSES = 20


class TracebacksFacet(Facet):
    harm = Harm.ENDING

    def observe(self, launches: Sequence[Launch]) -> list[str]:
        errors = []
        for launch in launches:
            errors += tracebacks(launch.stderr)[-1:]
        return errors

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        super().rewrite(document, rewriter)
        for runtime, errors in document.get("printed_errors", {}).items():
            document["printed_errors"][runtime] = rewriter.value(errors, self.name)

    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        ours, theirs = _errors_of_both(pair)
        if ours and not theirs:
            allowed = findings.unless_strict(self.name, Allowed.LOST_TRACEBACK)
            summary = "only the reference printed a traceback"
            findings.add(self.name, self.path, ours[0], ABSENT, summary, allowed=allowed)
            return
        has_other_ending = findings.has_failure_in("settle_phase", "exit_code")
        allowed = findings.unless_strict(self.name, Allowed.PART_OF_A_FAILURE if has_other_ending else None)
        known = {_error_class(error) for error in ours}
        if known & _HANG_UP_CLASSES:
            known |= _HANG_UP_CLASSES
        new = [error for error in theirs if _error_class(error) not in known]
        in_more_turns = len(pair.candidate.tracebacks or []) > len(pair.reference.tracebacks or []) > 0
        if ours and not _is_one_runtime(pair):
            # Two runtimes have other classes for the same errors.
            new = []
        if in_more_turns and not new:
            new = theirs[-1:]
        for error in new:
            summary = "only the candidate printed " + ("this traceback" if ours else "a traceback")
            findings.add(self.name, self.path, ABSENT, error, summary, allowed=allowed)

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


def _errors_of_both(pair: TracePair) -> list[list[str]]:
    """Return the errors that each side printed. An older trace has only the last of each turn."""
    if any(trace.printed_errors is None for trace in pair.traces):
        return [(trace.tracebacks or [])[:1] for trace in pair.traces]
    return [list(chain.from_iterable((trace.printed_errors or {}).values())) for trace in pair.traces]


def _is_one_runtime(pair: TracePair) -> bool:
    """Return whether the same runtime printed both sides' tracebacks. A panic has no class to compare."""
    ours, theirs = (set(trace.printed_errors or {}) for trace in pair.traces)
    return bool(ours & theirs - {"rust_or_go"})


def _error_class(error: str) -> str:
    match = _ERROR_CLASS.search(error)
    if match is None or match[1].isdigit():
        return error
    return match[1]


def tracebacks(output: str) -> list[str]:
    """Return the line that names the error of each traceback near the end of `output`."""
    return [match[match.lastindex or 0] for match in _find_tracebacks(output[-_MAX_CHARACTERS:])]


def printed_errors(launches: Sequence[Launch]) -> dict[str, list[str]]:
    """Return, by runtime, the last error of each class that a traceback of the run ended in."""
    by_runtime: dict[str, dict[str, str]] = {}
    for launch in launches:
        for match in _find_tracebacks(_GROUP_MARGIN.sub("", launch.stderr)):
            errors = by_runtime.setdefault(str(match.lastgroup), {})
            error = match[match.lastindex or 0]
            if len(errors) < _MAX_CLASSES and not _CHAINED.match(match.string, match.end()):
                errors[_error_class(error)] = error
    return {runtime: sorted(errors.values()) for runtime, errors in sorted(by_runtime.items())}


def _find_tracebacks(output: str) -> Iterator[re.Match[str]]:
    return _TRACEBACK.finditer("\n".join(line[:300] for line in output.split("\n")))


def error_line(stderr: str) -> str:
    """Return the last line that reads like an error, or "" if there is none."""
    for line in reversed(stderr.split("\n")):
        # Node prints an error's fields below it, one of which may open with `error: {`.
        if not line.endswith(": {") and ERROR_LINE.match(line):
            return line
    return ""
