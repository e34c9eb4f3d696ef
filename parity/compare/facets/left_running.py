"""The programs that were still running some seconds after the agent had exited by itself."""

from parity.compare.facets.names import NamesFacet


class LeftRunningFacet(NamesFacet):
    deed = "left this running"
