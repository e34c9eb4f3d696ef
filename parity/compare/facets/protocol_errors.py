"""The ways in which an agent's messages broke the schema of the Agent Client Protocol."""

from parity.compare.facets.shared.name_lists import NameListFacet


class ProtocolErrorsFacet(NameListFacet):
    action = "broke the protocol in this way"
