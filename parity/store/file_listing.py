"""Listing the files in a folder that git does not ignore."""

import os
import subprocess
import tempfile
from pathlib import Path

# These change by being used, so they are left out even where git does not ignore them.
_CACHES = ("__pycache__", ".git", ".parity", ".DS_Store")
# Outside a repository there may be no .gitignore to name these. A lock file stands for what they hold.
_USUALLY_IGNORED = ("node_modules", "site-packages", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache")
# A git hook sets these to the repository that it runs for, which may be another one.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")

# Each file by its path from the folder, and whether git tracks it.
Listing = dict[str, bool]


def list_project(root: Path, config_name: str) -> Listing:
    """Return the files under `root` that git does not ignore, also where `root` is in no repository."""
    listing = _ask_repository(root)
    if config_name not in listing:
        # A repository that ignores the config may ignore the whole project.
        listing = _list_without_repository(root) | listing
    return _with_nested_folders(root, listing, entered={root})


def list_repository(folder: Path) -> Listing:
    """Return the files under `folder` that its repository does not ignore. Without one, there are none."""
    return _with_nested_folders(folder, _ask_repository(folder), entered={folder.resolve()})


def parent_folders(listing: Listing) -> set[str]:
    """Return every folder that has a listed file in it, at any depth."""
    folders: set[str] = set()
    for name in listing:
        folder = name.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def _with_nested_folders(folder: Path, listing: Listing, entered: set[Path]) -> Listing:
    """Add the files in submodules, nested repositories and linked folders, each of which git gives as one."""
    nested = sorted(name for name in listing if os.path.isdir(f"{folder}/{name}"))  # noqa: PTH112
    if not nested:
        return listing
    real_folder = folder.resolve()
    entered.update(real_folder / name for name in parent_folders(listing))
    whole = dict(listing)
    for name in nested:
        target = (folder / name).resolve()
        if target in entered or real_folder.is_relative_to(target):
            continue
        entered.add(target)
        inner = _ask_repository(target) or _list_without_repository(target)
        for inner_name, is_tracked in _with_nested_folders(target, inner, entered).items():
            whole[f"{name}/{inner_name}"] = is_tracked
    return whole


def _ask_repository(folder: Path) -> Listing:
    return _ls_files(folder, [], ["--cached"]) or {}


def _list_without_repository(folder: Path) -> Listing:
    """List the folder as if it were a new repository, so that its own .gitignore files still count."""
    with tempfile.TemporaryDirectory(prefix="parity-git-") as empty_repository:
        Path(empty_repository, "objects").mkdir()
        Path(empty_repository, "refs").mkdir()
        Path(empty_repository, "HEAD").write_text("ref: refs/heads/main\n")
        location = [f"--git-dir={empty_repository}", "--work-tree=."]
        listing = _ls_files(folder, location, [f"--exclude={name}" for name in _USUALLY_IGNORED])
    return _walk(folder) if listing is None else listing


def _ls_files(folder: Path, git_options: list[str], options: list[str]) -> Listing | None:
    """Return what `git ls-files` lists, or None where git is missing or fails."""
    command = ["git", "-c", "core.fsmonitor=false", *git_options, "ls-files", "-z", "-t"]
    command += ["--others", "--exclude-standard", *options]
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    listing = {}
    for line in os.fsdecode(done.stdout).split("\0"):
        tag, _, name = line.partition(" ")
        name = name.removesuffix("/")
        # Inside a submodule that is not checked out, git lists the submodule itself.
        if name not in ("", ".") and set(name.split("/")).isdisjoint(_CACHES):
            listing[name] = tag != "?"
    return listing


def _walk(folder: Path) -> Listing:
    """List the folder without git. As with git, a link to a folder is one entry."""
    skipped = {*_CACHES, *_USUALLY_IGNORED}
    listing = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in skipped]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        prefix = Path(parent).relative_to(folder)
        for name in [*files, *links]:
            if name not in skipped:
                listing[(prefix / name).as_posix()] = False
    return listing
