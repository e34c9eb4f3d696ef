"""What an agent changed beside its workspace, and among the user's things in its home."""

from parity.compare.facets.files import FilesFacet


class OutsideFilesFacet(FilesFacet):
    is_occasional = True
    advice_if_unreadable = ""
