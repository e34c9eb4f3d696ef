"""The hosts that an agent tried to reach through the proxy, and that no service has."""

from parity.compare.facets.names import NamesFacet


class RefusedHostsFacet(NamesFacet):
    deed = "tried to reach this host"
