"""What every report format says about results, worked out once."""

import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from parity.base.safe_text import counted, visible
from parity.compare.causes import Cause
from parity.compare.edits import edits_of
from parity.compare.facets.shared import Finding, Role
from parity.compare.facets.shared.facet import Harm
from parity.compare.judgement import PASSING, CheckWarning, ReasonCode, Verdict
from parity.compare.waivers import WaiverUse
from parity.config.policy import NO_REASON
from parity.gate.decision import Decision
from parity.suite.results import Result, Results, count_verdicts

HARMS = {
    Harm.EFFECT: "effects on files and services",
    Harm.REFUSAL: "refused requests",
    Harm.ENDING: "how it ends",
    Harm.TOLD: "what the model is told",
    Harm.WORDING: "wording",
}
_NOT_THE_AGENTS_FAULT = {
    "unanswered_call": "Add a route to that service in the config",
    "unknown_path": "Switch off what asks for it",
    "racing_requests": "Name those conversations",
    "tool_failed": "Give the tool what it needs",
    "sandbox_refused": "Allow that",
    "runaway": 'Raise "max_requests" in the scenario',
}


@dataclass
class Note:
    """Notes that differ in the same way. The first stands for all."""

    finding: Finding
    paths: dict[str, None] = field(default_factory=dict)


def notes(results: Results) -> list[Note]:
    groups: dict[Hashable, Note] = {}
    # Most are on settings, and so the same in every scenario.
    known: dict[str, Hashable] = {}
    for finding in (each for result in results.results for each in result.findings if each.level == "note"):
        if (text := repr([finding.path, finding.reference, finding.candidate])) not in known:
            known[text] = frozenset(edit.cause for edit in edits_of(finding))
        groups.setdefault(known[text], Note(finding)).paths[finding.path] = None
    return list(groups.values())


def about(cause: Cause) -> str:
    """What it harms, and how widely."""
    bearing = [f"the candidate {cause.bearing}"] if cause.bearing else []
    return ", ".join([HARMS[cause.harm], f"in {counted(len(cause.scenarios), 'scenario')}", *bearing])


def accept_command(cause: Cause, options: Sequence[str] = ()) -> str:
    return shlex.join(["parity", "accept", *options, cause.id, "--reason", NO_REASON])


def unjudged(results: Results) -> dict[tuple[Verdict, str], list[Result]]:
    """The scenarios with no answer, by verdict and reason."""
    groups: dict[tuple[Verdict, str], list[Result]] = {}
    for result in results.results:
        if result.verdict in ("inconclusive", "flaky", "skipped"):
            paths = f" ({result.findings[0].path})" if result.findings and result.findings[0].flaky else ""
            groups.setdefault((result.verdict, (result.reason or "") + paths), []).append(result)
    return dict(sorted(groups.items(), key=lambda group: group[0]))


def next_step(result: Result) -> str:
    """For a scenario with no answer."""
    if result.reason_code == ReasonCode.PREMISE_UNMET:
        return "It does not apply to the reference, so the gate lets it pass."
    if result.verdict == "skipped":
        return "Give the agents what it needs, or list it in allow_skips under [gate]."
    if result.proposed_masks:
        return "If that is only noise, add the proposed masks to parity.toml. Then: parity judge"
    if result.verdict == "flaky":
        return "Make the reference steady, or mask what varies. Then run it again."
    if result.reason_code == ReasonCode.MODEL_NOT_REACHED:
        return "Check the agents' set-up with: parity doctor"
    return "Mend what the reason names, then run it again."


def check_advice(warning: CheckWarning) -> str:
    """For a check that only warns."""
    whom = "both agents" if warning.agents[1:] else f"the {warning.agents[0]}"
    mend = _NOT_THE_AGENTS_FAULT.get(warning.check, f"Mend {whom}")
    return f'{mend}, or if it does no harm, set {warning.check} = "off" under [checks].'


def waiver_state(waiver: WaiverUse) -> str:
    if waiver.state != "used":
        return waiver.state
    causes = "" if waiver.is_exact else f" and {counted(len(waiver.causes), 'cause')}"
    return f"covers {counted(len(waiver.covered), 'scenario')}{causes if waiver.causes else ''}"


def warnings(results: Results) -> list[tuple[CheckWarning, list[str]]]:
    """Each check once for the agents that failed it, with the scenarios."""
    groups: dict[Hashable, tuple[CheckWarning, list[str]]] = {}
    for result in results.results:
        for warning in result.warnings:
            groups.setdefault((warning.check, *warning.agents), (warning, []))[1].append(result.scenario)
    return list(groups.values())


