"""What callers of the API pass, checked early and turned into what the engines take."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from parity.base.errors import ParityError, suggestion
from parity.base.userfile import validate
from parity.compare.facets.table import DEFAULT_LEVELS
from parity.config.policy import Level, Waiver
from parity.config.project import Rules
from parity.scenario.loading import ScenarioFile
from parity.scenario.model import Scenario
from parity.trace.masking import Mask

ScenarioLike: TypeAlias = Scenario | Mapping[str, Any] | os.PathLike[str] | str
Masks: TypeAlias = Sequence[Mask | str]
Levels: TypeAlias = Mapping[str, Level]

UNNAMED = "scenario"
_PATH_STARTS = (*DEFAULT_LEVELS, "turns")


def named_scenario(scenario: ScenarioLike) -> tuple[str, Scenario]:
    if isinstance(scenario, str | os.PathLike):
        path = Path(scenario)
        return path.stem, ScenarioFile(path.stem, path).load()
    return UNNAMED, validate(Scenario, dict(scenario) if isinstance(scenario, Mapping) else scenario, UNNAMED)


def make_rules(ignore: Sequence[str] = (), masks: Masks = (), levels: Levels | None = None) -> Rules:
    paths = _listed(ignore)
    for path in paths:
        start = re.split(r"[.\[*]", path)[0] if isinstance(path, str) else ""
        if not isinstance(path, str) or not (start in _PATH_STARTS or ("*" in path and path.strip("*"))):
            raise ParityError(
                f"ignore: {path!r} is not a path that a finding has. {suggestion(start, _PATH_STARTS)}"
            )
    # A finding can stand in for one in another facet. With its facet off, that other one shows again.
    off = {path: "off" for path in paths if path in DEFAULT_LEVELS}
    settings = {
        "compare": {**(levels or {}), **off},
        "masks": [{"pattern": mask} if isinstance(mask, str) else mask for mask in _listed(masks)],
        "waivers": [
            Waiver(scenario="*", path=path + below, reason="ignored")
            for path in paths
            for below in ("", ".*", "[*")
        ],
    }
    return validate(Rules, settings, "options")


def _listed(values: Sequence[Any]) -> list[Any]:
    """A lone string would otherwise be read letter by letter, and a `*` in it would ignore everything."""
    return [values] if isinstance(values, str | Mask) else list(values or ())
