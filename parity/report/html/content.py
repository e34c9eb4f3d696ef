"""What the page shows of each cause and scenario, and the links between them."""

from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from parity.base import Json
from parity.base.safe_text import visible, visible_lines
from parity.compare.causes import Cause, Occurrence
from parity.compare.facets.shared import Edit, Finding, Role
from parity.compare.facets.shared.settings import SettingsFacet
from parity.compare.facets.table import FACETS
from parity.config.policy import NO_REASON
from parity.report import summary
from parity.report.causes import worded
from parity.report.excerpt import excerpt, remark
from parity.report.explanation import steadiness
from parity.report.failures import troubled_runs
from parity.report.html.marking import marked
from parity.report.html.timeline import timeline
from parity.suite.accept import Acceptance
from parity.suite.results import Result, Results
from parity.trace.model import Trace

TraceOf = Callable[[str, Role], Trace | None]
PictureOf = Callable[[str, Role, str], bytes | None]
ORDER = ("diverged", "inconclusive", "flaky", "waived", "skipped", "match")
_STATES = ("diverged", "flaky", "waived", "note")
_MAX_FINDINGS = 100


class PageContent:
    def __init__(self, results: Results) -> None:
        self._results, self.causes = results, results.causes
        self.ordered = sorted(results.results, key=lambda result: ORDER.index(result.verdict))
        self._by_name = results.by_name
        # By scenario and cause, where that cause first shows.
        self._firsts: dict[str, dict[str, Occurrence]] = {}
        for cause in self.causes:
            for each in [cause.example, *cause.occurrences]:
                self._firsts.setdefault(each.scenario, {}).setdefault(cause.id, each)

    def data(self, trace_of: TraceOf, picture_of: PictureOf) -> Json:
        return {
            "names": [*map(visible, self._results.names)],
            "causes": [
                {"id": cause.id, "scenarios": [*map(self.key, self.walk(cause))]} for cause in self.causes
            ],
            "scenarios": [self._scenario(result, trace_of, picture_of) for result in self.ordered],
        }

    def key(self, scenario: str) -> str:
        """What stands for it in a link."""
        return quote(scenario, safe="", errors="backslashreplace")

    def walk(self, cause: Cause) -> list[str]:
        """Its scenarios, the example's first."""
        return sorted(cause.scenarios, key=lambda name: name != cause.example.scenario)

    def within(self, milestone: summary.MilestoneState) -> list[Cause]:
        ids = {id_ for result in milestone.results for id_ in self._firsts.get(result.scenario, ())}
        return [cause for cause in self.causes if cause.id in ids]

    def card(self, cause: Cause) -> dict[str, Json]:
        name, finding, edit = cause.example
        acceptance, card = Acceptance(cause, NO_REASON), finding_card(finding, edit)
        return card | {
            "marks": marked(*card["sides"]).sides if edit.at else [[side] for side in card["sides"]],
            "others": worded(cause.others),
            "rerun": self._results.rerun(self._by_name[name]),
            "waiver": acceptance.lines if edit.exact else [],
        }

    def _scenario(self, result: Result, trace_of: TraceOf, picture_of: PictureOf) -> Json:
        results, firsts = self._results, self._firsts.get(result.scenario, {})
        # Notes on instructions, tools and parameters are the same everywhere, so the overview has them once.
        own = [
            f for f in result.findings if f.level == "fail" or not isinstance(FACETS[f.facet], SettingsFacet)
        ]
        linked = {id(each.finding) for each in firsts.values()}
        ranked = sorted(own, key=lambda finding: _STATES.index(_state(finding)))
        findings = [each for at, each in enumerate(ranked) if at < _MAX_FINDINGS or id(each) in linked]
        numbers = {id(each): at for at, each in enumerate(findings)}
        runs, is_open = (
            (result.reference_run, result.candidate_run),
            result.verdict in ORDER[1:3] + ORDER[4:5],
        )
        failed = (
            [name for name, _ in troubled_runs(result, results.names)] if result.verdict != "match" else []
        )
        return {
            "name": visible(result.scenario),
            "key": self.key(result.scenario),
            "verdict": result.verdict,
            "label": summary.label(result),
            "description": visible_lines(result.description),
            "remarks": [
                *map(visible, filter(None, [result.reason, steadiness(result)])),
                *([f"Next: {summary.next_step(result)}"] if is_open else []),
                *(
                    visible(f"{summary.who(each, results)}: {each.message}. {summary.check_advice(each)}")
                    for each in result.warnings
                ),
            ],
            "ratios": "\n".join(summary.ratio_lines(result, results.names)),
            "rerun": visible(results.rerun(result)),
            "findings": [finding_card(each) for each in findings],
            "unlisted": len(own) - len(findings),
            "causes": {
                id_: {"finding": numbers[id(each.finding)], "at": each.edit.at and each.edit.at[0]}
                for id_, each in firsts.items()
            },
            "rows": timeline(
                [trace_of(result.scenario, role) for role in Role],
                findings,
                partial(picture_of, result.scenario),
            ),
            "stderr": [visible_lines(run.stderr_tail) if run else "" for run in runs],
            "failed": [name in failed for name in results.names],
        }


def _state(finding: Finding) -> str:
    marks = {"note": finding.level == "note", "waived": finding.waived, "flaky": finding.flaky}
    return next((name for name, applies in marks.items() if applies), "diverged")


def finding_card(finding: Finding, edit: Edit | None = None) -> dict[str, Json]:
    shown = excerpt(finding, edit)
    accepted = [f"Accepted: {each.words}" for each in finding.edits if each.accepted and not finding.waived]
    words = [remark(finding, shown), finding.waived and f"Waived: {finding.waived}", *accepted]
    return {
        "path": visible(finding.path),
        "state": _state(finding),
        "remark": visible(". ".join(filter(None, words))),
        "sides": [shown.reference, shown.candidate],
    }
