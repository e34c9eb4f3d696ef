"""What the page shows of each cause and scenario, and the links between them."""

from collections.abc import Callable, Iterable
from functools import partial
from urllib.parse import quote

from parity.base import Json
from parity.base.printable_text import visible, visible_lines
from parity.compare.causes import Cause, Occurrence
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import Edit, Finding, Role
from parity.compare.facets.shared.settings import SettingsFacet
from parity.config.policy import NO_REASON
from parity.report import summary
from parity.report.causes import describe_edits
from parity.report.excerpt import excerpt, remark
from parity.report.explanation import steadiness
from parity.report.failures import failed_runs
from parity.report.html.highlighting import highlight
from parity.report.html.timeline import timeline
from parity.suite.accept import Acceptance
from parity.suite.results import Result, Results
from parity.trace.model import Trace

TraceOf = Callable[[str, Role], Trace | None]
PictureOf = Callable[[str, Role, str], bytes | None]
VERDICT_ORDER = ("diverged", "inconclusive", "flaky", "waived", "skipped", "match")
_STATE_ORDER = ("diverged", "flaky", "waived", "note")
_MAX_FINDINGS = 100


class PageContent:
    """What the template shows, and the data from which the page's script draws each scenario."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._by_name = results.by_name
        self.causes = results.causes
        self.ordered_results = sorted(results.results, key=lambda result: VERDICT_ORDER.index(result.verdict))
        # By scenario and then by the id of a cause, where that cause first shows.
        self._first_occurrences: dict[str, dict[str, Occurrence]] = {}
        # By the `id` of a finding, the most harmful cause that it shows.
        self._cause_ids: dict[int, str] = {}
        for cause in self.causes:
            for occurrence in [cause.example, *cause.occurrences]:
                self._cause_ids.setdefault(id(occurrence.finding), cause.id)
                in_scenario = self._first_occurrences.setdefault(occurrence.scenario, {})
                in_scenario.setdefault(cause.id, occurrence)

    def data(self, trace_of: TraceOf, picture_of: PictureOf) -> Json:
        """Return the JSON that the page's script reads."""
        causes = []
        for cause in self.causes:
            keys = [self.link_key(scenario) for scenario in self.scenarios_of(cause)]
            accept = visible(summary.accept_command(cause)) if cause.can_be_accepted else None
            causes.append({"id": cause.id, "scenarios": keys, "accept": accept})
        return {
            "names": [visible(name) for name in self._results.names],
            "causes": causes,
            "scenarios": [
                self._scenario_data(result, trace_of, picture_of) for result in self.ordered_results
            ],
        }

    def link_key(self, scenario: str) -> str:
        """Return what stands for a scenario in a link."""
        return quote(scenario, safe="", errors="backslashreplace")

    def scenarios_of(self, cause: Cause) -> list[str]:
        """Return the scenarios of a cause, the example's first."""
        return sorted(cause.scenarios, key=lambda name: name != cause.example.scenario)

    def causes_in(self, milestone: summary.MilestoneState) -> list[Cause]:
        cause_ids: set[str] = set()
        for result in milestone.results:
            cause_ids.update(self._first_occurrences.get(result.scenario, {}))
        return [cause for cause in self.causes if cause.id in cause_ids]

    def card(self, cause: Cause) -> dict[str, Json]:
        """Return what the overview shows of a cause."""
        scenario, finding, edit = cause.example
        card = finding_card(finding, edit)
        card["others"] = describe_edits(cause.others)
        card["rerun"] = self._results.rerun(self._by_name[scenario])
        card["waiver"] = Acceptance(cause, NO_REASON).lines if edit.exact else []
        return card

    def _scenario_data(self, result: Result, trace_of: TraceOf, picture_of: PictureOf) -> Json:
        results = self._results
        first_occurrences = self._first_occurrences.get(result.scenario, {})
        relevant = [finding for finding in result.findings if not _is_note_on_settings(finding)]
        findings = _findings_to_list(relevant, first_occurrences.values())

        indexes = {id(finding): index for index, finding in enumerate(findings)}
        cause_links = {}
        for cause_id, (_, finding, edit) in first_occurrences.items():
            offset = edit.at[0] if edit.at else None
            cause_links[cause_id] = {"finding": indexes[id(finding)], "at": offset}

        failed_agents = []
        if result.verdict != "match":
            failed_agents = [name for name, _ in failed_runs(result, results.names)]
        traces = [trace_of(result.scenario, role) for role in Role]
        runs = (result.reference_run, result.candidate_run)
        return {
            "name": visible(result.scenario),
            "key": self.link_key(result.scenario),
            "verdict": result.verdict,
            "label": summary.label(result),
            "description": visible_lines(result.description),
            "remarks": self._remarks(result),
            "ratios": "\n".join(summary.ratio_lines(result, results.names)),
            "rerun": visible(results.rerun(result)),
            "findings": [finding_card(each) | {"cause": self._cause_ids.get(id(each))} for each in findings],
            "unlisted": len(relevant) - len(findings),
            "causes": cause_links,
            "rows": timeline(traces, findings, partial(picture_of, result.scenario)),
            "stderr": [visible_lines(run.stderr_tail) if run else "" for run in runs],
            "failed": [name in failed_agents for name in results.names],
        }

    def _remarks(self, result: Result) -> list[str]:
        remarks = [visible(text) for text in (result.reason, steadiness(result)) if text]
        if result.verdict in summary.UNJUDGED:
            remarks.append(f"Next: {summary.next_step(result)}")
        for waiver in self._results.waivers:
            if waiver.state == "expired" and result.scenario in waiver.covered:
                words = f"A waiver covered this until it expired on {waiver.expires}: {waiver.reason}"
                remarks.append(visible(words))
        for warning in result.warnings:
            agent = summary.warned_agent(warning, self._results)
            remarks.append(visible(f"{agent}: {warning.message}. {summary.check_advice(warning)}"))
        return remarks


def _is_note_on_settings(finding: Finding) -> bool:
    """Return whether a finding is a note that is the same in every scenario. The overview has those once."""
    return finding.level != "fail" and isinstance(FACETS[finding.facet], SettingsFacet)


def _findings_to_list(findings: list[Finding], linked: Iterable[Occurrence]) -> list[Finding]:
    """Return the first findings, the most serious first, and any later one that a cause links to."""
    linked_ids = {id(occurrence.finding) for occurrence in linked}
    ranked = sorted(findings, key=lambda finding: _STATE_ORDER.index(_state(finding)))
    later_linked = [finding for finding in ranked[_MAX_FINDINGS:] if id(finding) in linked_ids]
    return ranked[:_MAX_FINDINGS] + later_linked


def _state(finding: Finding) -> str:
    if finding.level == "note":
        return "note"
    if finding.waived:
        return "waived"
    return "flaky" if finding.flaky else "diverged"


def finding_card(finding: Finding, edit: Edit | None = None) -> dict[str, Json]:
    """Return what the page shows of a finding: its path, state, remark and an excerpt of each value."""
    values = excerpt(finding, edit)
    sides = values.reference, values.candidate
    remarks = [remark(finding, values)]
    if finding.waived:
        remarks.append(f"Waived: {finding.waived}")
    else:
        remarks += [f"Accepted: {each.words}" for each in finding.edits if each.accepted]
    return {
        "path": visible(finding.path),
        "state": _state(finding),
        "remark": visible(". ".join(text for text in remarks if text)),
        "input": visible(finding.input or ""),
        "sides": sides,
        "marks": highlight(*sides).sides
        if finding.kind in ("changed", "count")
        else [[each] for each in sides],
    }
