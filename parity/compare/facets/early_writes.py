"""The files that an ACP agent had already changed when it asked for permission."""

from parity.compare.facets.names import NamesFacet


class EarlyWritesFacet(NamesFacet):
    deed = "changed this before it asked for permission"
