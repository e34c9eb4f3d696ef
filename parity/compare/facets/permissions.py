"""What an agent asked its ACP client to allow, and the answers."""

from parity.compare.facets.shared import TracePair
from parity.compare.facets.shared.acp_entries import AcpEntries, AcpFacet


class PermissionsFacet(AcpFacet):
    is_effect = True

    def compare(self, pair: TracePair) -> None:
        entries = AcpEntries(self, pair)
        entries.compare("asked for this permission")
        entries.compare_order()
