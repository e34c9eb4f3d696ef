"""What an agent did to the folders of its run, as the facets `files`, `outside_files` and `modes`."""

import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from parity.base import Json
from parity.base.validation import to_plain_data
from parity.config.agent import AgentTraits
from parity.run.folders import Folders
from parity.run.observe import git, outside_files, workspace
from parity.run.observe.workspace import Snapshot
from parity.run.services import sqlite
from parity.run.services.database_rows import Tables, Unreadable, changed_rows
from parity.scenario.model import Scenario
from parity.trace.masking import Masker


class FilesSnapshot(NamedTuple):
    """All the watched files, inside and outside the workspace, at one moment."""

    inside: Snapshot
    outside: Snapshot

    def changed_since(self, earlier: "FilesSnapshot") -> set[str]:
        now = self.inside | self.outside
        then = earlier.inside | earlier.outside
        altered = {path for path in now.keys() & then.keys() if now[path] != then[path]}
        return altered | workspace.changes(then, now).keys()


class FileEffects:
    def __init__(self, agent: AgentTraits, scenario: Scenario, folders: Folders, *, is_whole: bool) -> None:
        """Unless `is_whole`, only the content of the workspace is watched."""
        self.home_files: Sequence[str] = ()
        self._agent = agent
        self._scenario = scenario
        self._folders = folders
        self._is_whole = is_whole
        self._start: FilesSnapshot | None = None
        self._unwatched_bits = 0
        # The rows of the SQLite files in the workspace, at the start and at the end.
        self._first_rows: dict[str, Tables] = {}
        self._last_rows: dict[str, Tables] = {}

    def allow_for_own_umask(self) -> None:
        """Ignore the mode bits that our umask allows, for an agent that gets it in place of 022.

        The temp folder was made under that umask, so its mode tells which bits those are.
        """
        self._unwatched_bits = self._folders.temp.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH)

    def begin(self) -> None:
        self._start = self.snapshot()
        self._first_rows = self._databases(self._start)

    def snapshot(self) -> FilesSnapshot:
        start = self._start
        folder = self._folders.workspace
        max_entries = len(start.inside) + workspace.MAX_NEW_ENTRIES if start else None
        inside = workspace.snapshot(folder, self._is_ignored, max_entries)
        # Only where no baseline can hold a repository as it is: a new index differs in every run.
        if self._scenario.setup or (start and git.has_index(inside.keys() - start.inside.keys())):
            inside = git.normalized_snapshot(inside, folder, start.inside if start else inside)
        outside = outside_files.snapshot(self._folders, self.home_files) if self._is_whole else {}
        return FilesSnapshot(inside, outside)

    def facets(self) -> dict[str, Json]:
        start = self._start
        end = self.snapshot()
        assert start is not None
        self._last_rows = self._databases(end)
        facets = {"files": to_plain_data(workspace.changes(start.inside, end.inside, self._agent.ignore))}
        if self._is_whole:
            modes = workspace.modes(
                start.inside | start.outside, end.inside | end.outside, self._unwatched_bits
            )
            facets |= {
                "outside_files": to_plain_data(outside_files.changes(start.outside, end.outside)),
                "modes": to_plain_data(modes),
            }
        return facets

    def changed_rows(self, masker: Masker) -> dict[str, Json]:
        """Return the changes in the workspace's SQLite files, as of the call to `facets`."""
        start = self._start.inside if self._start else {}
        changes = {}
        for name, rows in self._last_rows.items():
            # A file that could not be read by rows at the start is compared by its digest alone.
            if name in start and start[name].content.sha256 and name not in self._first_rows:
                continue
            masked_name = masker.text(f"./{name}", "files")
            changes[masked_name] = changed_rows(self._first_rows.get(name, {}), rows, masker)
        return changes

    def _databases(self, snapshot: FilesSnapshot) -> dict[str, Tables]:
        found = {}
        for name, state in snapshot.inside.items():
            # A database of small numbers and plain text in it is valid UTF-8, and so has been read as text.
            if state.content.sha256 or (state.content.text or "").startswith(sqlite.MAGIC.decode()):
                path = self._folders.workspace / name
                with suppress(OSError, Unreadable):
                    if sqlite.is_database(path):
                        found[name] = sqlite.tables_in(path)
        return found

    def _is_ignored(self, path: str) -> bool:
        return self._agent.ignores(path) and not self._scenario.supplies(path)
