"""The `trace_snapshot` fixture."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from parity.api.arguments import Levels, Masks
from parity.api.comparison import assert_eq
from parity.api.trace import BehaviorTrace, load_trace
from parity.base.errors import ParityError
from parity.base.storage import shown, write_atomically
from parity.compare.facets.table import FACETS
from parity.pytest_plugin.ledger import Ledger, snapshot_path


class TraceSnapshot:
    def __init__(self, item: pytest.Item, ledger: Ledger) -> None:
        self._item, self._ledger = item, ledger
        self._taken: set[Path] = set()

    def __call__(
        self,
        trace: BehaviorTrace,
        name: str = "",
        *,
        ignore: Sequence[str] = (),
        masks: Masks = (),
        levels: Levels | None = None,
    ) -> None:
        """Like `assert_eq`, with the stored trace as the reference. `name` tells a test's snapshots apart."""
        __tracebackhide__ = True
        path = snapshot_path(self._item, name)
        if path in self._taken:
            raise ParityError("This test has taken that snapshot already. Give each a name of its own.")
        self._taken.add(path)
        self._ledger.note(path)
        # A trace that proves nothing fails here, and so is never stored.
        assert_eq(trace, trace, ignore=ignore, masks=masks, levels=levels)
        try:
            if not path.exists():
                raise AssertionError("It does not exist.")
            stored = load_trace(path)
            for facet in FACETS.values():
                if facet.shows(stored) and not facet.shows(trace):
                    raise AssertionError(f"It has {facet.name}, which this run's trace lacks.")
            assert_eq(stored, trace, ignore=ignore, masks=masks, levels=levels)
        except (AssertionError, ParityError) as error:
            if not self._item.config.getoption("parity_update"):
                test = shlex.quote(f"{shown(self._item.path)}::{self._item.nodeid.partition('::')[2]}")
                advice = f"To store this run's trace: pytest --parity-update {test}"
                raise AssertionError(f"The snapshot {shown(path)}: {error}\n{advice}") from None
            write_atomically(path, trace.normalize().to_json())
            self._ledger.note(path, written=True)
