"""`parity doctor`."""

import sys

import click

from parity.cli import options


@click.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option("--write", is_flag=True, help="Put the proposed lines into the config.")
@options.jobs_option
@options.config_option
def doctor(agents: tuple[str, ...], write: bool, jobs: int | None) -> None:
    """Try each agent, and say what its config needs."""
    from parity.cli.progress import progress
    from parity.doctor.examination import examine
    from parity.doctor.proposals import write_proposals
    from parity.report.checkup import checkup_lines

    project = options.project().with_versions(agents)
    with progress(None) as advance:
        checkups = examine(project, agents, jobs, advance)
    written = write_proposals(checkups, project) if write else None
    options.echo_lines(checkup_lines(checkups, project, written))
    sys.exit(max(checkup.status for checkup in checkups))
