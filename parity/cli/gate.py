"""`parity gate`."""

import sys
from pathlib import Path

import click

from parity.cli import options
from parity.cli.suite_options import SuiteOptions, suite_options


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
@click.option(
    "--base",
    metavar="COMMIT",
    help="Also list the scenarios, masks, waivers and other settings that changed since this commit.",
)
@click.argument("words", nargs=-1, metavar="[NAME|GLOB|RESULTS]...")
@options.tags_option
@suite_options
def gate(
    milestone: str | None,
    since: Path | None,
    base: str | None,
    words: tuple[str, ...],
    tags: tuple[str, ...],
    suite: SuiteOptions,
) -> None:
    """Run, and decide whether the candidate may be released.

    Given the RESULTS of every shard, or those of `parity judge --json`, it runs no scenario and decides
    on those.
    """
    from parity.gate.changed_tests import changes_since
    from parity.gate.decision import Doubts, decide
    from parity.gate.doubts import find_doubts
    from parity.gate.inputs import earlier_results, given_results, save_decision, split_words
    from parity.report.files import append_step_summary
    from parity.suite.plan import milestones_up_to

    project = suite.project()
    files, names = split_words(project, words)
    earlier = earlier_results(since) if since else None
    changed_tests = Doubts(warnings=changes_since(project, base) if base else [])
    plan = suite.plan(project, names, tags, milestone)
    stored = given_results(files, plan) if files else suite.execute(plan)
    scope = milestones_up_to(project, milestone) if milestone else None
    doubts = find_doubts(project, stored, asks_versions=bool(files)) + changed_tests
    picked = _describe_selection(names, tags)
    decision = decide(stored.results, project.config.gate, scope, earlier, doubts, picked)
    if not files:
        save_decision(stored.folders[0], decision)
    suite.show(stored.results, project, decision)
    append_step_summary(stored.results, decision)
    sys.exit(decision.status)


def _describe_selection(names: list[str], tags: tuple[str, ...]) -> str:
    from parity.base.printable_text import short_list

    phrases = []
    if names:
        phrases.append(short_list(names))
    if tags:
        phrases.append(short_list([f"the tag {tag}" for tag in tags]))
    return " with ".join(phrases)
