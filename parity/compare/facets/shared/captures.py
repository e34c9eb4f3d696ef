"""The base of the screens and pages facets. Both are captured by name, in a run that may stop early."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from parity.base import Json
from parity.base.printable_text import short_list
from parity.compare.facets.shared.facet import DraftEdit, Harm, NamedFacet, ReportRow, values_of, whole_values
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Finding, Findings, Role
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath
from parity.trace.model import Trace
from parity.trace.page import Page
from parity.trace.screen import Screen

C = TypeVar("C", Screen, Page)


class CapturesFacet(NamedFacet, ABC, Generic[C]):
    harm = Harm.WORDING

    @abstractmethod
    def compare_content(self, path: FindingPath, ours: C, theirs: C, findings: Findings) -> None:
        """Compare what two captures of one name show."""

    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        reference = getattr(pair.reference, self.name) or {}
        candidate = getattr(pair.candidate, self.name) or {}
        for name in reference | candidate:
            path = self.path.below(name)
            ours = reference.get(name)
            theirs = candidate.get(name)
            our_stop = ours.stopped_at if ours else None
            their_stop = theirs.stopped_at if theirs else None
            if our_stop != their_stop:
                role = Role.CANDIDATE if their_stop else Role.REFERENCE
                summary = f"the {role} stopped at {their_stop or our_stop}"
                stopped = path.below("stopped")
                findings.add(self.name, stopped, _text(ours), _text(theirs), summary, context=summary)
                # The captures that the run never came to have the same cause.
                if findings.is_unwaived(self.name):
                    return
            if not (ours and theirs):
                findings.add(self.name, path, _text(ours), _text(theirs))
                continue
            if bool(ours.unsettled) != bool(theirs.unsettled):
                self._report_unsettled(path.below("unsettled"), ours, theirs, findings)
                if findings.is_unwaived(self.name):
                    continue
            self.compare_content(path, ours, theirs, findings)

    def mask_key(self, finding: Finding) -> str | None:
        # A finding with a context is about a run that stopped or never settled, which no mask can change.
        return None if finding.context else ""

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        if not finding.context:
            return []
        return [DraftEdit(finding.summary, whole_values(*values_of(finding)), finding.context)]

    def report_rows(self, trace: Trace) -> Iterable[ReportRow]:
        """Return no rows, since reports draw captures in place of the final text."""
        return ()

    def _report_unsettled(self, path: FindingPath, ours: C, theirs: C, findings: Findings) -> None:
        side = "reference" if ours.unsettled else "candidate"
        unsettled = ours if ours.unsettled else theirs
        summary = f"the {side}'s {noun_for(unsettled)} {why_unsettled(unsettled)}"
        findings.add(self.name, path, ours.text, theirs.text, summary, context=side)


def _text(capture: Screen | Page | None) -> Json:
    return capture.text if capture else ABSENT


def noun_for(capture: Screen | Page) -> str:
    return "screen" if isinstance(capture, Screen) else "page"


def why_unsettled(capture: Screen | Page) -> str:
    """Return words such as "never settled: rows 3, 4 kept changing"."""
    unit = "row" if isinstance(capture, Screen) else "line"
    if len(capture.unsettled) > 1:
        unit += "s"
    numbers = short_list([str(number) for number in capture.unsettled])
    return f"never settled: {unit} {numbers} kept changing"
