"""How an agent spells its requests, where a provider takes the same thing in several ways."""

from parity.compare.facets.shared import Facet
from parity.compare.facets.shared.facet import Harm


class SpellingFacet(Facet):
    harm = Harm.WORDING
    level = "note"
