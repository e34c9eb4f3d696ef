"""The interface of a facet, and what facets are built from."""

from parity.facets.shared.facet import Facet, Listed, Rewriter
from parity.facets.shared.fields import ABSENT
from parity.facets.shared.findings import Edit, Finding, Findings, Role
from parity.facets.shared.pair import TracePair
from parity.facets.shared.paths import FindingPath, Quoted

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
