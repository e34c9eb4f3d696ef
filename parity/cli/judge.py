"""`parity judge`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args

import click

from parity.cli import options
from parity.cli.suite_options import SuiteOptions
from parity.scenario.kinds import Tier

if TYPE_CHECKING:
    from parity.suite.plan import Plan


def stored_plan(
    suite: SuiteOptions, wanted: Sequence[str] = (), tags: Sequence[str] = ()
) -> tuple[SuiteOptions, "Plan"]:
    """With the options of the last run, unless an agent is named."""
    from pathlib import Path

    from parity.suite.history import finished_runs

    last = finished_runs(suite.project().root)[0].results()
    if not (suite.reference or suite.candidate):
        suite = suite._replace(
            reference=last.reference.name if "--reference" in last.options else None,
            candidate=last.candidate.name if "--candidate" in last.options else None,
            baseline=suite.baseline or last.from_baseline,
        )
    every_tier, project = suite._replace(tiers=get_args(Tier)), suite.project()
    named = [each.file for each in last.results if each.file and not wanted]
    if packs := {word.partition("/")[0] for word in named if word.startswith("pack:")}:
        # The pack is not in the suite, and the last run may have been of only one of its scenarios.
        files = [word for word in named if Path(word).exists()]
        wanted = [*packs, *files, *every_tier.plan(project, [*packs]).suite]
    elif any(Path(word).exists() for word in named):
        wanted = [each.file or each.scenario for each in last.results]
    return suite, every_tier.plan(project, wanted, tags)


@click.command()
@options.scenarios_argument
@options.tags_option
@options.json_option
@options.reference_option
@options.candidate_option
@options.baseline_option
@options.config_option
def judge(
    scenarios: tuple[str, ...],
    tags: tuple[str, ...],
    as_json: bool,
    reference: str | None,
    candidate: str | None,
    baseline: bool,
) -> None:
    """Judge the stored runs again under today's config. No agent starts.

    It takes the newest run of each scenario, so partial runs join into one result.
    """
    from parity.suite.rejudge import keep

    given = SuiteOptions(as_json=as_json, reference=reference, candidate=candidate, baseline=baseline)
    suite, plan = stored_plan(given, scenarios, tags)
    keep(plan, results := suite.rejudge(plan))
    suite.show(results, plan.project)
    sys.exit(results.exit_status)
