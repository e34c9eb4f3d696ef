"""The hosts that an agent tried to reach through the proxy, and that no service has."""

from parity.compare.facets.shared.name_lists import NameListFacet


class RefusedHostsFacet(NameListFacet):
    action = "tried to reach this host"
