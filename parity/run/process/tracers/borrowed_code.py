"""Refusing an agent that runs another version's code. Two sides that load one copy would always match."""

import os
from collections.abc import Iterator
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import display_path
from parity.run.process.tracers.hits import Hits
from parity.run.process.tracers.layout import import_names, split_package_path
from parity.versions.git import Git
from parity.versions.release import Release


def check_runs_own_code(release: Release, hits: Hits) -> None:
    """Raise if a commit or a release loaded another copy of code that its install holds."""
    if not release.pin:
        return
    if isinstance(release.source, Git):
        home = release.folder.resolve()
        copies = [*_installed_copies(hits, home)]
        if hits.layout.working_tree:
            copies += _copies_in(hits.layout.working_tree[1], hits.layout.working_tree[0], hits)
        for loaded, own in copies:
            raise _error(release.name, loaded, _fix(own, home, "{install}"))
        return
    for loaded in _shadows(release.folder.resolve(), release.source.versioned(release.pin), hits):
        fix = 'Start it with "{install}/bin/python", and from a folder that does not hold that package.'
        if "node_modules" in loaded:
            fix = 'Node finds packages beside a script, so copy yours into {install} with "build".'
        raise _error(release.name, loaded, fix)


def check_load_own_copies(names: tuple[str, str], reference: Hits, candidate: Hits) -> None:
    """Raise if two agents in two folders loaded one copy of code that each folder holds."""
    for name, own, other in (names[0], reference, candidate), (names[1], candidate, reference):
        if not (own.layout.homes and other.layout.homes) or own.layout.homes[0] == other.layout.homes[0]:
            continue
        home = Path(own.layout.homes[0])
        other_home = Path(other.layout.homes[0])
        shared = other.paths | other.packages
        copies = list(_copies_in(other_home, home, own))
        if any(_installed_copies(other, other_home)):
            copies += _installed_copies(own, home)
        for loaded, own_copy in copies:
            if loaded in shared:
                raise _error(name, loaded, _fix(own_copy, home, str(home)))


def _copies_in(tree: Path, home: Path, hits: Hits) -> Iterator[tuple[str, Path]]:
    """Yield each file that was loaded from `tree`, with the file that `home` has in the same place."""
    named = hits.layout.named_files
    # A script that the command names is meant to be shared, and so are the helpers in its own folder.
    helpers = tuple(f"{Path(file).parent}/" for file in named if tree in Path(file).parent.parents)
    for loaded in sorted(hits.paths):
        if not loaded.startswith(f"{tree}/") or loaded in named or loaded.startswith(helpers):
            continue
        is_own = loaded.startswith(f"{home}/") and home.is_relative_to(tree)
        own = home / Path(loaded).relative_to(tree)
        if not is_own and not split_package_path(loaded) and own.is_file() and str(own) not in hits.paths:
            yield loaded, own


def _installed_copies(hits: Hits, home: Path) -> Iterator[tuple[str, Path]]:
    """Yield each package that was loaded as `pip install .` left it, with its source in `home`."""
    for loaded in sorted(hits.packages):
        name = Path(loaded).name
        if name in hits.layout.local_packages and not loaded.startswith(f"{home}/"):
            for own in home / name, home / "src" / name:
                if own.exists() and not any(path.startswith(str(own)) for path in hits.paths):
                    yield loaded, own


def _shadows(install: Path, packages: list[str], hits: Hits) -> Iterator[str]:
    """Yield what was loaded from elsewhere under the name of one of the install's packages."""
    for name in (each for package in packages for each in import_names(install, package)):
        loaded = [path for path in hits.packages if path.endswith(f"/{name}")]
        loaded += [path for path in hits.paths if path.endswith(f"/{name}/__init__.py")]
        if not any(path.startswith(f"{install}/") for path in loaded):
            yield from sorted(loaded)


def _fix(own: Path, home: Path, placeholder: str) -> str:
    if own.suffix not in (".py", ""):
        return 'Give each version packages of its own, as with build = [["npm", "ci"]].'
    folder = own.parent
    while (folder / "__init__.py").exists() and folder != home:
        folder = folder.parent
    inner = os.path.relpath(folder, home)
    path = placeholder if inner == "." else f"{placeholder}/{inner}"
    return (
        f'Put its own copy first: add env = {{ PYTHONPATH = "{path}" }} to the agent.'
        f" If the command names a script, that must be the one in {placeholder}."
    )


def _error(name: str, loaded: str, fix: str) -> ParityError:
    return ParityError(
        f"{name} loads {display_path(Path(loaded))} in the place of its own copy, so a change there would"
        f" not show. An editable or a shared install does that. {fix}"
    )
