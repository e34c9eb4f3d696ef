"""What every report format says about results, worked out once."""

import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from parity.base.printable_text import counted, visible
from parity.compare.causes import Cause
from parity.compare.edits import edits_of
from parity.compare.facets.shared import Finding, Role
from parity.compare.facets.shared.facet import Harm
from parity.compare.gaps import why_no_tool_was_tried
from parity.compare.judgement import PASSING, CheckWarning, ReasonCode, Verdict
from parity.compare.waivers import WaiverUse
from parity.config.policy import NO_REASON
from parity.gate.decision import Decision
from parity.suite.results import Result, Results, RunInfo, count_verdicts
from parity.trace.masking import Mask

UNJUDGED = ("inconclusive", "flaky", "skipped")
HARMS = {
    Harm.EFFECT: "effects on files and services",
    Harm.REFUSAL: "refused requests",
    Harm.ENDING: "how it ends",
    Harm.TOLD: "what the model is told",
    Harm.WORDING: "wording",
}
# The advice for the checks whose fault lies in the set-up, and not in the agent.
_SETUP_ADVICE = {
    "unanswered_call": "Add a route to that service in the config",
    "unknown_path": "Switch off what asks for it",
    "racing_requests": "Name those conversations",
    "tool_failed": "Give the tool what it needs",
    "sandbox_refused": "Allow that",
    "runaway": 'Lower the agent\'s own limit, or raise "max_requests" if the scenario is yours',
}


@dataclass
class Note:
    """Notes that differ in the same way. The first stands for all."""

    finding: Finding
    # The paths of them all, as an ordered set.
    paths: dict[str, None] = field(default_factory=dict)


def notes(results: Results) -> list[Note]:
    """Return the findings that fail nothing, grouped by the causes of their edits."""
    groups: dict[Hashable, Note] = {}
    # Most notes are on settings, and so the same in every scenario. Their edits are found only once.
    causes_by_content: dict[str, Hashable] = {}
    for result in results.results:
        for finding in result.findings:
            if finding.level != "note":
                continue
            content = repr([finding.path, finding.reference, finding.candidate])
            if content not in causes_by_content:
                causes_by_content[content] = frozenset(edit.cause for edit in edits_of(finding))
            note = groups.setdefault(causes_by_content[content], Note(finding))
            note.paths[finding.path] = None
    return list(groups.values())


def describe_impact(cause: Cause) -> str:
    """Return what a cause harms, in how many scenarios, and what the candidate breaks or fixes by it."""
    parts = [HARMS[cause.harm], f"in {counted(len(cause.scenarios), 'scenario')}"]
    if cause.bearing:
        parts.append(f"the candidate {cause.bearing}")
    return ", ".join(parts)


def accept_command(cause: Cause, options: Sequence[str] = ()) -> str:
    return shlex.join(["parity", "accept", *options, cause.id, "--reason", NO_REASON])


def proposed_masks(results: Results) -> list[Mask]:
    return [mask for result in results.results for mask in result.proposed_masks]


def unjudged(results: Results) -> dict[tuple[Verdict, str], list[Result]]:
    """Return the scenarios that neither passed nor diverged, by verdict and reason."""
    groups: dict[tuple[Verdict, str], list[Result]] = {}
    for result in results.results:
        if result.verdict not in UNJUDGED:
            continue
        reason = result.reason or ""
        if result.findings and result.findings[0].flaky:
            reason += f" ({result.findings[0].path})"
        if result.skip == "allowed":
            reason += " (allowed)"
        groups.setdefault((result.verdict, reason), []).append(result)
    return {key: groups[key] for key in sorted(groups)}


def next_step(result: Result) -> str:
    """Return what to do about a scenario that was not judged."""
    if result.does_not_apply:
        return "It does not apply to these agents, so it blocks nothing."
    if result.skip == "allowed":
        return "It is listed in allow_skips under [gate], so it blocks nothing."
    if result.verdict == "skipped":
        return "Give the agents what it needs, or list it in allow_skips under [gate]."
    if result.proposed_masks:
        return "If that is only noise, add the proposed masks to parity.toml. Then: parity judge"
    if result.verdict == "flaky":
        return "Make the reference steady, or mask what varies. Then run it again."
    if result.reason_code == ReasonCode.MODEL_NOT_REACHED:
        return "Check the agents' set-up with: parity doctor"
    return "Fix what the reason names, then run it again."


def check_advice(warning: CheckWarning) -> str:
    """Return what to do about a check that only warns."""
    agents = "both agents" if len(warning.agents) > 1 else f"the {warning.agents[0]}"
    fix = _SETUP_ADVICE.get(warning.check, f"Fix {agents}")
    return f'{fix}, or if it does no harm, set {warning.check} = "off" under [checks].'


def waiver_state(waiver: WaiverUse) -> str:
    """Return how much a waiver covers, or why it covers nothing."""
    if waiver.state != "used":
        return waiver.state
    text = f"covers {counted(len(waiver.covered), 'scenario')}"
    if waiver.causes and not waiver.is_exact:
        text += f" and {counted(len(waiver.causes), 'cause')}"
    return text


def warnings(results: Results) -> list[tuple[CheckWarning, list[str]]]:
    """Return the first warning for each check and set of agents, with all the scenarios that gave one."""
    groups: dict[Hashable, tuple[CheckWarning, list[str]]] = {}
    for result in results.results:
        for warning in result.warnings:
            key = (warning.check, *warning.agents)
            _, scenarios = groups.setdefault(key, (warning, []))
            scenarios.append(result.scenario)
    return list(groups.values())


