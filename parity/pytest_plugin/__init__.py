"""The pytest plugin: its options, hooks and fixtures.

Every pytest run loads this file and `snapshot_tracker.py`, whatever pytest's version and whether or not the
run uses parity. So these two use no recent feature of pytest, and import the rest only when it is needed.
"""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, cast

import pytest

from parity.pytest_plugin.snapshot_tracker import SnapshotTracker

if TYPE_CHECKING:
    from parity.pytest_plugin.snapshot_fixture import TraceSnapshot
    from parity.testkit import ScriptedModel, TempWorkspace

_TRACKER_PLUGIN = "parity-snapshot-tracker"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("parity")
    group.addoption("--parity", action="store_true", help="Collect the scenarios of parity.toml as tests.")
    group.addoption("--parity-config", metavar="PATH", help="The config for --parity.")
    group.addoption(
        "--parity-baseline", action="store_true", help="Compare with the reference's stored traces."
    )
    group.addoption(
        "--parity-update", action="store_true", help="Write the trace snapshots that differ or are missing."
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "parity: a scenario collected by --parity")
    config.pluginmanager.register(SnapshotTracker(config), _TRACKER_PLUGIN)
    if any(config.getoption(name) for name in ("parity", "parity_config", "parity_baseline")):
        from parity.pytest_plugin.scenario_tests import ScenarioPlugin

        config.pluginmanager.register(ScenarioPlugin(config))


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    # If the module was never imported, neither value can be a trace.
    model = sys.modules.get("parity.trace.model")
    if op == "==" and model and isinstance(left, model.Trace) and isinstance(right, model.Trace):
        from parity.pytest_plugin.trace_equality import explain_inequality

        return explain_inequality(left, right)
    return None


@pytest.fixture
def scripted_model(request: pytest.FixtureRequest) -> Iterator[ScriptedModel]:
    """A `ScriptedModel` with no steps yet. Give it some with `add`.

    A call past the last step fails the test, even if the agent swallows the error.
    """
    from parity.testkit import ScriptedModel

    model = ScriptedModel()

    class OverrunCheck:
        """Checks the model within the test. In the teardown, an overrun would be an error beside a pass."""

        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_call(self) -> Generator[None, None, None]:
            __tracebackhide__ = True
            with model:
                return (yield)

    overrun_check = OverrunCheck()
    request.config.pluginmanager.register(overrun_check)
    yield model
    request.config.pluginmanager.unregister(overrun_check)
    model.close()


@pytest.fixture
def temp_workspace() -> Iterator[TempWorkspace]:
    """An empty `TempWorkspace`, which is removed after the test."""
    from parity.testkit import TempWorkspace

    with TempWorkspace() as workspace:
        yield workspace


@pytest.fixture
def trace_snapshot(request: pytest.FixtureRequest) -> TraceSnapshot:
    """A function that asserts that a trace matches this test's snapshot. --parity-update writes snapshots."""
    from parity.pytest_plugin.snapshot_fixture import TraceSnapshot

    tracker = cast(SnapshotTracker, request.config.pluginmanager.get_plugin(_TRACKER_PLUGIN))
    return TraceSnapshot(request.node, tracker)
