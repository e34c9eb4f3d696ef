"""What pytest prints when `==` on two traces fails."""

from parity.base import jsontext
from parity.compare.diff import diff
from parity.compare.normalize import normalize
from parity.report.excerpt import listed_lines
from parity.trace.model import Trace


def why_unequal(left: Trace, right: Trace) -> list[str]:
    ours, theirs = (trace.to_document() | {"recorded_from": None, "aside": None} for trace in (left, right))
    keys = [k for k in ours | theirs if jsontext.canonical(ours.get(k)) != jsontext.canonical(theirs.get(k))]
    findings = diff(left, right).findings
    lines = [f"the traces differ in {', '.join(keys)}"]
    lines += listed_lines(findings, "left", "right")
    if normalize(left) == normalize(right):
        lines.append("They are equal once normalized. Use assert_eq, or normalize() both.")
    elif not any(finding.blocks for finding in findings):
        lines.append("== sees notes, and facets that only one side has. assert_eq does not.")
    return lines
