"""The programs that were still running some seconds after the agent had exited by itself."""

from parity.compare.facets.shared.name_lists import NameListFacet


class LeftRunningFacet(NameListFacet):
    action = "left this running"
