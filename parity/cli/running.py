"""`run`, `diff` and `gate`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from parity.base.errors import ParityError
from parity.cli import options
from parity.cli.suite import SuiteOptions, suite_options

if TYPE_CHECKING:
    from parity.suite.plan import Plan


def _shard(context: click.Context, _: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if (match := re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)) and 1 <= int(match[1]) <= int(match[2]):
        return int(match[1]), int(match[2])
    raise click.BadParameter("expected I/N with I from 1 to N, such as 2/4.")


@click.command()
@options.scenarios_argument
@options.tags_option
@click.option("--interactive", is_flag=True, help="Watch terminal scenarios as they run, and type into them.")
@click.option(
    "--shard", callback=_shard, metavar="I/N", help="Only the I-th of N even parts, counted from 1."
)
@click.option("--failed", is_flag=True, help="Only what diverged or could not be judged last time.")
@suite_options
def run(
    scenarios: tuple[str, ...],
    tags: tuple[str, ...],
    interactive: bool,
    shard: tuple[int, int] | None,
    failed: bool,
    suite: SuiteOptions,
) -> None:
    """Run both agents on the scenarios and compare them."""
    if interactive and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ParityError(
            "--interactive needs a terminal on stdin and stdout. Run it in one, or leave the option out."
        )
    if failed and shard:
        raise ParityError(
            "--failed goes by this machine's last run, so it cannot go with --shard. Leave one of them out."
        )
    suite, plan = (
        _failed(suite, scenarios, tags) if failed else (suite, suite.plan(suite.project(), scenarios, tags))
    )
    if shard:
        from parity.suite.shards import split

        plan = split(plan, *shard, baseline=suite.baseline)
    results = suite.execute(plan, interactive=interactive).results
    suite.show(results, plan.project)
    sys.exit(results.exit_status)


def _failed(
    suite: SuiteOptions, scenarios: tuple[str, ...], tags: tuple[str, ...]
) -> tuple[SuiteOptions, "Plan"]:
    from parity.suite.plan import failed_part
    from parity.suite.results import Results
    from parity.suite.store import finished_runs, older_failures

    runs = finished_runs(suite.project().root)
    suite = suite.as_in(runs[0].results())
    plan = suite.plan(suite.project(), scenarios, tags)
    plan = failed_part(plan, [*(run.results() for run in runs), *older_failures(plan.project.root)])
    if not plan.entries:
        # Not a run, so that the last results stay.
        click.echo(
            "None of these scenarios failed last time, so nothing ran. To run them all, leave --failed out.",
            err=True,
        )
        if suite.as_json:
            click.echo(Results(results=[]).to_json(), nl=False)
        sys.exit(3)
    return suite, plan


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("candidate", type=click.Path(path_type=Path))
@options.json_option
@options.config_option
def diff(reference: Path, candidate: Path, as_json: bool) -> None:
    """Compare two trace files or ATIF trajectories.

    Where there is a config, its levels, masks, checks and waivers for every scenario apply.
    """
    from parity.config.project import find_config
    from parity.judge.verdict import judge_traces
    from parity.report.terminal import pair_lines
    from parity.suite.results import Result, Results
    from parity.trace.model import Trace

    traces = Trace.from_file(reference), Trace.from_file(candidate)
    config = options.project().config if options.named_config() or find_config() else None
    results = Results(
        results=[Result.judged(judge_traces(*traces, config), f"{reference} against {candidate}")]
    )
    options.echo_lines([results.to_json()] if as_json else pair_lines(results))
    sys.exit(results.exit_status)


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
    from parity.base.visible import some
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
