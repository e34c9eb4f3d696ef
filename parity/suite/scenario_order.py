"""The order in which a suite's scenarios are begun. It has no bearing on the results."""

from contextlib import suppress

from parity.base.errors import ParityError
from parity.suite.history import kept_runs
from parity.suite.plan import Entry, Plan, failed_part

# Enough to look past a few runs of single scenarios. Each has to be read.
_RUNS_CONSULTED = 3


def by_urgency(plan: Plan) -> list[Entry]:
    """Return the scenarios in the order in which to begin them.

    First come those that failed last time, then one quick one, and then those that make an agent wait, so
    that the rest can run beside them.
    """
    if len(plan.entries) < 2:
        return plan.entries
    failed = _recently_failed(plan)
    # A quick scenario shows a broken set-up at once, and warm runs are calibrated on it.
    # One with `requires` is worse for that, since a side may not run.
    quick = min(plan.entries, key=lambda entry: (entry.scenario.may_wait, bool(entry.scenario.requires)))
    return sorted(
        plan.entries,
        key=lambda entry: (entry.name not in failed, entry is not quick, not entry.scenario.may_wait),
    )


def _recently_failed(plan: Plan) -> set[str]:
    # A damaged old run is no reason not to make a new one.
    with suppress(ParityError):
        runs = kept_runs(plan.project.root)[:_RUNS_CONSULTED]
        failed = failed_part(plan, (run.results() for run in runs))
        return {entry.name for entry in failed.entries}
    return set()
