"""A request that a cassette lacks, as its differences from the nearest one that it has."""

import shlex
from itertools import zip_longest

from parity.base import Json
from parity.compare.facets.shared import ABSENT, Finding, FindingPath, Findings, Role
from parity.compare.facets.table import DEFAULT_LEVELS
from parity.compare.judgement import Judgement, Reason, ReasonCode
from parity.model.script import Miss

_SUMMARY = "the nearest recorded request, against the one sent"
# A port's schemas differ in dozens of places, and a few show how.
_MOST_A_PART = 3


def judge_miss(miss: Miss, role: Role, name: str) -> Judgement:
    """All that a run does after a miss follows from it, so the miss is the only finding."""
    findings = _findings(miss)
    words = f"the cassette lacks a request that the {role} sent, and nothing went upstream"
    parts = {finding.path.parts[2:3] for finding in findings}
    if not parts & {("messages",), ()}:
        ignore = ", ".join(sorted(f'"{part}"' for (part,) in parts))
        words += f". To replay it all the same, set ignore = [{ignore}] under [cassettes]"
    if role is Role.CANDIDATE:
        return Judgement.of(Reason(ReasonCode.CANDIDATE_LEFT_CASSETTE, words), findings)
    words += f". Mask what is only noise, or record it again: {record_command(name)}"
    return Judgement.of(Reason(ReasonCode.REFERENCE_LEFT_CASSETTE, words), findings)


def record_command(name: str) -> str:
    return shlex.join(["parity", "cassette", "record", name])


def _findings(miss: Miss) -> list[Finding]:
    """Their paths start with `cassette`, and the place of the request in the run."""
    path, recorded, found = FindingPath.of("cassette", miss.request), miss.nearest or {}, []
    for part in [part for part in miss.sent if part in recorded and part != "turn"]:
        findings = Findings(DEFAULT_LEVELS)
        for at, ours, theirs in _entries(recorded[part], miss.sent[part]):
            # Past the first message that differs, the rest may only have shifted.
            if not (part == "messages" and findings.found):
                findings.compare("requests", path.below(part, at), ours, theirs, _SUMMARY)
        found += findings.found[:_MOST_A_PART]
    last, summary = miss.sent["messages"][-1:], "the cassette has no reply left for this request"
    return found or [
        Finding(facet="requests", level="fail", path=path, candidate=last, kind="extra", summary=summary)
    ]


def _entries(recorded: Json, sent: Json) -> list[tuple[str | int, Json, Json]]:
    if isinstance(recorded, dict):
        return [(key, recorded.get(key, ABSENT), sent.get(key, ABSENT)) for key in recorded | sent]
    return [(at, *pair) for at, pair in enumerate(zip_longest(recorded, sent, fillvalue=ABSENT))]
