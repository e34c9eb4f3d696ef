"""`parity init`."""

from pathlib import Path

import click

from parity.cli import options


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--driver",
    type=click.Choice(["headless", "http"]),
    default="headless",
    show_default=True,
    help="Whether its agents are commands or HTTP services.",
)
@click.option(
    "--skill", is_flag=True, help="Write only a skill file, which tells a coding agent how to use parity."
)
def init(folder: Path, driver: str, skill: bool) -> None:
    """Write a starter project that works as it is. Nothing is overwritten."""
    import shlex

    from parity.base.storage import display_path
    from parity.starter import write_skill, write_starter

    written = write_skill(folder) if skill else write_starter(folder, driver)
    options.echo_lines(f"wrote {display_path(path)}" for path in written)
    if skill:
        return
    change_folder = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    click.echo(
        f"\nNext: {change_folder}parity run\n"
        "Then put your own agents into parity.toml, and check them with: parity doctor\n"
        "For a first verdict on them: parity run pack:quick"
    )
