"""The keys of known programs, one file each. A file's `masks` are for the project, the rest for the agent."""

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
    return [Mask.model_validate(each) for name in names for each in _read(name).get("masks", [])]


@cache
def _read(name: str) -> dict[str, Json]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))
