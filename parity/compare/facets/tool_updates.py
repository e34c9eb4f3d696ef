"""The tool calls that an agent showed its ACP client. Which of two shows first is a race."""

from parity.compare.facets.shared import TracePair
from parity.compare.facets.shared.acp_entries import AcpEntries, AcpFacet
from parity.compare.facets.shared.facet import Harm


class ToolUpdatesFacet(AcpFacet):
    harm = Harm.WORDING
    is_effect = True

    def compare(self, pair: TracePair) -> None:
        AcpEntries(self, pair).compare("showed this tool call")
