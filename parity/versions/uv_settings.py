"""The user's settings of uv, less those that would change which packages a release is installed with."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from parity.base.errors import ParityError
from parity.base.storage import MB, display_path, read_text

# These say where packages and Pythons come from, how they are built, and what the user refuses to install.
_KEPT = re.compile(
    r"index|index-url|extra-index-url|no-index|find-links|index-strategy|keyring-provider|torch-backend"
    r"|offline|native-tls|system-certs|tls-.*|allow-insecure-host|trusted-host|(https?|no)-proxy"
    r"|no-cache|cache-dir|link-mode|concurrent-.*|python-(preference|downloads.*|install-mirror)"
    r"|pypy-install-mirror|no-build.*|no-binary.*|only-binary|config-settings.*|extra-build-.*"
    r"|build-constraint-dependencies|exclude-newer.*|prerelease"
)
_PATHS = ("index-url", "extra-index-url", "find-links", "cache-dir", "url")
_REPLACE_PACKAGES = ("override-dependencies", "constraint-dependencies", "exclude-dependencies")

_Table = dict[str, Any]


@contextmanager
def uv_options(root: Path) -> Iterator[list[str]]:
    """Yield the options with which uv reads only the settings that are kept.

    uv adds up the overrides of all its files and has no option that drops them, so it gets a file of ours.
    """
    import tomlkit

    settings: _Table = {}
    for file, table in _settings(root):
        _merge(settings, _kept(table, file.parent))
    # Only the user can read the file, as an index's URL may hold a password.
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".toml") as own_file:
        own_file.write(tomlkit.dumps(settings))
        own_file.flush()
        yield ["--config-file", own_file.name]


def replaces_packages(root: Path) -> bool:
    """Return whether the user's settings would have uv install other packages than it is asked for."""
    if any(os.environ.get(name) for name in ("UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE")):
        return True
    return any(table.get(key) for _, table in _settings(root) for key in _REPLACE_PACKAGES)


def _settings(root: Path) -> list[tuple[Path, _Table]]:
    """Return each file that uv would read with its settings, the one that wins first."""
    named = os.environ.get("UV_CONFIG_FILE")
    if named:
        return [(root / named, _read(root / named))]
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return []
    found: list[tuple[Path, _Table]] = []
    for folder in (root, *root.parents):
        files = [file for file in (folder / "uv.toml", folder / "pyproject.toml") if file.is_file()]
        tables = [(file, _read(file)) for file in files]
        is_workspace = any("workspace" in table for _, table in tables)
        if is_workspace or not found:
            found = [(file, table) for file, table in tables if table][:1] + found
    user_folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    system_folders = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep), "/etc"]
    for folders in ([user_folder], system_folders):
        files = [Path(folder, "uv/uv.toml") for folder in folders]
        found += [(file, _read(file)) for file in files if os.path.isfile(file)][:1]  # noqa: PTH113
    return found


def _read(file: Path) -> _Table:
    is_project = file.name == "pyproject.toml"
    try:
        document = tomllib.loads(read_text(file, max_bytes=16 * MB))
    except tomllib.TOMLDecodeError as error:
        # uv passes over such a project too.
        if is_project:
            return {}
        raise ParityError(f"{display_path(file)}: {error}. Fix that file.") from None
    if not is_project:
        return document
    tools = document.get("tool")
    table = tools.get("uv") if isinstance(tools, dict) else None
    return table if isinstance(table, dict) else {}


def _kept(table: _Table, folder: Path) -> _Table:
    kept = {key: _with_full_paths(key, value, folder) for key, value in table.items() if _KEPT.fullmatch(key)}
    if isinstance(table.get("pip"), dict):
        kept["pip"] = _kept(table["pip"], folder)
    return kept


def _with_full_paths(key: str, value: Any, folder: Path) -> Any:
    """Return a setting with its paths made absolute, since they start at the folder of their own file."""
    if isinstance(value, list):
        return [_with_full_paths(key, item, folder) for item in value]
    if isinstance(value, dict) and key == "index":
        return {name: _with_full_paths(name, item, folder) for name, item in value.items()}
    if key in _PATHS and isinstance(value, str) and "://" not in value:
        return str(folder / value)
    return value


def _merge(settings: _Table, weaker: _Table) -> None:
    """Add settings as uv does: lists are joined, and of two plain values the first stays."""
    for key, value in weaker.items():
        present = settings.setdefault(key, value)
        if present is value:
            continue
        if isinstance(present, dict) and isinstance(value, dict):
            _merge(present, value)
        elif isinstance(present, list) and isinstance(value, list):
            settings[key] = present + _new_entries(value, present)


def _new_entries(entries: list[Any], present: list[Any]) -> list[Any]:
    """Leave out each index whose name is taken, and any second default. One file may not hold those."""
    indexes = [each for each in present if isinstance(each, dict)]
    names = {index["name"] for index in indexes if "name" in index}
    has_default = any(index.get("default") for index in indexes)
    return [
        each
        for each in entries
        if not isinstance(each, dict)
        or not (each.get("name") in names or (has_default and each.get("default")))
    ]
