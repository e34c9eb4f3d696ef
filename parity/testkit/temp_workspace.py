"""`TempWorkspace`: a temporary folder for an agent to work in."""

import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from parity.base.errors import ParityError
from parity.base.validation import valid_relative_path
from parity.run.folders import put_file, throwaway_folders
from parity.run.observe.workspace import snapshot


class TempWorkspace:
    """A temporary folder, which `close` or the end of a `with` block removes.

    File names are relative to the folder, and may not lead out of it. Text is UTF-8, and line ends are left
    as they are.

    Args:
        files: The files to start with, as their content by name.

    Attributes:
        path: The folder.
    """

    def __init__(self, files: Mapping[str, str | bytes] | None = None) -> None:
        stack = ExitStack()
        self.path = stack.enter_context(throwaway_folders()).workspace
        self._remove = weakref.finalize(self, stack.close)
        for name, content in (files or {}).items():
            self.write(name, content)

    def write(self, name: str, content: str | bytes, *, mode: int = 0o644) -> Path:
        """Write a file, creating any missing parent folders, and return its path."""
        path = self._resolve(name)
        data = content.encode() if isinstance(content, str) else content
        put_file(self.path, name, data, mode)
        return path

    def read(self, name: str) -> str:
        """Return a file's content as text, with its line ends unchanged."""
        return self.read_bytes(name).decode()

    def read_bytes(self, name: str) -> bytes:
        return self._resolve(name).read_bytes()

    def list(self) -> list[str]:
        """Return the sorted names of all files and links, including those in subfolders."""
        entries = snapshot(self.path, lambda name: False)
        return sorted(name for name, entry in entries.items() if entry.kind != "folder")

    def close(self) -> None:
        """Remove the folder and everything in it."""
        self._remove()

    def __fspath__(self) -> str:
        return str(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _resolve(self, name: str) -> Path:
        if not self._remove.alive:
            raise ParityError("The workspace has been removed. Use it inside its with block.")
        try:
            return self.path / valid_relative_path(name)
        except ValueError as error:
            raise ParityError(f"{error}. Give another path.") from None
