"""Judging a request that a cassette lacks, by its differences from the nearest recorded one."""

import shlex
from itertools import zip_longest

from parity.base import Json
from parity.compare.facets.registry import DEFAULT_LEVELS
from parity.compare.facets.shared import ABSENT, Finding, FindingPath, Findings, Role
from parity.compare.judgement import Judgement, Reason, ReasonCode
from parity.model.script import CassetteMiss

_SUMMARY = "the nearest recorded request, against the one sent"
# A port's schemas differ in dozens of places, and a few show how.
_MAX_PER_PART = 3


def judge_miss(miss: CassetteMiss, role: Role, name: str) -> Judgement:
    """Return the judgement on a run that left its cassette. All that it did afterwards follows from that."""
    findings = _miss_findings(miss)
    text = f"the cassette lacks a request that the {role} sent, and nothing went upstream"
    ignorable = _ignorable_parts(findings)
    if ignorable:
        names = ", ".join(sorted(f'"{part}"' for part in ignorable))
        text += f". To replay it all the same, set ignore = [{names}] under [cassettes]"
    if role is Role.CANDIDATE:
        return Judgement.of(Reason(ReasonCode.CANDIDATE_LEFT_CASSETTE, text), findings)
    text += f". Mask what is only noise, or record it again: {record_command(name)}"
    return Judgement.of(Reason(ReasonCode.REFERENCE_LEFT_CASSETTE, text), findings)


def record_command(name: str) -> str:
    return shlex.join(["parity", "cassette", "record", name])


def _ignorable_parts(findings: list[Finding]) -> set[str]:
    """Return the parts of the request that differ, or none if ignoring them cannot help."""
    parts = set()
    for finding in findings:
        below_request = finding.path.parts[2:]
        if not below_request or below_request[0] == "messages":
            return set()
        parts.add(str(below_request[0]))
    return parts


def _miss_findings(miss: CassetteMiss) -> list[Finding]:
    """Return at least one finding. The paths start with `cassette` and the request's place in the run."""
    path = FindingPath.of("cassette", miss.request)
    recorded = miss.nearest or {}
    found = []
    for part, sent in miss.sent.items():
        if part not in recorded or part == "turn":
            continue
        findings = Findings(DEFAULT_LEVELS)
        for key, ours, theirs in _paired_entries(recorded[part], sent):
            findings.compare("requests", path.below(part, key), ours, theirs, _SUMMARY)
            # Past the first message that differs, the rest may only have shifted.
            if part == "messages" and findings.found:
                break
        found += findings.found[:_MAX_PER_PART]
    if found:
        return found
    last_message = miss.sent["messages"][-1:]
    summary = "the cassette has no reply left for this request"
    return [
        Finding(
            facet="requests", level="fail", path=path, candidate=last_message, kind="extra", summary=summary
        )
    ]


def _paired_entries(recorded: Json, sent: Json) -> list[tuple[str | int, Json, Json]]:
    """Return each key or index of two tables or lists, with its two values. Either may be ABSENT."""
    if isinstance(recorded, dict):
        return [(key, recorded.get(key, ABSENT), sent.get(key, ABSENT)) for key in recorded | sent]
    pairs = zip_longest(recorded, sent, fillvalue=ABSENT)
    return [(index, ours, theirs) for index, (ours, theirs) in enumerate(pairs)]
