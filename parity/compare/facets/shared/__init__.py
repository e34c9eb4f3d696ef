"""The interface of a facet, and the parts that facets are built from."""

from parity.compare.facets.shared.facet import Facet, ReportRow, Rewriter
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Edit, Finding, Findings, Role
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath, Quoted

__all__ = [
    "ABSENT",
    "Edit",
    "Facet",
    "Finding",
    "FindingPath",
    "Findings",
    "Quoted",
    "ReportRow",
    "Rewriter",
    "Role",
    "TracePair",
]
