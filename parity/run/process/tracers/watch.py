"""What is worth tracing of two agents beyond their own lines, as far as their files tell before any run."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from parity.run.process.tracers.hits import Layout
from parity.run.process.tracers.layout import PACKAGE_FOLDERS, changed_packages

NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")
SCRIPT_SUFFIXES = (".py", *NODE_SUFFIXES)
_MAX_FOLDERS = 5000


@dataclass(frozen=True)
class Watch:
    # The packages whose lines are traced.
    packages: tuple[str, ...] = ()
    # Whether Node notes where exceptions pass. That needs its debugger, which slows the start.
    follows_throws: bool = False


def watch_for(one: Layout, other: Layout) -> Watch:
    packages = changed_packages(one, other)
    named = [{file for file in each.named_files if file.endswith(NODE_SUFFIXES)} for each in (one, other)]
    are_two_scripts = one.homes == other.homes and named[0] - named[1] and named[1] - named[0]
    has_own_change = any(differing_files(one, other, NODE_SUFFIXES))
    follows_throws = bool(has_own_change or are_two_scripts or one.program_package in packages)
    return Watch(tuple(sorted(packages)), follows_throws)


def differing_files(one: Layout, other: Layout, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Yield the name of each such file that the two agents' folders both hold, with different bytes."""
    if not (one.homes and other.homes) or one.homes[0] == other.homes[0]:
        return
    for folder, inner_folders, names in islice(os.walk(one.homes[0]), _MAX_FOLDERS):
        # Each script of a virtual environment starts with that environment's own path.
        installed = {*PACKAGE_FOLDERS, *(["bin"] if "pyvenv.cfg" in names else [])}
        inner_folders[:] = sorted(
            each for each in inner_folders if not each.startswith(".") and each not in installed
        )
        for name in sorted(each for each in names if each.endswith(suffixes)):
            inner = os.path.relpath(f"{folder}/{name}", one.homes[0])
            with suppress(OSError):
                if not filecmp.cmp(f"{folder}/{name}", f"{other.homes[0]}/{inner}", shallow=False):
                    yield inner
