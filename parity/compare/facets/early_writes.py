"""The files that an ACP agent had already changed when it asked for permission."""

from parity.compare.facets.shared.name_lists import NameListFacet


class EarlyWritesFacet(NameListFacet):
    action = "changed this before it asked for permission"