def warned_agent(warning: CheckWarning, results: Results) -> str:
    """Return the name of the agent that a warning is about, or "both"."""
    if len(warning.agents) > 1:
        return "both"
    reference, candidate = results.names
    return reference if warning.agents[0] == Role.REFERENCE else candidate


def not_compared(results: Results) -> dict[str, list[str]]:
    """Return the facets that some scenario did not compare, by the reason."""
    reasons: dict[str, dict[str, None]] = {}
    for result in results.results:
        for facet, reason in result.not_compared.items():
            reasons.setdefault(reason, {})[facet] = None
    return {reason: list(facets) for reason, facets in reasons.items()}


def gaps(results: Results) -> list[tuple[str, list[str], str]]:
    """Return what the results say nothing about, each as a title, the names, and perhaps a reason."""
    mismatch = baseline_version_warning(results)
    found = [("Not compared", facets, f"({reason})") for reason, facets in not_compared(results).items()]
    found += [
        ("Tools never called", results.tools_never_called, ""),
        ("Scenarios not run", results.not_run, ""),
        ("Masks that matched nothing", [mask.pattern for mask in results.unused_masks], ""),
        ("Orphan baselines", results.orphan_baselines, ""),
        ("Stored runs reused", reused_runs(results), ""),
        ("Warning", [mismatch] if mismatch else [], ""),
    ]
    return [(title, names, reason) for title, names, reason in found if names]


def reused_runs(results: Results) -> list[str]:
    """Return words such as "old in 3 scenarios" for each agent whose stored runs were reused."""
    reference_count = _count_reused([result.reference_run for result in results.results])
    candidate_count = _count_reused([result.candidate_run for result in results.results])
    counts = zip(results.names, (reference_count, candidate_count), strict=True)
    return [f"{name} in {counted(count, 'scenario')}" for name, count in counts if count]


def _count_reused(runs: list[RunInfo | None]) -> int:
    return sum(1 for run in runs if run and run.reused)


def baseline_version_warning(results: Results) -> str | None:
    """Return a warning if the baselines are from another version of the reference than the one installed."""
    installed = results.installed_reference
    if not installed:
        return None
    return f"the baselines are from {results.reference.version}, but {installed} is installed"


def label(result: Result) -> str:
    if result.both_failed and result.verdict in PASSING:
        return f"{result.verdict} (both failed)"
    return result.verdict


def tally(counts: dict[Verdict, int]) -> str:
    """Return words such as "5 scenarios: 4 match, 1 diverged"."""
    if not counts:
        return "No scenario ran"
    parts = ", ".join(f"{number:,} {verdict}" for verdict, number in counts.items())
    return f"{counted(sum(counts.values()), 'scenario')}: {parts}"


def headline(results: Results, decision: Decision | None = None) -> str:
    if results.exit_status == 1:
        return "Diverged"
    if results.exit_status != 0:
        return "Could not be judged"
    # That some scenarios did not run is a blocker too, which the last headlines cover.
    covered_blockers = 1 if results.not_run else 0
    if decision and len(decision.blockers) > covered_blockers:
        return "Nothing diverged, but the gate is blocked"
    if results.judged and results.judged.doubts:
        return "Nothing diverged in the stored runs, which may be out of date"
    if results.not_run:
        return "Parity holds for the scenarios that ran"
    return "Parity holds"


@dataclass(frozen=True)
class MilestoneState:
    """The results of one milestone's scenarios, and how many scenarios it has in all."""

    # Empty for the scenarios that are in no milestone.
    id: str
    title: str
    results: list[Result]
    total: int
    # Whether that is so of the whole suite.
    no_tool_worked: bool = False

    @property
    def heading(self) -> str:
        return ": ".join(part for part in (self.id, self.title) if part)

    @property
    def counts(self) -> dict[Verdict, int]:
        return count_verdicts(self.results)

    @property
    def passed(self) -> int:
        return sum(result.verdict in PASSING for result in self.results)

    @property
    def not_applying(self) -> int:
        return sum(result.does_not_apply for result in self.results)

    @property
    def state(self) -> Literal["green", "diverged", "not judged", "partly run", "not run", "empty"]:
        if not self.results:
            return "not run" if self.total else "empty"
        if "diverged" in self.counts:
            return "diverged"
        if not self.passed or self.passed + self.not_applying < len(self.results):
            return "not judged"
        if self.no_tool_worked and any(result.tools for result in self.results):
            return "not judged"
        return "green" if len(self.results) == self.total else "partly run"


def milestones(results: Results) -> list[MilestoneState]:
    """Return the state of each milestone in the config's order, and then of the scenarios in none."""
    states = []
    no_tool_worked = why_no_tool_was_tried(results.by_name) is not None
    for milestone in results.milestones:
        own = [result for result in results.results if result.milestone == milestone.id]
        # A file named on the command line is not one of the project's, and cannot make up for one.
        total = milestone.scenarios + sum(result.file is not None for result in own)
        states.append(MilestoneState(milestone.id, milestone.title, own, total, no_tool_worked))
    rest = [result for result in results.results if result.milestone is None]
    if rest:
        states.append(MilestoneState("", "No milestone", rest, len(rest), no_tool_worked))
    return states


def ratio_rows(result: Result, names: tuple[str, str]) -> list[list[str]]:
    """Return a heading, and a row of pass ratios for each check. A scenario that was not live has none."""
    if not result.live:
        return []
    rows = [["passed (95% interval)", *names]]
    rows += [[name, str(check.reference), str(check.candidate)] for name, check in result.live.items()]
    return rows


def ratio_lines(result: Result, names: tuple[str, str]) -> list[str]:
    """Return the rows of `ratio_rows` as lines, with their columns aligned."""
    rows = [list(map(visible, row)) for row in ratio_rows(result, names)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  " + "  ".join(cells).rstrip())
    return lines
