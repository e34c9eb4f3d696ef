"""`demo`, `init`, `doctor` and `pack`: the commands for setting a project up."""

import sys
from pathlib import Path

import click

from parity.cli import options


@click.command()
def demo() -> None:
    """Run the starter project, and see its slips found."""
    import tempfile

    from parity.cli.suite import SuiteOptions
    from parity.config.project import load_project
    from parity.report.terminal import suite_lines
    from parity.starter import write_starter
    from parity.suite.plan import make_plan

    click.echo(
        "Two small agents, an original and its port, play the same scenarios. The port has three slips.\n"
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
    click.echo("\nTo get this project, mend the slips and rerun them: parity init my-project")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--driver",
    type=click.Choice(["headless", "http"]),
    default="headless",
    show_default=True,
    help="Whether its agents are commands or HTTP services.",
)
def init(folder: Path, driver: str) -> None:
    """Write a starter project that works as it is. Nothing is overwritten."""
    import shlex

    from parity.base.storage import shown
    from parity.starter import write_starter

    options.echo_lines(f"wrote {shown(path)}" for path in write_starter(folder, driver))
    there = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    click.echo(
        f"\nNext: {there}parity run\n"
        "Then put your own agents into parity.toml, and check them with: parity doctor\n"
        "For a first verdict on them: parity run pack:quick"
    )


@click.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option("--write", is_flag=True, help="Put the proposed lines into the config.")
@options.jobs_option
@options.config_option
def doctor(agents: tuple[str, ...], write: bool, jobs: int | None) -> None:
    """Try each agent, and say what its config needs."""
    from parity.cli.progress import progress
    from parity.doctor.checkup import examine
    from parity.doctor.proposals import write_proposals
    from parity.report.checkup import checkup_lines

    project = options.project().knowing(agents)
    with progress(None) as advance:
        checkups = examine(project, agents, jobs, advance)
    options.echo_lines(
        checkup_lines(checkups, project, write_proposals(checkups, project) if write else None)
    )
    sys.exit(max(checkup.status for checkup in checkups))


@click.group()
def pack() -> None:
    """List the built-in scenarios, or copy some out."""


@pack.command("list")
@options.scenarios_argument
def list_pack(scenarios: tuple[str, ...]) -> None:
    """List the built-in scenarios, with their tools and tags."""
    from tabulate import tabulate

    from parity.scenario.loading import packed

    loaded = [(file.name, file.load()) for file in packed(scenarios)]
    rows = [(name, " ".join(each.requires), " ".join(each.tags), each.description) for name, each in loaded]
    click.echo(tabulate(rows, headers=["scenario", "requires", "tags", "description"], disable_numparse=True))


@pack.command("copy")
@click.argument("scenarios", nargs=-1, required=True, metavar="NAME|GLOB...")
@click.option(
    "--to", type=click.Path(file_okay=False, path_type=Path), default="scenarios", show_default=True
)
def copy_from_pack(scenarios: tuple[str, ...], to: Path) -> None:
    """Copy built-in scenarios out, to change them. Nothing is overwritten."""
    from parity.base.storage import shown
    from parity.scenario.loading import packed
    from parity.starter import copy_scenarios

    options.echo_lines(f"wrote {shown(path)}" for path in copy_scenarios(packed(scenarios), to))
