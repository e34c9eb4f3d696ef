"""Ready-made settings for well-known agents, in one TOML file each.

A profile's `masks` go to the project, and its other keys to the agent.
"""

import tomllib
from functools import cache
from pathlib import Path

from parity.base import Json
from parity.trace.masking import Mask

_FOLDER = Path(__file__).parent


def profile_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def profile_keys(name: str) -> dict[str, Json]:
    return {key: value for key, value in _read(name).items() if key != "masks"}


def profile_masks(*names: str) -> list[Mask]:
    masks = []
    for name in names:
        for table in _read(name).get("masks", []):
            masks.append(Mask.model_validate(table))
    return masks


@cache
def _read(name: str) -> dict[str, Json]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))
