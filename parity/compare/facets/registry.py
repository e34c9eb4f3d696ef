"""Every facet, by the name of its field in the trace."""

from importlib import import_module

from parity.compare.facets.shared import Facet
from parity.config.policy import Level
from parity.trace.model import FACET_NAMES


def _load_facet(name: str) -> Facet:
    """Make the facet of this name. `tool_calls.py` holds `ToolCallsFacet`, for example."""
    module = import_module(f"parity.compare.facets.{name}")
    facet_class: type[Facet] = getattr(module, name.title().replace("_", "") + "Facet")
    return facet_class(name)


FACETS = {name: _load_facet(name) for name in FACET_NAMES}
# In the order in which findings are shown.
DEFAULT_LEVELS: dict[str, Level] = {
    facet.name: facet.level for facet in sorted(FACETS.values(), key=lambda facet: not facet.is_effect)
}
