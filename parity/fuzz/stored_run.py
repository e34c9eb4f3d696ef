"""Storing the cold runs of a campaign as `parity run` stores its own, for `accept`, `report` and the gate."""

from collections.abc import Sequence
from dataclasses import replace

from parity.config.project import ProjectFolder
from parity.fuzz.attempts import Attempts
from parity.fuzz.scenario_files import Saved
from parity.fuzz.sources import with_existing_sources
from parity.scenario.enums import FREE_TIERS
from parity.store.snapshot import Snapshot
from parity.suite.execute import PlayedAlready, SuiteRun
from parity.suite.plan import make_plan
from parity.suite.results import Result, Results


async def store_run(
    project: ProjectFolder, attempts: Attempts, snapshot: Snapshot, saved: Sequence[Saved], options: list[str]
) -> tuple[Results, list[Result]]:
    """Return the results, and the result of each saved scenario in their order.

    The `snapshot` is from the campaign's start, and `options` are the words that a rerun needs.
    """
    by_path = {each.path.resolve(): each for each in saved}
    plan = make_plan(with_existing_sources(project), [str(path) for path in by_path], tiers=FREE_TIERS)
    by_name = {entry.name: by_path[entry.file.path.resolve()] for entry in plan.entries}
    # A file may have been edited since it was played.
    entries = [replace(entry, scenario=by_name[entry.name].scenario) for entry in plan.entries]
    snapshot.add_written(by_path)
    played = PlayedAlready(
        snapshot,
        attempts.discovery,
        judgements={name: each.judgement for name, each in by_name.items()},
        trials={name: each.trial for name, each in by_name.items() if each.trial},
    )
    run = SuiteRun(replace(plan, entries=entries), attempts.pool, played=played)
    results = (await run.execute(options, lambda result: None)).results
    result_by_path = {by_name[name].path.resolve(): result for name, result in results.by_name.items()}
    return results, [result_by_path[each.path.resolve()] for each in saved]
