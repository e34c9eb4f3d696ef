"""Who may read and write the files and folders that an agent created or changed."""

import stat
from collections.abc import Iterator

from parity.base import Json
from parity.compare.facets.files import paired_names
from parity.compare.facets.shared import Finding, Findings, Listed, Quoted, Rewriter, TracePair
from parity.compare.facets.shared.facet import NamedFacet
from parity.trace.ids import keys_in_order, without_collisions
from parity.trace.model import ModeChange, Trace

_EXECUTABLE = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH


class ModesFacet(NamedFacet):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        """Names are masked as where their files are compared, or the two sides' would not pair up."""
        if modes := document.get(self.name):
            document[self.name] = without_collisions(
                (rewriter.text(name, _facet_of(name)), modes[name]) for name in keys_in_order(modes)
            )

    def compare(self, pair: TracePair) -> None:
        reference, candidate = (trace.modes or {} for trace in pair.traces)
        for our_name, their_name in paired_names(reference, candidate):
            ours = None if our_name is None else reference[our_name]
            theirs = None if their_name is None else candidate[their_name]
            self._compare(our_name or their_name or "", ours, theirs, pair.findings)

    def mask_key(self, finding: Finding) -> None:
        return None

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for name, mode in (trace.modes or {}).items():
            if mode.after != (mode.before or ("755" if mode.is_folder else "644")):
                yield Listed(f"Mode of {name}", mode.after, self.path.below(Quoted(name)))

    def _compare(
        self, name: str, ours: ModeChange | None, theirs: ModeChange | None, findings: Findings
    ) -> None:
        touched = [mode for mode in (ours, theirs) if mode]
        # What one side did not touch is as the other side found it.
        a, b = (mode.after if mode else touched[0].before for mode in (ours, theirs))
        # What only one side created, or made a folder, is a finding in its own facet.
        if a is None or b is None or touched[0].is_folder != touched[-1].is_folder:
            return
        differing = int(a, 8) ^ int(b, 8)
        if (
            differing & stat.S_IXUSR
            and not touched[0].is_folder
            and findings.covers(_facet_of(name), self.name)
        ):
            differing &= ~_EXECUTABLE
        if differing:
            findings.add(self.name, self.path.below(Quoted(name)), a, b)


def _facet_of(name: str) -> str:
    return "outside_files" if name.startswith(("~/", "../")) else "files"
