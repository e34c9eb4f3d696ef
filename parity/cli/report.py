"""`parity report`."""

import sys
from pathlib import Path

import click

from parity.cli import options


@click.command()
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if PARITY_REPORT.md is out of date.")
@options.results_argument
@options.config_option
def report(check: bool, results_files: tuple[Path, ...]) -> None:
    """Write the last results to PARITY_REPORT.md and reports/.

    RESULTS are files or folders of results to use in their place. Shards are joined.
    """
    from parity.base.storage import display_path
    from parity.gate.inputs import decision_on, plain_decision
    from parity.report.files import append_step_summary, outdated_lines, write_reports
    from parity.suite.stored_results import stored_results

    project = options.project()
    stored = stored_results(project, results_files)
    decision = decision_on(project, stored)
    if not check:
        paths = write_reports(stored, decision, project.root)
        options.echo_lines(f"wrote {display_path(path)}" for path in paths)
        append_step_summary(stored.results, decision)
        return
    lines = outdated_lines(stored.results, decision, project.root)
    # The report may be from `parity run`, and these results from a gate with options.
    if lines and outdated_lines(stored.results, plain_decision(project, stored), project.root):
        options.echo_lines([*lines, "", "PARITY_REPORT.md is out of date. Renew it with: parity report"])
        sys.exit(1)
    click.echo("PARITY_REPORT.md is up to date.")
