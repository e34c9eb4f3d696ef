"""The order in which a suite's scenarios are begun. It has no bearing on the results."""

from contextlib import suppress
from functools import reduce
from itertools import islice
from operator import or_

from parity.base.errors import ParityError
from parity.store.fingerprint import Fingerprint
from parity.suite.history import kept_runs
from parity.suite.plan import Entry, Plan, failed_part

# Enough to look past a few runs of single scenarios. Each has to be read.
_RUNS_CONSULTED = 3


def by_urgency(plan: Plan, now: Fingerprint) -> list[Entry]:
    """Return the scenarios in the order in which to begin them.

    First come those that failed last time, and then those that reached changed code. Among equals comes one
    quick one, and then those that make an agent wait, so that the rest can run beside them.
    """
    if len(plan.entries) < 2:
        return plan.entries
    failed = _recently_failed(plan)
    # A quick scenario shows a broken set-up at once, and warm runs are calibrated on it.
    # One with `requires` is worse for that, since a side may not run.
    quick = min(plan.entries, key=lambda entry: (entry.scenario.may_wait, bool(entry.scenario.requires)))
    reaching = _reaching_changed_files(plan, now)

    def urgency(entry: Entry) -> tuple[object, ...]:
        return (
            entry.name not in failed,
            entry.name not in reaching,
            entry is not quick,
            not entry.scenario.may_wait,
        )

    return sorted(plan.entries, key=urgency)


def _reaching_changed_files(plan: Plan, now: Fingerprint) -> set[str]:
    """Return the scenarios that ran, last time, a part of a changed file that not all scenarios ran.

    A file has changed if it was edited since that run. Where none was, those count that differ between the
    sides.
    """
    folders = (each for each in kept_runs(plan.project.root) if each.manifest)
    largest_first = sorted(islice(folders, _RUNS_CONSULTED), key=lambda each: -len(each.scenario_names))
    last = next((each for each in largest_first if each.lines), None)
    reach: set[str] = set()
    if not (last and last.lines and last.fingerprint):
        return reach
    table = last.lines
    edited = set(last.fingerprint.changes(now))
    files = [file for file in table.files if file.path in edited]
    for file in files or table.files:
        sets = {file.ran[line] for line in (file.ran if files else file.changed)}
        # What ran wherever the file was loaded, such as its imports, tells no scenario from another.
        anywhere = reduce(or_, sets, 0)
        reached = reduce(or_, sets - {anywhere}, 0) or anywhere
        reach.update(name for index, name in enumerate(table.scenarios) if reached >> index & 1)
    return reach


def _recently_failed(plan: Plan) -> set[str]:
    # A damaged old run is no reason not to make a new one.
    with suppress(ParityError):
        runs = kept_runs(plan.project.root)[:_RUNS_CONSULTED]
        failed = failed_part(plan, (run.results() for run in runs))
        return {entry.name for entry in failed.entries}
    return set()
