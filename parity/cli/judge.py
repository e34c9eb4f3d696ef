"""`parity judge`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from parity.cli import options
from parity.cli.suite_options import SuiteOptions
from parity.scenario.enums import Tier

if TYPE_CHECKING:
    from parity.config.project import ProjectFolder
    from parity.suite.plan import Plan
    from parity.suite.results import Results


def stored_plan(
    suite: SuiteOptions, wanted: Sequence[str] = (), tags: Sequence[str] = ()
) -> tuple[SuiteOptions, "Plan"]:
    """Return the options and the plan for judging stored runs.

    The options are those of the last run, unless an agent is named.
    """
    from parity.suite.history import finished_runs

    last = finished_runs(suite.project().root)[0].results()
    if not (suite.reference or suite.candidate):
        suite = suite._replace(
            reference=last.reference.name if "--reference" in last.options else None,
            candidate=last.candidate.name if "--candidate" in last.options else None,
            baseline=suite.baseline or last.from_baseline,
        )
    project = suite.project()
    every_tier = suite._replace(tiers=get_args(Tier))
    return suite, every_tier.plan(project, wanted or _default_selection(last, every_tier, project), tags)


def _default_selection(last: "Results", suite: SuiteOptions, project: "ProjectFolder") -> list[str]:
    """Return what to judge where the last run went outside the suite. Nothing means the suite."""
    outside = [result.file for result in last.results if result.file]
    files = [word for word in outside if Path(word).exists()]
    packs = sorted({word.partition("/")[0] for word in outside if word.startswith("pack:")})
    if packs:
        # The pack is not in the suite, and the last run may have been of only one of its scenarios.
        return [*packs, *files, *suite.plan(project, packs).suite]
    if files:
        return [result.file or result.scenario for result in last.results]
    return []


@click.command()
@options.scenarios_argument
@options.tags_option
@options.json_option
@options.brief_option
@options.reference_option
@options.candidate_option
@options.baseline_option
@options.config_option
def judge(
    scenarios: tuple[str, ...],
    tags: tuple[str, ...],
    as_json: bool,
    brief: bool,
    reference: str | None,
    candidate: str | None,
    baseline: bool,
) -> None:
    """Judge the stored runs again under today's config. No agent starts.

    It takes the newest run of each scenario, so partial runs join into one result.
    """
    from parity.suite.rejudge import keep

    given = SuiteOptions(
        as_json=as_json, brief=brief, reference=reference, candidate=candidate, baseline=baseline
    )
    suite, plan = stored_plan(given, scenarios, tags)
    results = suite.rejudge(plan)
    keep(plan, results)
    suite.show(results, plan.project)
    sys.exit(results.exit_status)
