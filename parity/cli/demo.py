"""`parity demo`."""

import sys
from pathlib import Path

import click

from parity.cli import options


@click.command()
def demo() -> None:
    """Run the starter project, and see its bugs found."""
    import tempfile

    from parity.cli.suite_options import SuiteOptions
    from parity.config.project import load_project
    from parity.report.terminal import suite_lines
    from parity.starter import write_starter
    from parity.suite.plan import make_plan

    click.echo(
        "Two small agents, an original and its port, play the same scenarios. The port has three bugs.\n"
    )
    with tempfile.TemporaryDirectory(prefix="parity-demo-") as folder:
        write_starter(Path(folder))
        project = load_project(Path(folder))
        for agent in project.config.agents.values():
            # The demo must not depend on which `python3` is on PATH, if any.
            agent.command[0] = sys.executable
        results = SuiteOptions().execute(make_plan(project)).results
    options.echo_lines(suite_lines(results, project, has_next=False))
    if results.counts.keys() != {"match", "diverged"}:
        click.echo(
            "\nThe demo did not go as it should here. To see why: parity init, then parity doctor",
            err=True,
        )
        sys.exit(3)
    click.echo("\nTo get this project, fix the bugs and rerun them: parity init my-project")
