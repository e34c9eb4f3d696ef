"""What screens and pages share: they are captured by name, in a run that may stop before it gets there."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from parity.base.safe_text import some
from parity.compare.facets.shared.facet import DraftEdit, Harm, Listed, NamedFacet, values_of, whole_values
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Finding, Findings
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath
from parity.trace.model import Trace
from parity.trace.page import Page
from parity.trace.screen import Screen

C = TypeVar("C", Screen, Page)


class CapturesFacet(NamedFacet, ABC, Generic[C]):
    harm = Harm.WORDING

    @abstractmethod
    def compare_shown(self, path: FindingPath, ours: C, theirs: C, findings: Findings) -> None:
        """Two captures of one name."""

    def compare(self, pair: TracePair) -> None:
        reference, candidate = (getattr(trace, self.name) or {} for trace in pair.traces)
        findings = pair.findings
        for name in reference | candidate:
            ours, theirs = reference.get(name), candidate.get(name)
            path, texts = self.path.below(name), [each.text if each else ABSENT for each in (ours, theirs)]
            stops = [each and each.stopped_at for each in (ours, theirs)]
            if stops[0] != stops[1]:
                summary = f"the {'candidate' if stops[1] else 'reference'} stopped at {stops[1] or stops[0]}"
                findings.add(self.name, path.below("stopped"), texts[0], texts[1], summary, context=summary)
                # The captures that it never came to have the same cause.
                if findings.covers(self.name, self.name):
                    return
            if not (ours and theirs):
                findings.add(self.name, path, texts[0], texts[1])
                continue
            if bool(ours.unsettled) != bool(theirs.unsettled):
                side, moving = ("reference", ours) if ours.unsettled else ("candidate", theirs)
                summary = f"the {side}'s {noun_for(moving)} {why_unsettled(moving)}"
                findings.add(self.name, path.below("unsettled"), texts[0], texts[1], summary, context=side)
                if findings.covers(self.name, self.name):
                    continue
            self.compare_shown(path, ours, theirs, findings)

    def mask_key(self, finding: Finding) -> str | None:
        """No mask brings a run past the action at which it stopped."""
        return None if finding.context else ""

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        if not finding.context:
            return []
        return [DraftEdit(finding.summary, whole_values(*values_of(finding)), finding.context)]

    def listed(self, trace: Trace) -> Iterable[Listed]:
        """Reports draw them in the place of the final text."""
        return ()


def noun_for(capture: Screen | Page) -> str:
    return "screen" if isinstance(capture, Screen) else "page"


def why_unsettled(capture: Screen | Page) -> str:
    part = ("row" if isinstance(capture, Screen) else "line") + "s" * (len(capture.unsettled) > 1)
    return f"never settled: {part} {some([str(number) for number in capture.unsettled])} kept changing"
