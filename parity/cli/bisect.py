"""`parity bisect`."""

import sys

import click

from parity.cli import options
from parity.cli.suite_options import SuiteOptions


@click.command()
@click.argument("old")
@click.argument("new")
@options.scenarios_argument
@options.tags_option
@options.json_option
@options.jobs_option
@options.config_option
def bisect(
    old: str, new: str, scenarios: tuple[str, ...], tags: tuple[str, ...], as_json: bool, jobs: int | None
) -> None:
    """Find the first commit or release that shows each cause.

    OLD and NEW are two versions of one agent, as in: parity bisect app@v1 app@v2
    """
    from parity.base import jsontext
    from parity.base.event_loops import run_to_end
    from parity.bisect.bisection import Bisection
    from parity.bisect.version_range import VersionRange
    from parity.cli.progress import progress
    from parity.report.bisection import bisection_json, bisection_lines
    from parity.report.terminal import problem_lines

    suite = SuiteOptions(jobs=jobs, reference=old, candidate=new)
    project = options.project().with_versions([old, new]).with_agents(old, new)
    plan = suite.plan(project, scenarios, tags)
    line = VersionRange.of(project)
    results = suite.execute(plan).results
    bisection = Bisection(line, plan, results)
    with progress(None) as advance:
        run_to_end(bisection.run(options.pool(jobs), advance))
    if as_json:
        click.echo(jsontext.dumps(bisection_json(bisection, results), indent=True))
    elif bisection.cause_searches:
        unjudged = problem_lines(results, project, options.config_words(), ("inconclusive", "flaky"))
        options.echo_lines([*unjudged, "", *bisection_lines(bisection, results)])
    else:
        suite.show(results, project)
        click.echo("There is no cause to bisect.")
    sys.exit(results.exit_status)
