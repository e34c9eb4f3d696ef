"""Recognizing an agent that is a JavaScript bundle too large to trace."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from parity.base.storage import MB
from parity.run.process.tracers.hits import Layout
from parity.run.process.tracers.layout import split_package_path

# Counting makes a larger script start slowly, and without a source map nobody can read its lines.
_MAX_BYTES = 4 * MB
_MAX_BYTES_WITH_MAP = 16 * MB
_IMPORT = re.compile(rb"""(from|import\(?|require\()\s*["'](\.\.?/[^"'\n]{1,200}\.[cm]?js)["']""")

# By agent, why it is not traced, or None. It lasts as long as this process.
known_bundles: dict[tuple[object, ...], str | None] = {}


def why_too_large(scripts: Iterable[str], layout: Layout) -> str | None:
    """Return a reason if one of the scripts is the agent's own code, and a bundle not worth tracing."""
    for path in scripts:
        package = split_package_path(path)
        if package and package[1] != layout.program_package:
            continue
        with suppress(OSError):
            size = Path(path).stat().st_size
            has_map = Path(f"{path}.map").exists()
            if size > (_MAX_BYTES_WITH_MAP if has_map else _MAX_BYTES):
                without = "" if has_map else " with no source map"
                return f"{Path(path).name} is a bundle of {size / MB:.0f} MB{without}"
    return None


def imported_scripts(layout: Layout) -> Iterator[str]:
    """Yield the scripts that the command names, and those that they import by a relative path."""
    scripts = [path for path in layout.named_files if path.endswith((".js", ".mjs", ".cjs"))]
    for path in scripts:
        yield path
        with suppress(OSError):
            for how, name in _IMPORT.findall(Path(path).read_bytes()):
                imported = os.path.normpath(Path(path).parent / os.fsdecode(name))
                # The user's own code stays traced until it really loads such a script.
                is_optional = how == b"import(" and not split_package_path(path)
                if imported not in scripts and not is_optional:
                    scripts.append(imported)
