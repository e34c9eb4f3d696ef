"""What an agent created, changed or deleted in its workspace."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from parity.base import Json, jsontext
from parity.base.align import align
from parity.compare.facets.databases import compared_by_rows
from parity.compare.facets.shared import (
    Finding,
    FindingPath,
    Findings,
    Quoted,
    ReportRow,
    Rewriter,
    Role,
    TracePair,
)
from parity.compare.facets.shared.facet import NamedFacet, Place
from parity.trace.id_numbering import keys_in_order, without_collisions
from parity.trace.model import FileChange, Trace
from parity.trace.placeholders import unnumbered

_DIGEST_PREFIX = "<BYTES WITH SHA-256 "


class FilesFacet(NamedFacet):
    is_occasional = False
    advice_if_unreadable = '. What does not matter can go under "ignore"'

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        files = document.get(self.name)
        if not files:
            return
        names = keys_in_order(files)
        renamed = ((rewriter.text(name, self.name), files[name]) for name in names)
        document[self.name] = without_collisions(renamed)
        for name in names:
            file = files[name]
            if file.get("text") is not None:
                file["text"] = rewriter.text(file["text"], self.name, name)

    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        databases = compared_by_rows(pair, self.name)
        ours = {name: file for name, file in self._files(pair.reference).items() if name not in databases}
        theirs = {name: file for name, file in self._files(pair.candidate).items() if name not in databases}
        for our_name, their_name in paired_names(ours, theirs):
            name = our_name or their_name or ""
            path = self.path.below(Quoted(name))
            if our_name is None:
                self._report_one_sided(path, theirs[name], Role.CANDIDATE, findings)
            elif their_name is None:
                self._report_one_sided(path, ours[name], Role.REFERENCE, findings)
            elif not findings.same(name, their_name):
                findings.add(self.name, path, name, their_name, "its name holds another id")
            else:
                self._compare_file(path, ours[name], theirs[their_name], findings)

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for name, file in self._files(trace).items():
            if file.kind == "unreadable":
                detail = f" ({file.text})" if file.text else ""
                reason = f"the path {jsontext.dumps(name[:200])} could not be read on either side{detail}"
                yield reason + self.advice_if_unreadable

    def mask_key(self, finding: Finding) -> str | None:
        if str(finding.reference).startswith(_DIGEST_PREFIX):
            return None
        name = str(finding.path.item(self.name))
        # A mask's key is matched against the name before masking, so a masked name is no use as one.
        return "" if "<" in name else name

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        place = super().place(finding, traces)
        # For a file that only one side touched, the key says whether it was created, changed or deleted.
        return place if finding.kind == "changed" else replace(place, key=finding.context)

    def absent_label(self, finding: Finding) -> str:
        return super().absent_label(finding) if finding.context == "created" else "(untouched)"

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for name, file in self._files(trace).items():
            label = f"{name} {file.change}"
            if file.executable:
                label += ", executable"
            yield ReportRow(label, _content(file) or "", self.path.below(Quoted(name)))

    def _files(self, trace: Trace) -> dict[str, FileChange]:
        return getattr(trace, self.name) or {}

    def _report_one_sided(self, path: FindingPath, file: FileChange, side: Role, findings: Findings) -> None:
        summary = f"only the {side} {file.change} it"
        findings.add_one_sided(self.name, path, side, _content(file), summary, file.change)

    def _compare_file(
        self, path: FindingPath, ours: FileChange, theirs: FileChange, findings: Findings
    ) -> None:
        if ours.change != theirs.change or ours.kind != theirs.kind:
            summary = f"{ours.kind} {ours.change} against {theirs.kind} {theirs.change}"
            findings.add(self.name, path, _content(ours), _content(theirs), summary, context=summary)
            return
        if ours.sha256 != theirs.sha256 or not findings.same(ours.text, theirs.text):
            findings.add(self.name, path, _content(ours), _content(theirs))
        if ours.executable != theirs.executable:
            findings.add(self.name, path.below("executable"), ours.executable, theirs.executable)


def paired_names(
    reference: Collection[str], candidate: Collection[str]
) -> Iterator[tuple[str | None, str | None]]:
    """Pair the names that are the same but for the numbers of their ids. A name with no partner gets None."""
    ours = sorted(reference, key=_name_order)
    theirs = sorted(candidate, key=_name_order)
    keys = ([unnumbered(name) for name in ours], [unnumbered(name) for name in theirs])
    for i, j in align(keys):
        our_name = None if i is None else ours[i]
        their_name = None if j is None else theirs[j]
        yield our_name, their_name


def _name_order(name: str) -> tuple[str, int, str]:
    return unnumbered(name), len(name), name


def _content(file: FileChange) -> Json:
    """Return a file's text, or words in angle brackets for what is not text."""
    if file.change == "deleted":
        return "<DELETED>"
    if file.kind == "file":
        return file.text if file.sha256 is None else f"{_DIGEST_PREFIX}{file.sha256}>"
    if file.kind == "link":
        return f"<LINK TO {file.text}>"
    if file.text:
        return f"<{file.kind.upper()}: {file.text}>"
    return f"<{file.kind.upper()}>"
