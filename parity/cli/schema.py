"""`parity schema`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from parity.config.json_schemas import Format


_NAMES: tuple["Format", ...] = ("trace", "scenario", "config")


@click.command()
@click.argument("name", type=click.Choice(_NAMES), required=False)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write NAME.schema.json in this folder. With no name, write all three.",
)
def schema(name: "Format | None", out: Path | None) -> None:
    """Print the JSON Schema of a trace, a scenario or the config."""
    from parity.base import jsontext
    from parity.base.storage import display_path, write_atomically
    from parity.config.json_schemas import json_schema

    if name is None and out is None:
        raise click.UsageError(f"Name one of {', '.join(_NAMES)}, or write them all with --out DIR.")
    names = [name] if name else _NAMES
    for each in names:
        text = jsontext.dumps(json_schema(each), indent=True)
        if out is None:
            click.echo(text)
        else:
            path = out / f"{each}.schema.json"
            write_atomically(path, text + "\n")
            click.echo(f"Wrote {display_path(path)}")
