"""`report` and `schema`, which write what is already known in another format."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from parity.cli import options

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
    from parity.base.storage import shown, write_atomically
    from parity.config.json_schemas import json_schema

    if name is None and out is None:
        raise click.UsageError(f"Name one of {', '.join(_NAMES)}, or write them all with --out DIR.")
    for each in [name] if name else _NAMES:
        text = jsontext.dumps(json_schema(each), indent=True)
        if out is None:
            click.echo(text)
        else:
            path = out / f"{each}.schema.json"
            write_atomically(path, text + "\n")
            click.echo(f"Wrote {shown(path)}")


@click.command()
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if PARITY_REPORT.md is out of date.")
@options.results_argument
@options.config_option
def report(check: bool, results_files: tuple[Path, ...]) -> None:
    """Write the last results to PARITY_REPORT.md and reports/.

    RESULTS are files or folders of results to use in their place. Shards are joined.
    """
    from parity.base.storage import shown
    from parity.gate.inputs import decision_on, plain_decision
    from parity.report.files import append_step_summary, outdated_lines, write_reports
    from parity.suite.shards import stored_results

    project = options.project()
    run = stored_results(project, results_files)
    results, root = run.results, project.root
    decision = decision_on(project, run)
    if not check:
        options.echo_lines(f"wrote {shown(path)}" for path in write_reports(run, decision, root))
        append_step_summary(results, decision)
    # The report may be from `parity run`, and these results from a gate with options.
    elif outdated_lines(results, plain_decision(project, results), root) and (
        lines := outdated_lines(results, decision, root)
    ):
        options.echo_lines([*lines, "", "PARITY_REPORT.md is out of date. Renew it with: parity report"])
        sys.exit(1)
    else:
        click.echo("PARITY_REPORT.md is up to date.")
