"""The back-off that a resident agent skips, and that still counts as time that it has waited."""

from contextlib import suppress

from parity.run.folders import Folders, has_no_symlinks, put_file

_MAX_BYTES = 65_536


class SkippedWaits:
    """While the file exists, the agent's script skips sleeps, and notes the seconds of each in it."""

    def __init__(self, folders: Folders) -> None:
        self.file = folders.run / "parity-waits"
        self._is_allowed = False

    def allow(self) -> None:
        if not self._is_allowed:
            self._is_allowed = True
            put_file(self.file.parent, self.file.name, b"")

    def collect(self) -> float:
        """Allow no more skipping, and return the seconds that were skipped."""
        if not self._is_allowed:
            return 0
        self._is_allowed = False
        with suppress(OSError, ValueError):
            if has_no_symlinks(self.file) and self.file.is_file():
                with self.file.open("rb") as file:
                    self.file.unlink()
                    return sum(map(float, file.read(_MAX_BYTES).split()))
        return 0
