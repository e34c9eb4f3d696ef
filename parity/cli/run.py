"""`parity run`."""

import re
import sys
from typing import TYPE_CHECKING

import click

from parity.base.errors import ParityError
from parity.cli import options
from parity.cli.suite_options import SuiteOptions, suite_options

if TYPE_CHECKING:
    from parity.suite.plan import Plan


def _parse_shard(context: click.Context, _: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if match and 1 <= int(match[1]) <= int(match[2]):
        return int(match[1]), int(match[2])
    raise click.BadParameter("expected I/N with I from 1 to N, such as 2/4.")


@click.command()
@options.scenarios_argument
@options.tags_option
@click.option("--interactive", is_flag=True, help="Watch terminal scenarios as they run, and type into them.")
@click.option(
    "--shard", callback=_parse_shard, metavar="I/N", help="Only the I-th of N even parts, counted from 1."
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
    if failed:
        suite, plan = _plan_failed(suite, scenarios, tags)
    else:
        plan = suite.plan(suite.project(), scenarios, tags)
    if shard:
        from parity.suite.sharding import split

        plan = split(plan, *shard, baseline=suite.baseline)
    results = suite.execute(plan, interactive=interactive).results
    suite.show(results, plan.project)
    sys.exit(results.exit_status)


def _plan_failed(
    suite: SuiteOptions, scenarios: tuple[str, ...], tags: tuple[str, ...]
) -> tuple[SuiteOptions, "Plan"]:
    """Return the last run's options, and a plan of what failed. Exit if nothing did."""
    from parity.suite.history import finished_runs
    from parity.suite.plan import failed_part
    from parity.suite.results import Results

    runs = finished_runs(suite.project().root)
    suite = suite.with_sides_of(runs[0].results())
    plan = suite.plan(suite.project(), scenarios, tags)
    plan = failed_part(plan, [run.results() for run in runs])
    if not plan.entries:
        # No run is stored, so that the last results stay the last.
        click.echo(
            "None of these scenarios failed last time, so nothing ran. To run them all, leave --failed out.",
            err=True,
        )
        if suite.as_json:
            click.echo(Results(results=[]).to_json(), nl=False)
        sys.exit(3)
    return suite, plan
