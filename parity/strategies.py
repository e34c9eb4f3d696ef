"""Hypothesis strategies for your own tests. `scenarios` is public."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import get_args

from hypothesis import strategies as st

from parity.base import Json
from parity.base.errors import require_known
from parity.base.safe_text import some
from parity.generate.callable_tools import sort_tools
from parity.generate.generator import Generator
from parity.generate.pack_tools import PACK_TOOLS
from parity.scenario.kinds import Family
from parity.scenario.model import Scenario

__all__ = ["scenarios"]


def scenarios(
    tools: Mapping[str, Mapping[str, Json]] | None = None,
    *,
    without: Collection[Family] = (),
    allow: Collection[str] = (),
    values: Mapping[str, Mapping[str, Sequence[Json]]] | None = None,
) -> st.SearchStrategy[Scenario]:
    """The scenarios that `parity fuzz` tries, within the same safety limits. Each has `to_yaml()`.

    `tools` holds each tool's JSON Schema by its name; the default is the core pack's four. `without` names
    families to leave out, `allow` the tools beside those four that may be called, and
    `values` the values to use, by tool and argument.
    """
    require_known("family", without, get_args(Family))
    schemas: Mapping[str, Mapping[str, Json]] = {name: {} for name in PACK_TOOLS} if tools is None else tools
    require_known("tool", {*allow, *(values or {})} - {"*"}, schemas)
    declared = {name: {"parameters": dict(schema)} for name, schema in schemas.items()}
    toolbox = sort_tools([(declared, {})], allow, values or {})
    if toolbox.left_out:
        # Whoever draws these may play them anywhere, so no sandbox can be counted on.
        words = f'These scenarios never call {some([*toolbox.left_out])}. To have them called, give "allow".'
        warnings.warn(words, stacklevel=2)
    return Generator(toolbox, without, allow=allow).any_example().map(lambda example: example.scenario)
