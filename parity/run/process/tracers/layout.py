"""Where an agent's code lies, and which versions of which packages it has."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from parity.base.patterns import fill
from parity.run.process.entry_point import LAUNCHER, is_code
from parity.run.process.install import Install, package_json
from parity.run.process.tracers.hits import Layout
from parity.versions.release import Release

PACKAGE_FOLDERS = ("site-packages", "dist-packages", "node_modules")
_NODE_PACKAGES = ("[!.@]*", "@*/*")


def split_package_path(path: str) -> tuple[str, str, str] | None:
    """Split a path into its innermost folder of packages, the package's name, and the path from that folder.

    Return None for a path in no such folder.
    """
    parts = path.split("/")
    for index in reversed(range(len(parts) - 1)):
        if parts[index] in PACKAGE_FOLDERS:
            inner = parts[index + 1 :]
            name = "/".join(inner[:2]) if inner[0].startswith("@") else inner[0]
            return "/".join(parts[: index + 1]), name, "/".join(inner)
    return None


def find_layout(command: Sequence[str], install: Install, release: Release | None, root: Path) -> Layout:
    entry = install.entry
    homes = [release.folder, *(folder for _, folder in release.places)] if release else []
    named = [entry.file, *(Path(fill(word, {"root": str(root)})) for word in command if "/" in word)]
    own_home = [install.home] if install.home and not split_package_path(f"{install.home}/file") else []
    all_homes = [str(home.resolve()) for home in [*homes, *own_home, root]]

    in_package = split_package_path(str(entry.file))
    program = in_package[1] if in_package else None
    if entry.module:
        program = entry.module.partition(".")[0]
    local: list[str] = []
    for folder in install.package_folders:
        for origin in folder.glob("*.dist-info/direct_url.json"):
            if '"dir_info"' in _text(origin):
                local += _top_level_names(origin.parent)
    return Layout(
        homes=list(dict.fromkeys(all_homes)),
        package_folders=list(dict.fromkeys(str(folder.resolve()) for folder in install.package_folders)),
        local_packages=sorted(set(local) - {"parity"}),
        program_package=None if program and LAUNCHER.fullmatch(program) else program,
        named_files=sorted({os.path.realpath(path) for path in named if path and is_code(path)}),
        working_tree=release.checkout_and_original if release else None,
    )


def changed_packages(one: Layout, other: Layout) -> set[str]:
    """Return the packages that both agents have, in different versions. Python's go by their import names."""
    if one.package_folders == other.package_folders:
        return set()
    own = _installed(one)
    others = _installed(other)
    changed = set()
    for name in own.keys() & others.keys():
        if own[name].keys() != others[name].keys():
            for folder in [*own[name].values(), *others[name].values()]:
                changed |= _top_level_names(folder) if folder.suffix == ".dist-info" else {name}
    return changed


def import_names(install: Path, package: str) -> set[str]:
    """Return the names by which a package of a release's install is imported."""
    if (install / "node_modules" / package).is_dir():
        return {package}
    stem = re.sub(r"[-_.]+", "_", package).lower()
    infos = install.glob("lib/python*/site-packages/*.dist-info")
    return {
        name for info in infos if info.name.lower().startswith(f"{stem}-") for name in _top_level_names(info)
    }


def _installed(layout: Layout) -> dict[str, dict[str, Path]]:
    """Return the folder of each package or Python distribution, by its name and its version."""
    installed: dict[str, dict[str, Path]] = defaultdict(dict)
    for folder in map(Path, layout.package_folders):
        for info in folder.glob("*.dist-info"):
            name, _, version = info.stem.partition("-")
            # An install from a repository may keep its version from one commit to the next.
            installed[f"{name.lower()}.dist-info"][version + _text(info / "direct_url.json")] = info
        if folder.name == "node_modules":
            for name, package in _node_packages(folder):
                installed[name][str(package_json(package).get("version"))] = package
    return installed


def _node_packages(folder: Path) -> Iterator[tuple[str, Path]]:
    for pattern in _NODE_PACKAGES:
        for package in folder.glob(pattern):
            yield package.relative_to(folder).as_posix(), package
            if not package.is_symlink() and os.path.isdir(package / "node_modules"):  # noqa: PTH112
                yield from _node_packages(package / "node_modules")


def _top_level_names(dist_info: Path) -> set[str]:
    files = [row[0] for row in csv.reader(_text(dist_info / "RECORD").splitlines()) if row]
    return {file.partition("/")[0] for file in files if file.endswith(".py") and not file.startswith("..")}


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""
