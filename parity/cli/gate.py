"""`parity gate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from parity.cli import options
from parity.cli.suite_options import SuiteOptions, suite_options

if TYPE_CHECKING:
    pass


@click.command()
@click.option(
    "--milestone", metavar="ID", help="Decide on this milestone and those before it.  [default: everything]"
)
@click.option(
    "--no-regressions-since",
    "since",
    type=click.Path(path_type=Path),
    metavar="RESULTS.json",
    help="Block only on what passed in these results and now fails or is gone.",
)
@click.argument("words", nargs=-1, metavar="[NAME|GLOB|RESULTS]...")
@options.tags_option
@suite_options
def gate(
    milestone: str | None,
    since: Path | None,
    words: tuple[str, ...],
    tags: tuple[str, ...],
    suite: SuiteOptions,
) -> None:
    """Run, and decide whether the candidate may be released.

    Given the RESULTS of every shard, or those of `parity judge --json`, it runs no scenario and decides
    on those.
    """
    from parity.base.safe_text import some
    from parity.gate.decision import decide
    from parity.gate.inputs import doubts, earlier_results, given_results, keep_decision, split_words
    from parity.report.files import append_step_summary
    from parity.suite.plan import milestones_up_to

    project = suite.project()
    files, names = split_words(project, words)
    earlier, plan = earlier_results(since) if since else None, suite.plan(project, names, tags, milestone)
    run = None if files else suite.execute(plan)
    results = run.results if run else given_results(files, plan)
    scope = milestones_up_to(project, milestone) if milestone else None
    picked = " with ".join(filter(None, [some(names), some([f"the tag {tag}" for tag in tags])]))
    found = doubts(project, results, asks_versions=bool(files))
    decision = decide(results, project.config.gate, scope, earlier, found, picked)
    if run:
        keep_decision(run.folders[0], decision)
    suite.show(results, project, decision)
    append_step_summary(results, decision)
    sys.exit(decision.status)
