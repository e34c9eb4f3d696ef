"""`parity record`."""

import sys

import click

from parity.cli import options


@click.command()
@options.scenarios_argument
@options.jobs_option
@options.reference_option
@options.config_option
def record(scenarios: tuple[str, ...], jobs: int | None, reference: str | None) -> None:
    """Store the reference's traces under traces/. Changes are only proposed."""
    from parity.base.event_loops import run_to_end
    from parity.cli.progress import progress
    from parity.report.recordings import baseline_lines
    from parity.suite.plan import make_plan
    from parity.suite.record_baselines import baseline_status, record_baselines

    plan = make_plan(options.project(reference), scenarios)
    with progress(len(plan.entries)) as advance:
        outcomes = run_to_end(
            record_baselines(plan, options.pool(jobs), lambda outcome: advance(outcome.state))
        )
    options.echo_lines(baseline_lines(outcomes, plan))
    sys.exit(baseline_status(outcomes))
