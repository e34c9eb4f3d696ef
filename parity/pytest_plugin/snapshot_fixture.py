"""`TraceSnapshot`, the value of the `trace_snapshot` fixture."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from parity.api.arguments import Levels, Masks
from parity.api.comparison import assert_eq
from parity.api.trace import BehaviorTrace, load_trace
from parity.base.errors import ParityError
from parity.base.storage import display_path, write_atomically
from parity.compare.facets.registry import FACETS
from parity.pytest_plugin.snapshot_tracker import SnapshotTracker, snapshot_path


class TraceSnapshot:
    """Compares a test's traces with the snapshots that are stored in `__traces__/` beside the test."""

    def __init__(self, item: pytest.Item, tracker: SnapshotTracker) -> None:
        self._item = item
        self._tracker = tracker
        self._used_paths: set[Path] = set()

    def __call__(
        self,
        trace: BehaviorTrace,
        name: str = "",
        *,
        ignore: Sequence[str] = (),
        masks: Masks = (),
        levels: Levels | None = None,
    ) -> None:
        """Assert that the trace matches the snapshot, as `assert_eq` does with the snapshot as the reference.

        With `pytest --parity-update`, a snapshot that is missing or does not match is written instead.

        Args:
            trace: The trace of this run.
            name: A name for the snapshot, which is needed if the test takes more than one.
            ignore: Paths of findings to waive, as for `compare_traces`.
            masks: Regexes or `Mask`s for text to replace with a placeholder on both sides.
            levels: `"fail"`, `"note"` or `"off"` for each facet that should not have its default level.

        Raises:
            AssertionError: The snapshot is missing, differs, or has a facet that the trace lacks.
        """
        __tracebackhide__ = True
        path = snapshot_path(self._item, name)
        if path in self._used_paths:
            raise ParityError("This test has taken that snapshot already. Give each a name of its own.")
        self._used_paths.add(path)
        self._tracker.mark_used(path)
        # A trace that proves nothing fails here, and so is never stored.
        assert_eq(trace, trace, ignore=ignore, masks=masks, levels=levels)
        try:
            snapshot = _load_comparable_snapshot(path, trace)
            assert_eq(snapshot, trace, ignore=ignore, masks=masks, levels=levels)
        except (AssertionError, ParityError) as error:
            if not self._item.config.getoption("parity_update"):
                raise AssertionError(
                    f"The snapshot {display_path(path)}: {error}\n{self._update_hint()}"
                ) from None
            write_atomically(path, trace.normalize().to_json())
            self._tracker.mark_written(path)

    def _update_hint(self) -> str:
        test_id = self._item.nodeid.partition("::")[2]
        argument = shlex.quote(f"{display_path(self._item.path)}::{test_id}")
        return f"To store this run's trace: pytest --parity-update {argument}"


def _load_comparable_snapshot(path: Path, trace: BehaviorTrace) -> BehaviorTrace:
    """Load the snapshot. Raises AssertionError if it is missing, or has a facet that `trace` lacks."""
    if not path.exists():
        raise AssertionError("It does not exist.")
    snapshot = load_trace(path)
    for facet in FACETS.values():
        if facet.shows(snapshot) and not facet.shows(trace):
            raise AssertionError(f"It has {facet.name}, which this run's trace lacks.")
    return snapshot
