"""The interface of a facet, and what facets are built from."""

from parity.compare.facets.shared.facet import Facet, Listed, Rewriter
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
    "Listed",
    "Quoted",
    "Rewriter",
    "Role",
]
__all__ += ["TracePair"]
