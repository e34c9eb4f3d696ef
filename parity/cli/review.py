"""`parity review`."""

import os
import sys
from typing import TYPE_CHECKING

import click

from parity.base.errors import ParityError
from parity.cli import options

if TYPE_CHECKING:
    from parity.store.baseline_proposals import Proposals

_ANSWERS = {"a": "accept", "y": "accept", "r": "reject", "n": "reject", "s": "skip"}


@click.command()
@click.argument("scenarios", nargs=-1, metavar="[NAME|GLOB]...")
@click.option("--accept", "--accept-all", "accept", is_flag=True, help="Accept every change, without asking.")
@click.option("--reject", "--reject-all", "reject", is_flag=True, help="Reject every change, without asking.")
@options.reference_option
@options.config_option
def review(scenarios: tuple[str, ...], accept: bool, reject: bool, reference: str | None) -> None:
    """Accept or reject proposed changes to baselines."""
    from parity.base.printable_text import counted
    from parity.store.baseline_proposals import Proposals
    from parity.store.baselines import Baselines

    if accept and reject:
        raise ParityError("Give --accept or --reject, not both.")
    proposals = Proposals(Baselines(options.project(reference)))
    names = proposals.names(scenarios)
    if not names:
        click.echo("There is nothing to review.")
    skipped = 0
    for name in names:
        _show_change(proposals, name)
        answer = _decide(accept=accept, reject=reject)
        if answer == "accept":
            proposals.accept(name)
            click.echo("Accepted.")
        elif answer == "reject":
            proposals.reject(name)
            click.echo("Rejected.")
        else:
            skipped += 1
        click.echo()
    if skipped:
        click.echo(f"{counted(skipped, 'change')} still to review. Without a prompt: --accept or --reject")
        sys.exit(1)


def _show_change(proposals: "Proposals", name: str) -> None:
    from parity.compare.migrations.traces import with_secrets_hidden
    from parity.report.recordings import change_lines
    from parity.suite.record_baselines import CREDENTIAL_IN_CLEAR

    stored = proposals.baselines.load(name)
    proposed = proposals.load(name)
    hidden = None
    if stored:
        # What the proposed trace has in clear came from the scenario, and is no secret.
        hidden = with_secrets_hidden(stored, proposed.to_document(), proposals.baselines.secrets)
    options.echo_lines(change_lines(name, hidden, proposed))
    if hidden != stored:
        click.echo(f"  Note that {CREDENTIAL_IN_CLEAR}.")


def _decide(*, accept: bool, reject: bool) -> str:
    """Return "accept", "reject" or "skip", from the options or else from the user."""
    if accept:
        return "accept"
    if reject:
        return "reject"
    if os.environ.get("CI") and not sys.stdin.isatty():
        return "skip"
    while True:
        click.echo("[a]ccept, [r]eject or [s]kip? ", nl=False)
        line = sys.stdin.readline()
        if not line:
            # The end of input is no answer, and must never count as one.
            return "skip"
        letter = line.strip().lower()[:1]
        if letter in _ANSWERS:
            return _ANSWERS[letter]
