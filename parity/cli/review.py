"""`parity review`."""

import os
import sys

import click

from parity.base.errors import ParityError
from parity.cli import options


@click.command()
@click.argument("scenarios", nargs=-1, metavar="[NAME|GLOB]...")
@click.option("--accept", "--accept-all", "accept", is_flag=True, help="Accept every change, without asking.")
@click.option("--reject", "--reject-all", "reject", is_flag=True, help="Reject every change, without asking.")
@options.reference_option
@options.config_option
def review(scenarios: tuple[str, ...], accept: bool, reject: bool, reference: str | None) -> None:
    """Accept or reject proposed changes to baselines."""
    from parity.base.safe_text import counted
    from parity.report.recordings import change_lines
    from parity.store.baseline_proposals import Proposals
    from parity.store.baselines import Baselines

    if accept and reject:
        raise ParityError("Give --accept or --reject, not both.")
    proposals = Proposals(Baselines(options.project(reference)))
    waiting = names = proposals.names(scenarios)
    if not names:
        click.echo("There is nothing to review.")
    for name in names:
        options.echo_lines(change_lines(name, proposals.baselines.load(name), proposals.load(name)))
        answer = "a" if accept else "r" if reject else _ask()
        if answer in ("a", "r"):
            (proposals.accept if answer == "a" else proposals.reject)(name)
            waiting = [each for each in waiting if each != name]
            click.echo("Accepted." if answer == "a" else "Rejected.")
        click.echo()
    if waiting:
        click.echo(
            f"{counted(len(waiting), 'change')} still to review. Without a prompt: --accept or --reject"
        )
        sys.exit(1)


def _ask() -> str:
    if os.environ.get("CI") and not sys.stdin.isatty():
        return "s"
    while True:
        click.echo("[a]ccept, [r]eject or [s]kip? ", nl=False)
        # The end of input is no answer, and must never count as one.
        answer = (sys.stdin.readline() or "s").strip().lower()[:1]
        if choice := {"a": "a", "y": "a", "r": "r", "n": "r", "s": "s"}.get(answer):
            return choice
