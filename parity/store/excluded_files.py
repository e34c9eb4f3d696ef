"""The files of a project that are no part of any agent: parity's own, and those that agents write."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from parity.config.project import FILE_NAME, ProjectFolder
from parity.store.agent_files import AgentFiles, is_source
from parity.store.file_digests import file_name

MARKDOWN_REPORT = "PARITY_REPORT.md"
HTML_REPORT = "reports/parity.html"
JSON_REPORT = "reports/parity.json"
JUNIT_REPORT = "reports/junit.xml"
# The JUnit report goes here where another tool has the usual name.
OTHER_JUNIT_REPORT = "reports/parity-junit.xml"

_REPORTS = (MARKDOWN_REPORT, HTML_REPORT, JSON_REPORT, JUNIT_REPORT, OTHER_JUNIT_REPORT)
_SCENARIO_SUFFIXES = (".yaml", ".yml", ".json")
_START_OF_A_STORED_FILE = re.compile(rb'\s*\{\s*"schema": ?\d')
_DRAFT = re.compile(r"(^|/)\.[0-9a-f]{12}\.draft$")
# CI downloads the folder of a shard's run, which is named by a ULID, to any place.
_RUN_FOLDER = re.compile(r"(^|/)[0-9A-HJKMNP-TV-Z]{26}/")


class ExcludedFiles:
    def __init__(self, project: ProjectFolder, agents: Iterable[AgentFiles]) -> None:
        root = project.root
        self._root = root
        sources = [root / source for source in project.config.scenarios if not source.startswith("pack:")]
        self._own_files = {FILE_NAME, project.path.name, *_REPORTS}
        self._own_files.update(file_name(root, source) for source in sources)
        self._scenario_folders = tuple(self._prefix(source) for source in sources)

        written: list[Path] = []
        shared: list[Path] = []
        for agent in agents:
            code = [root, *agent.code_folders]
            for path in agent.writable:
                holds_code = any(folder.is_relative_to(path) for folder in code)
                (shared if holds_code else written).append(path)
        self._written_files = {file_name(root, path) for path in written}
        self._written_folders = tuple(self._prefix(path) for path in written)
        # Writable folders that also hold an agent's code, so that not all in them can be left out.
        self._shared_folders = tuple(self._prefix(path) for path in shared)
        self._is_all_writable = any(root.is_relative_to(path) for path in shared)

    def is_own(self, name: str) -> bool:
        """Return whether the file is parity's config, a scenario, or something that parity writes.

        A user's other files may be in the same folders, such as a Python package called `reports`.
        """
        if name in self._own_files or _DRAFT.search(name):
            return True
        if name.startswith(self._scenario_folders) and name.lower().endswith(_SCENARIO_SUFFIXES):
            return True
        if name.startswith(("traces/", "cassettes/")) and name.endswith(".json"):
            return self._is_stored_by_parity(name)
        run_folder = _RUN_FOLDER.search(name)
        return run_folder is not None and (self._root / name[: run_folder.end()] / "results.json").exists()

    def is_written(self, name: str, *, is_tracked: bool) -> bool:
        """Return whether `writable` lets an agent change the file, and the file is not among its code."""
        if name in self._written_files or name.startswith(self._written_folders):
            return True
        is_shared = self._is_all_writable or name.startswith(self._shared_folders)
        return is_shared and not is_tracked and not is_source(name)

    def _prefix(self, folder: Path) -> str:
        """Return what the name of each file in the folder starts with."""
        name = file_name(self._root, folder)
        return "" if name == "." else f"{name}/"

    def _is_stored_by_parity(self, name: str) -> bool:
        with suppress(OSError):
            if (self._root / name).is_file():
                with (self._root / name).open("rb") as file:
                    return bool(_START_OF_A_STORED_FILE.match(file.read(100)))
        return False
