"""Validates the arguments that several API functions share, and converts them to the internal types."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from parity.base.errors import ParityError, suggestion
from parity.base.validation import validate
from parity.compare.facets.registry import DEFAULT_LEVELS
from parity.config.policy import Level, Waiver
from parity.config.project import Rules
from parity.scenario.loading import ScenarioFile
from parity.scenario.model import Scenario
from parity.trace.masking import Mask

ScenarioLike: TypeAlias = Scenario | Mapping[str, Any] | os.PathLike[str] | str
Masks: TypeAlias = Sequence[Mask | str]
Levels: TypeAlias = Mapping[str, Level]

# The name of a scenario that does not come from a file.
DEFAULT_SCENARIO_NAME = "scenario"
# The path of every finding starts with one of these.
_PATH_ROOTS = (*DEFAULT_LEVELS, "turns")


def resolve_scenario(scenario: ScenarioLike) -> tuple[str, Scenario]:
    """Return the name and the validated scenario for a `Scenario`, a dict of its keys or a file's path."""
    if isinstance(scenario, str | os.PathLike):
        path = Path(scenario)
        return path.stem, ScenarioFile(path.stem, path).load()
    if isinstance(scenario, Mapping):
        scenario = dict(scenario)
    return DEFAULT_SCENARIO_NAME, validate(Scenario, scenario, DEFAULT_SCENARIO_NAME)


def make_rules(ignore: Sequence[str] = (), masks: Masks = (), levels: Levels | None = None) -> Rules:
    """Convert the options of a comparison to the rules that a `parity.toml` would give."""
    all_levels = dict(levels or {})
    waivers = []
    for path in _as_list(ignore):
        _check_ignored_path(path)
        if path in DEFAULT_LEVELS:
            # A finding can hide one in another facet. With its facet off, the hidden one shows again.
            all_levels[path] = "off"
        # The path itself, the keys below it, and the items below it.
        for suffix in ("", ".*", "[*"):
            waivers.append(Waiver(scenario="*", path=path + suffix, reason="ignored"))
    settings = {
        "compare": all_levels,
        "masks": [{"pattern": mask} if isinstance(mask, str) else mask for mask in _as_list(masks)],
        "waivers": waivers,
    }
    return validate(Rules, settings, "options")


def _check_ignored_path(path: object) -> None:
    """Raise ParityError unless the path starts with a facet, or is a pattern other than a bare `*`."""
    root = ""
    if isinstance(path, str):
        root = re.split(r"[.\[*]", path)[0]
        is_pattern = "*" in path and path.strip("*") != ""
        if root in _PATH_ROOTS or is_pattern:
            return
    raise ParityError(f"ignore: {path!r} is not a path that a finding has. {suggestion(root, _PATH_ROOTS)}")


def _as_list(values: Sequence[Any]) -> list[Any]:
    """Return the values as a list, and a single value as a list of one.

    A lone string would otherwise be read letter by letter, and a `*` in it would ignore everything.
    """
    if isinstance(values, str | Mask):
        return [values]
    return list(values or ())
