"""The state that a scenario's probes found after the run."""

from collections.abc import Iterator

from parity.base import jsontext
from parity.compare.facets.shared import Facet, Finding, ReportRow
from parity.scenario.probe import FAILED, UNREADABLE
from parity.trace.model import Trace


class ProbesFacet(Facet):
    is_effect = True

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for name, value in (trace.probes or {}).items():
            if value == UNREADABLE:
                yield f'the files of the probe "{name}" are unreadable or too large on both sides'
            elif isinstance(value, str) and value.startswith(FAILED):
                why = value.removeprefix(FAILED).removesuffix(">")
                yield f'the command of the probe "{name}" failed on both sides: {why}'

    def mask_key(self, finding: Finding) -> str:
        return finding.path.last_key

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for name, value in (trace.probes or {}).items():
            yield ReportRow(f"Probe {name}", jsontext.dumps(value), self.path.below(name))
