"""The order in which a suite's scenarios are begun. It has no bearing on the results."""

from contextlib import suppress

from parity.base.errors import ParityError
from parity.suite.history import kept_runs
from parity.suite.plan import Entry, Plan, failed_part

# Enough to look past a few runs of single scenarios. Each has to be read.
_RUNS_CONSULTED = 3


def by_urgency(plan: Plan) -> list[Entry]:
    """What failed last time, one quick scenario, and then those that wait, which the rest can run beside."""
    failed = set[str]()
    # A damaged old run is no reason not to make a new one.
    with suppress(ParityError):
        runs = kept_runs(plan.project.root)[:_RUNS_CONSULTED] if plan.entries[1:] else []
        failed = {entry.name for entry in failed_part(plan, (run.results() for run in runs)).entries}
    # It shows a broken set-up at once, and warm runs are tried on it. With `requires`, a side may not run.
    quick = min(plan.entries, key=lambda e: (e.scenario.may_wait, bool(e.scenario.requires)), default=None)
    return sorted(
        plan.entries,
        key=lambda each: (each.name not in failed, each is not quick, not each.scenario.may_wait),
    )
