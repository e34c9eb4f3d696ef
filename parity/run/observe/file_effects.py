"""What an agent did to the folders of its run, as the facets `files`, `outside_files` and `modes`."""

import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from parity.base import Json
from parity.base.userfile import plain
from parity.config.agent import Traits
from parity.run.folders import Folders
from parity.run.observe import git, outside_files, workspace
from parity.run.observe.workspace import Snapshot
from parity.run.services import sqlite
from parity.run.services.rows import Tables, Unreadable, changed_rows
from parity.scenario.model import Scenario
from parity.trace.masking import Masker


class Survey(NamedTuple):
    """All that is watched, at one moment."""

    inside: Snapshot
    outside: Snapshot

    def changed_since(self, earlier: "Survey") -> set[str]:
        now, then = self.inside | self.outside, earlier.inside | earlier.outside
        altered = {path for path in now.keys() & then.keys() if now[path] != then[path]}
        return altered | workspace.changes(then, now).keys()


class Effects:
    def __init__(self, agent: Traits, scenario: Scenario, folders: Folders, *, is_whole: bool) -> None:
        """Unless `is_whole`, only the content of the workspace is watched."""
        self.home_files: Sequence[str] = ()
        self._agent, self._scenario, self._folders, self._is_whole = agent, scenario, folders, is_whole
        self._start: Survey | None = None
        self._unwatched_bits = 0
        # Of the SQLite files in the workspace.
        self._first_rows: dict[str, Tables] = {}
        self._last_rows: dict[str, Tables] = {}

    def allow_for_own_umask(self) -> None:
        """For an agent that does not get the umask 022, but ours, under which the temp folder was made."""
        self._unwatched_bits = self._folders.temp.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH)

    def begin(self) -> None:
        self._start = self.survey()
        self._first_rows = self._databases(self._start)

    def survey(self) -> Survey:
        start, folder = self._start, self._folders.workspace
        most = start and len(start.inside) + workspace.MAX_NEW_ENTRIES
        inside = workspace.snapshot(folder, self._is_ignored, most)
        # Only where no baseline can hold a repository as it is: a new index differs in every run.
        if self._scenario.setup or (start and git.has_index(inside.keys() - start.inside.keys())):
            inside = git.steadied(inside, folder, start.inside if start else inside)
        return Survey(
            inside, outside_files.snapshot(self._folders, self.home_files) if self._is_whole else {}
        )

    def facets(self) -> dict[str, Json]:
        start, end = self._start, self.survey()
        assert start is not None
        self._last_rows = self._databases(end)
        facets = {"files": plain(workspace.changes(start.inside, end.inside, self._agent.ignore))}
        if self._is_whole:
            modes = workspace.modes(
                start.inside | start.outside, end.inside | end.outside, self._unwatched_bits
            )
            facets |= {
                "outside_files": plain(outside_files.changes(start.outside, end.outside)),
                "modes": plain(modes),
            }
        return facets

    def changed_rows(self, masker: Masker) -> dict[str, Json]:
        """As of `facets`. A file that could not be read by rows is left to its digest."""
        start = self._start.inside if self._start else {}
        return {
            masker.text(f"./{name}", "files"): changed_rows(self._first_rows.get(name, {}), rows, masker)
            for name, rows in self._last_rows.items()
            if name in self._first_rows or name not in start or not start[name].content.sha256
        }

    def _databases(self, survey: Survey) -> dict[str, Tables]:
        found = {}
        for name, state in survey.inside.items():
            # One with only small numbers and plain text in it is valid UTF-8, and so has been read as text.
            if state.content.sha256 or (state.content.text or "").startswith(sqlite.MAGIC.decode()):
                with suppress(OSError, Unreadable):
                    if sqlite.is_database(path := self._folders.workspace / name):
                        found[name] = sqlite.tables_in(path)
        return found

    def _is_ignored(self, path: str) -> bool:
        return self._agent.ignores(path) and not self._scenario.supplies(path)
