"""The pages that were captured of an agent in a browser or a desktop app."""

from collections.abc import Iterator

from parity.base import Json
from parity.compare.facets.shared import Finding, FindingPath, Findings, Rewriter, Role, TracePair
from parity.compare.facets.shared.captures import CapturesFacet
from parity.compare.facets.shared.facet import DraftEdit, values_of, whole_values
from parity.compare.facets.shared.tree_edits import tree_edits
from parity.trace.model import Trace
from parity.trace.page import Page
from parity.trace.placeholders import unnumbered

_UNREAD_FRAME = "frame [unreadable]"
_HUNG_UP_WORDS = {True: "hung up on the model's reply", False: "read the model's reply to its end"}


class PagesFacet(CapturesFacet[Page]):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for name, page in document.get(self.name, {}).items():
            if page["lines"]:
                text = rewriter.text("\n".join(page["lines"]), self.name, name)
                page["lines"] = text.split("\n")
            if "errors" in page:
                page["errors"] = [rewriter.text(error, self.name, name) for error in page["errors"]]

    def compare(self, pair: TracePair) -> None:
        super().compare(pair)
        # Between which two captures an error falls, and how often, is chance.
        ours = first_errors(pair.reference)
        theirs = first_errors(pair.candidate)
        self._report_errors(Role.REFERENCE, ours, theirs, pair.findings)
        self._report_errors(Role.CANDIDATE, theirs, ours, pair.findings)
        for trace in pair.traces:
            if any(page.lacks_early_errors for page in (trace.pages or {}).values()):
                pair.findings.not_compared["pages.*.errors"] = "WebDriver shows none from while a page loads"

    def _report_errors(
        self, side: Role, errors: dict[str, str], other_errors: dict[str, str], findings: Findings
    ) -> None:
        summary = f"an uncaught error on the {side}'s page"
        for error, capture in errors.items():
            if error not in other_errors:
                findings.add_one_sided(self.name, self.path.below(capture, "errors"), side, error, summary)

    def compare_content(self, path: FindingPath, ours: Page, theirs: Page, findings: Findings) -> None:
        if ours.hung_up != theirs.hung_up:
            side = Role.REFERENCE if ours.hung_up else Role.CANDIDATE
            summary = f"only the {side} stopped the reply"
            our_words = _HUNG_UP_WORDS[ours.hung_up]
            their_words = _HUNG_UP_WORDS[theirs.hung_up]
            findings.add(self.name, path.below("hung_up"), our_words, their_words, summary, context=summary)
        if not findings.same(ours.text, theirs.text):
            findings.add(self.name, path, ours.text + "\n", theirs.text + "\n")

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        below_page = finding.path.parts[2:]
        if finding.kind == "changed" and not below_page:
            return list(tree_edits(str(finding.reference), str(finding.candidate)))
        if below_page != ("errors",):
            return super().draft_edits(finding)
        words = f"{finding.summary}: {finding.reference or finding.candidate}"
        exact = whole_values(*values_of(finding))
        return [DraftEdit(words, exact, exact)]

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for name, page in (trace.pages or {}).items():
            if _UNREAD_FRAME in map(str.strip, page.lines):
                yield (
                    f'the page "{name}" has a frame of another origin, which cannot be read. '
                    'If it does not matter, mask "unreadable"'
                )


def first_errors(trace: Trace) -> dict[str, str]:
    """Map each uncaught error to the name of the first capture that has it."""
    errors: dict[str, str] = {}
    for name, page in (trace.pages or {}).items():
        for error in page.errors:
            errors.setdefault(unnumbered(error), name)
    return errors
