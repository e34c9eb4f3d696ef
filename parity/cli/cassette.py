"""`parity cassette`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from parity.base.errors import ParityError
from parity.cli import options

if TYPE_CHECKING:
    from parity.suite.plan import Plan


@click.group()
def cassette() -> None:
    """Record a real model's replies, check or export them."""


@cassette.command()
@options.scenarios_argument
@options.jobs_option
@options.reference_option
@options.config_option
def record(scenarios: tuple[str, ...], jobs: int | None, reference: str | None) -> None:
    """Run the reference against the upstream, which may cost money.

    With no names, only the scenarios that have no cassette yet.
    """
    from parity.store.cassettes.folder import CassetteFolder

    plan = _plan(scenarios, reference)
    cassettes = CassetteFolder(plan.project)
    entries = [entry for entry in plan.entries if scenarios or not cassettes.path(entry.name).exists()]
    if not entries:
        click.echo("Every scenario has its cassette. To record one again, name it.")
        return
    _ask_upstream(replace(plan, entries=entries), jobs, drift=False)


@cassette.command()
@options.scenarios_argument
@options.jobs_option
@options.config_option
def drift(scenarios: tuple[str, ...], jobs: int | None) -> None:
    """Ask the real model again, and report changed replies."""
    _ask_upstream(_plan(scenarios), jobs, drift=True)


@cassette.command()
@click.argument("name")
@click.option(
    "--to", type=click.Path(dir_okay=False, path_type=Path), help="[default: NAME-scripted.yaml, beside it]"
)
@options.config_option
def export(name: str, to: Path | None) -> None:
    """Write an ordinary scenario whose steps are the recorded replies."""
    from parity.base.storage import display_path
    from parity.store.cassettes.folder import CassetteFolder
    from parity.suite.export_cassette import export_cassette

    plan = _plan((name,))
    entry, *others = plan.entries
    if others:
        raise ParityError(f'"{name}" matches more than one scenario. Name one.')
    path = to or entry.file.path.with_name(f"{entry.file.path.stem}-scripted.yaml")
    export_cassette(entry, CassetteFolder(plan.project), path)
    click.echo(f"wrote {display_path(path)}")


def _plan(scenarios: tuple[str, ...], reference: str | None = None) -> "Plan":
    from parity.suite.plan import make_plan

    return make_plan(options.project(reference), scenarios, tiers=["cassette"])


def _ask_upstream(plan: "Plan", jobs: int | None, *, drift: bool) -> None:
    from parity.base.event_loops import run_to_end
    from parity.cli.progress import progress
    from parity.report.recordings import cassette_lines
    from parity.suite.record_cassettes import CassetteRecorder, cassette_status

    pool = options.pool(jobs, is_live=True)
    recorder = CassetteRecorder(plan.project, pool)
    work = recorder.check_drift if drift else recorder.record
    with progress(len(plan.entries)) as advance:
        outcomes = run_to_end(pool.map(work, plan.entries, lambda outcome: advance(outcome.state)))
    clients = [recorder.client, *recorder.services.clients.values()]
    options.echo_lines(cassette_lines(outcomes, plan.project, clients))
    sys.exit(cassette_status(outcomes))
