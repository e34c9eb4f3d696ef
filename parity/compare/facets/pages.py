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
_REPLY = {True: "hung up on the model's reply", False: "read the model's reply to its end"}


class PagesFacet(CapturesFacet[Page]):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for name, page in document.get(self.name, {}).items():
            if page["lines"]:
                page["lines"] = rewriter.text("\n".join(page["lines"]), self.name, name).split("\n")
            if "errors" in page:
                page["errors"] = [rewriter.text(error, self.name, name) for error in page["errors"]]

    def compare(self, pair: TracePair) -> None:
        super().compare(pair)
        # Between which two captures an error falls, and how often, is chance.
        ours, theirs = map(first_errors, pair.traces)
        for side, own, others in ((Role.REFERENCE, ours, theirs), (Role.CANDIDATE, theirs, ours)):
            for error, name in own.items():
                if error not in others:
                    summary = f"an uncaught error on the {side}'s page"
                    pair.findings.add_lone(
                        self.name, self.path.below(name, "errors"), side, error, summary, ""
                    )
        if any(page.lacks_early_errors for trace in pair.traces for page in (trace.pages or {}).values()):
            pair.findings.not_compared["pages.*.errors"] = "WebDriver shows none from while a page loads"

    def compare_shown(self, path: FindingPath, ours: Page, theirs: Page, findings: Findings) -> None:
        if ours.hung_up != theirs.hung_up:
            summary = f"only the {'reference' if ours.hung_up else 'candidate'} stopped the reply"
            replies = _REPLY[ours.hung_up], _REPLY[theirs.hung_up]
            findings.add(self.name, path.below("hung_up"), *replies, summary, context=summary)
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

    def unread(self, trace: Trace) -> Iterator[str]:
        for name, page in (trace.pages or {}).items():
            if _UNREAD_FRAME in map(str.strip, page.lines):
                yield (
                    f'the page "{name}" has a frame of another origin, which cannot be read. '
                    'If it does not matter, mask "unreadable"'
                )


def first_errors(trace: Trace) -> dict[str, str]:
    """Each uncaught error, with the capture that first has it."""
    errors: dict[str, str] = {}
    for name, page in (trace.pages or {}).items():
        for error in page.errors:
            errors.setdefault(unnumbered(error), name)
    return errors
