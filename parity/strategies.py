"""Hypothesis strategies for your own tests. `scenarios` is public."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from random import Random
from typing import get_args

from hypothesis import strategies as st

from parity.base import Json
from parity.base.errors import require_known
from parity.base.printable_text import short_list
from parity.generate.generator import Generator
from parity.generate.material import Material
from parity.generate.offered_tools import OfferedTools
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.toolbox import make_toolbox
from parity.scenario.enums import Family
from parity.scenario.model import Scenario

__all__ = ["scenarios"]


def scenarios(
    tools: Mapping[str, Mapping[str, Json]] | None = None,
    *,
    without: Collection[Family] = (),
    allow: Collection[str] = (),
    values: Mapping[str, Mapping[str, Sequence[Json]]] | None = None,
) -> st.SearchStrategy[Scenario]:
    """Return a strategy for the scenarios that `parity fuzz` tries, within the same safety limits.

    `tools` holds each tool's JSON Schema by its name; the default is the core pack's four. `without` names
    families to leave out, `allow` the tools beside those four that may be called, and `values` the values
    to use, by tool and argument. Each scenario has `to_yaml()`.
    """
    require_known("family", without, get_args(Family))
    if tools is None:
        tools = {name: {} for name in PACK_TOOLS}
    values = values or {}
    require_known("tool", {*allow, *values} - {"*"}, tools)
    offered = OfferedTools({name: {"parameters": dict(schema)} for name, schema in tools.items()})
    toolbox = make_toolbox([offered], allow, values)
    if toolbox.left_out:
        # Whoever draws these may play them anywhere, so no sandbox can be counted on.
        advice = (
            f"These scenarios never call {short_list([*toolbox.left_out])}. "
            'To have them called, give "allow".'
        )
        warnings.warn(advice, stacklevel=2)
    return Generator(Material(Random(), toolbox, without, streams=True), allow=allow).any_example()
