"""`parity pack`."""

from pathlib import Path

import click

from parity.cli import options


@click.group()
def pack() -> None:
    """List the built-in scenarios, or copy some out."""


@pack.command("list")
@options.scenarios_argument
def list_pack(scenarios: tuple[str, ...]) -> None:
    """List the built-in scenarios, with their tools and tags."""
    from tabulate import tabulate

    from parity.scenario.loading import built_in_scenarios

    rows = []
    for file in built_in_scenarios(scenarios):
        scenario = file.load()
        rows.append((file.name, " ".join(scenario.requires), " ".join(scenario.tags), scenario.description))
    click.echo(tabulate(rows, headers=["scenario", "requires", "tags", "description"], disable_numparse=True))


@pack.command("copy")
@click.argument("scenarios", nargs=-1, required=True, metavar="NAME|GLOB...")
@click.option(
    "--to", type=click.Path(file_okay=False, path_type=Path), default="scenarios", show_default=True
)
def copy_from_pack(scenarios: tuple[str, ...], to: Path) -> None:
    """Copy built-in scenarios out, to change them. Nothing is overwritten."""
    from parity.base.storage import display_path
    from parity.scenario.loading import built_in_scenarios
    from parity.starter import copy_scenarios

    options.echo_lines(
        f"wrote {display_path(path)}" for path in copy_scenarios(built_in_scenarios(scenarios), to)
    )
