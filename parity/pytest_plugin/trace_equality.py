"""Explains a failed `assert left == right` on two traces."""

from parity.base import Json, jsontext
from parity.compare.diff import diff
from parity.compare.judgement import PASSING
from parity.compare.normalize import normalize
from parity.compare.verdict import judge_traces
from parity.report.excerpt import finding_list_lines
from parity.trace.model import Trace


def explain_inequality(left: Trace, right: Trace) -> list[str]:
    """Return the lines for pytest to print: the fields that differ, the findings, and a hint if one helps."""
    left_fields = _compared_fields(left)
    right_fields = _compared_fields(right)
    different_fields = [
        name
        for name in left_fields | right_fields
        if jsontext.canonical(left_fields.get(name)) != jsontext.canonical(right_fields.get(name))
    ]
    judgement = judge_traces(left, right, is_for_reading=True)
    lines = [f"the traces differ in {', '.join(different_fields)}"]
    lines += finding_list_lines(diff(left, right).findings, "left", "right")
    if judgement.verdict not in (*PASSING, "diverged"):
        lines.append(f"Equal or not, they prove nothing: {judgement.reason}.")
    elif normalize(left) == normalize(right):
        lines.append("They are equal once normalized. Use assert_eq, or normalize() both.")
    elif judgement.verdict in PASSING:
        lines.append("== sees notes, and facets that only one side has. assert_eq does not.")
    return lines


def _compared_fields(trace: Trace) -> dict[str, Json]:
    """Return the trace's document, with the fields that `==` skips cleared."""
    return trace.to_document() | {"recorded_from": None, "aside": None, "played": None}
