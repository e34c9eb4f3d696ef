"""Who may read and write the files and folders that an agent created or changed."""

import stat
from collections.abc import Iterator

from parity.base import Json
from parity.compare.facets.files import paired_names
from parity.compare.facets.shared import Finding, Findings, Quoted, ReportRow, Rewriter, TracePair
from parity.compare.facets.shared.facet import NamedFacet
from parity.trace.id_numbering import keys_in_order, without_collisions
from parity.trace.model import ModeChange, Trace

_EXECUTABLE = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH


class ModesFacet(NamedFacet):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        modes = document.get(self.name)
        if modes:
            # A name is masked as in the facet of its file, or the two sides' names would not pair up.
            renamed = ((rewriter.text(name, _facet_of(name)), modes[name]) for name in keys_in_order(modes))
            document[self.name] = without_collisions(renamed)

    def compare(self, pair: TracePair) -> None:
        reference = pair.reference.modes or {}
        candidate = pair.candidate.modes or {}
        for our_name, their_name in paired_names(reference, candidate):
            ours = None if our_name is None else reference[our_name]
            theirs = None if their_name is None else candidate[their_name]
            self._compare_mode(our_name or their_name or "", ours, theirs, pair.findings)

    def mask_key(self, finding: Finding) -> None:
        return None

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for name, mode in (trace.modes or {}).items():
            default = "755" if mode.is_folder else "644"
            if mode.after != (mode.before or default):
                yield ReportRow(f"Mode of {name}", mode.after, self.path.below(Quoted(name)))

    def _compare_mode(
        self, name: str, ours: ModeChange | None, theirs: ModeChange | None, findings: Findings
    ) -> None:
        change = ours or theirs
        assert change is not None
        # What one side did not touch is as the other side found it.
        our_mode = ours.after if ours else change.before
        their_mode = theirs.after if theirs else change.before
        # What only one side created, or made a folder, is a finding in the facet of the file.
        if our_mode is None or their_mode is None:
            return
        if ours and theirs and ours.is_folder != theirs.is_folder:
            return
        differing_bits = int(our_mode, 8) ^ int(their_mode, 8)
        # So is a file that is executable on one side only.
        executable_differs = differing_bits & stat.S_IXUSR and not change.is_folder
        if executable_differs and findings.can_stand_in(_facet_of(name), self.name):
            differing_bits &= ~_EXECUTABLE
        if differing_bits:
            findings.add(self.name, self.path.below(Quoted(name)), our_mode, their_mode)


def _facet_of(name: str) -> str:
    return "outside_files" if name.startswith(("~/", "../")) else "files"
