"""Names the files of trace snapshots, and reports those that a pytest session wrote or no longer needs."""

from __future__ import annotations

import os
import re
import zlib
from pathlib import Path
from typing import Any

import pytest

_SNAPSHOT_FOLDER = "__traces__"
_MAX_NAME_LENGTH = 100


def snapshot_path(item: pytest.Item, name: str = "") -> Path:
    """Return `__traces__/MODULE/TEST.json`, or `TEST@NAME.json` for a snapshot with a name."""
    test_id = item.nodeid.partition("::")[2]
    stem = _safe_file_name(test_id.replace("::", "."))
    if name:
        stem += f"@{_safe_file_name(name)}"
    return _snapshot_folder(item.path) / f"{stem}.json"


def _snapshot_folder(module: Path) -> Path:
    return module.parent / _SNAPSHOT_FOLDER / module.stem


def _safe_file_name(text: str) -> str:
    safe = re.sub(r"[^\w.\[\]-]", "_", text, flags=re.ASCII)[:_MAX_NAME_LENGTH]
    # Two tests must not share a file, not even where the file system ignores case.
    has_upper_case_parameter = re.search(r"\[.*[A-Z]", text)
    if safe == text and not has_upper_case_parameter:
        return safe
    checksum = zlib.crc32(text.encode(errors="backslashreplace"))
    return f"{safe}-{checksum:08x}"


class SnapshotTracker:
    """A pytest plugin that lists the written and the unused snapshots at the end of a session."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._items: list[pytest.Item] = []
        self._passed_ids: set[str] = set()
        # The paths are strings, since under xdist each worker sends its own to the controller.
        self._paths: dict[str, set[str]] = {"used": set(), "written": set(), "stale_unless_used": set()}

    def mark_used(self, path: Path) -> None:
        self._paths["used"].add(str(path))

    def mark_written(self, path: Path) -> None:
        self._paths["written"].add(str(path))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # Before pytest 7 a test has no `path`.
        if hasattr(item, "path"):
            self._items.append(item)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed:
            self._passed_ids.add(report.nodeid)

    def pytest_sessionfinish(self) -> None:
        self._paths["stale_unless_used"].update(str(path) for path in self._stale_unless_used())
        worker_output = getattr(self._config, "workeroutput", None)
        if worker_output:
            worker_output["parity"] = {group: sorted(paths) for group, paths in self._paths.items()}

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        worker_output = getattr(node, "workeroutput", {})
        for group, paths in worker_output.get("parity", {}).items():
            self._paths[group].update(paths)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        unused = self._paths["stale_unless_used"] - self._paths["used"]
        _print_paths(terminalreporter, "trace snapshots written", self._paths["written"])
        _print_paths(terminalreporter, "trace snapshots unused, so delete them", unused)

    def _stale_unless_used(self) -> list[Path]:
        """Return the snapshots whose test has passed or is gone. Any of them that was not used is stale."""
        snapshots: list[Path] = []
        for folder in {item.path.parent for item in self._items}:
            snapshots += (folder / _SNAPSHOT_FOLDER).glob("*/*.json")
        if not snapshots:
            return []
        # By the path of the test's unnamed snapshot.
        has_passed = {snapshot_path(item): item.nodeid in self._passed_ids for item in self._items}
        fully_collected = self._fully_collected_folders()
        stale = []
        for snapshot in snapshots:
            unnamed = snapshot.with_name(snapshot.stem.partition("@")[0] + ".json")
            module = snapshot.parents[2] / f"{snapshot.parent.name}.py"
            test_is_gone = unnamed not in has_passed and snapshot.parent in fully_collected
            if has_passed.get(unnamed) or test_is_gone or not module.exists():
                stale.append(snapshot)
        return stale

    def _fully_collected_folders(self) -> set[Path]:
        """Return the snapshot folders of the modules whose every test was collected."""
        # With a test named on the command line, or with --lf, the others of its module are not collected.
        names_a_test = any("::" in argument for argument in self._config.args)
        if names_a_test or self._config.getoption("lf", False):
            return set()
        return {_snapshot_folder(item.path) for item in self._items}


def _print_paths(reporter: pytest.TerminalReporter, title: str, paths: set[str]) -> None:
    if paths:
        reporter.section(title, sep="-")
        for path in sorted(paths):
            reporter.line(os.path.relpath(path))
