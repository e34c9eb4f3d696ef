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
    Listed,
    Quoted,
    Rewriter,
    Role,
    TracePair,
)
from parity.compare.facets.shared.facet import NamedFacet, Place
from parity.trace.ids import keys_in_order, without_collisions
from parity.trace.model import FileChange, Trace
from parity.trace.placeholders import unnumbered

_DIGEST = "<BYTES WITH SHA-256 "


class FilesFacet(NamedFacet):
    is_occasional = False
    advice_on_unread = '. What does not matter can go under "ignore"'

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        if files := document.get(self.name):
            names = keys_in_order(files)
            document[self.name] = without_collisions((rewriter.text(n, self.name), files[n]) for n in names)
            for name in names:
                if files[name].get("text") is not None:
                    files[name]["text"] = rewriter.text(files[name]["text"], self.name, name)

    def compare(self, pair: TracePair) -> None:
        by_rows = compared_by_rows(pair, self.name)
        reference, candidate = sides = [
            {name: file for name, file in self._files(trace).items() if name not in by_rows}
            for trace in pair.traces
        ]
        for ours, theirs in paired_names(*sides):
            name = ours or theirs or ""
            path = self.path.below(Quoted(name))
            if ours is None or theirs is None:
                file, side = (
                    (candidate[name], Role.CANDIDATE) if ours is None else (reference[name], Role.REFERENCE)
                )
                summary = f"only the {side} {file.change} it"
                pair.findings.add_lone(self.name, path, side, _content(file), summary, file.change)
            elif not pair.findings.same(name, theirs):
                pair.findings.add(self.name, path, name, theirs, "its name holds another id")
            else:
                _compare_file(self.name, path, reference[name], candidate[theirs], pair.findings)

    def unread(self, trace: Trace) -> Iterator[str]:
        for name, file in self._files(trace).items():
            if file.kind == "unreadable":
                detail = f" ({file.text})" if file.text else ""
                reason = f"the path {jsontext.dumps(name[:200])} could not be read on either side{detail}"
                yield reason + self.advice_on_unread

    def mask_key(self, finding: Finding) -> str | None:
        if str(finding.reference).startswith(_DIGEST):
            return None
        name = str(finding.path.item(self.name))
        # A key is held against the name as it was before masking.
        return "" if "<" in name else name

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        place = super().place(finding, traces)
        # For a file that only one side touched, the key says whether it was created, changed or deleted.
        return place if finding.kind == "changed" else replace(place, key=finding.context)

    def absent(self, finding: Finding) -> str:
        return super().absent(finding) if finding.context == "created" else "(untouched)"

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for name, file in self._files(trace).items():
            label = f"{name} {file.change}{', executable' if file.executable else ''}"
            yield Listed(label, _content(file) or "", self.path.below(Quoted(name)))

    def _files(self, trace: Trace) -> dict[str, FileChange]:
        return getattr(trace, self.name) or {}


def paired_names(
    reference: Collection[str], candidate: Collection[str]
) -> Iterator[tuple[str | None, str | None]]:
    """Each name with the other side's that is the same but for the numbers of its ids, or with None."""
    ours, theirs = (
        sorted(side, key=lambda name: (unnumbered(name), len(name), name)) for side in (reference, candidate)
    )
    for i, j in align(([*map(unnumbered, ours)], [*map(unnumbered, theirs)])):
        yield None if i is None else ours[i], None if j is None else theirs[j]


def _compare_file(facet: str, path: FindingPath, a: FileChange, b: FileChange, findings: Findings) -> None:
    if (a.change, a.kind) != (b.change, b.kind):
        summary = f"{a.kind} {a.change} against {b.kind} {b.change}"
        findings.add(facet, path, _content(a), _content(b), summary, context=summary)
        return
    if a.sha256 != b.sha256 or not findings.same(a.text, b.text):
        findings.add(facet, path, _content(a), _content(b))
    if a.executable != b.executable:
        findings.add(facet, path.below("executable"), a.executable, b.executable)


def _content(file: FileChange) -> Json:
    if file.change == "deleted":
        return "<DELETED>"
    if file.kind == "file":
        return file.text if file.sha256 is None else f"{_DIGEST}{file.sha256}>"
    if file.kind == "link":
        return f"<LINK TO {file.text}>"
    return f"<{file.kind.upper()}: {file.text}>" if file.text else f"<{file.kind.upper()}>"