def who(warning: CheckWarning, results: Results) -> str:
    return (
        "both" if len(warning.agents) > 1 else dict(zip(Role, results.names, strict=True))[warning.agents[0]]
    )


def not_compared(results: Results) -> dict[str, list[str]]:
    """Facets by the reason that they were not compared, in any scenario."""
    reasons: dict[str, dict[str, None]] = {}
    for result in results.results:
        for facet, reason in result.not_compared.items():
            reasons.setdefault(reason, {})[facet] = None
    return {reason: list(facets) for reason, facets in reasons.items()}


def gaps(results: Results) -> list[tuple[str, list[str], str]]:
    """What the results say nothing about: a title, the names, and perhaps a reason."""
    found = [("Not compared", facets, f"({why})") for why, facets in not_compared(results).items()]
    found += [
        ("Tools never called", results.tools_never_called, ""),
        ("Scenarios not run", results.not_run, ""),
        ("Masks that matched nothing", [mask.pattern for mask in results.unused_masks], ""),
        ("Orphan baselines", results.orphan_baselines, ""),
        ("Stored runs reused", reused(results), ""),
        ("Warning", [*filter(None, [other_version(results)])], ""),
    ]
    return [gap for gap in found if gap[1]]


def reused(results: Results) -> list[str]:
    sides = [[r.reference_run for r in results.results], [r.candidate_run for r in results.results]]
    counts = [sum(bool(run and run.reused) for run in runs) for runs in sides]
    return [f"{name} in {counted(n, 'scenario')}" for name, n in zip(results.names, counts, strict=True) if n]


def other_version(results: Results) -> str | None:
    return results.installed_reference and (
        f"the baselines are from {results.reference.version}, but {results.installed_reference} is installed"
    )


def label(result: Result) -> str:
    return result.verdict + (" (both failed)" if result.both_failed and result.verdict in PASSING else "")


def tally(counts: dict[Verdict, int]) -> str:
    parts = ", ".join(f"{number:,} {verdict}" for verdict, number in counts.items())
    return f"{counted(sum(counts.values()), 'scenario')}: {parts}" if counts else "No scenario ran"


def headline(results: Results, decision: Decision | None = None) -> str:
    # That some scenarios did not run is said below.
    if results.exit_status == 0 and decision and len(decision.blockers) > bool(results.not_run):
        return "Nothing diverged, but the gate is blocked"
    if results.exit_status == 0 and results.judged and results.judged.doubts:
        return "Nothing diverged in the stored runs, which may be out of date"
    if results.exit_status == 0:
        return "Parity holds" + (" for the scenarios that ran" if results.not_run else "")
    return "Diverged" if results.exit_status == 1 else "Could not be judged"


@dataclass(frozen=True)
class MilestoneState:
    # Empty for the scenarios that are in no milestone.
    id: str
    title: str
    results: list[Result]
    total: int

    @property
    def counts(self) -> dict[Verdict, int]:
        return count_verdicts(self.results)

    @property
    def passed(self) -> int:
        return sum(result.verdict in PASSING for result in self.results)

    @property
    def state(self) -> Literal["green", "diverged", "not judged", "partly run", "not run", "empty"]:
        if not self.results:
            return "not run" if self.total else "empty"
        if "diverged" in self.counts:
            return "diverged"
        if self.passed < len(self.results):
            return "not judged"
        return "green" if self.passed == self.total else "partly run"


def milestones(results: Results) -> list[MilestoneState]:
    """In the config's order, then the scenarios that are in none."""
    states = []
    for milestone in results.milestones:
        own = [result for result in results.results if result.milestone == milestone.id]
        # A file named on the command line is not one of the project's, and cannot make up for one.
        total = milestone.scenarios + sum(result.file is not None for result in own)
        states.append(MilestoneState(milestone.id, milestone.title, own, total))
    if rest := [result for result in results.results if result.milestone is None]:
        states.append(MilestoneState("", "No milestone", rest, len(rest)))
    return states


def ratio_rows(result: Result, names: tuple[str, str]) -> list[list[str]]:
    """A heading and a row for each check. Empty for a scenario that was not live."""
    rows = [[name, str(check.reference), str(check.candidate)] for name, check in (result.live or {}).items()]
    return [["passed (95% interval)", *names], *rows] if rows else []


def ratio_lines(result: Result, names: tuple[str, str]) -> list[str]:
    rows = [[*map(visible, row)] for row in ratio_rows(result, names)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
