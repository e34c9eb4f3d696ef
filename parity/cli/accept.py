"""`parity accept`."""

from typing import TYPE_CHECKING

import click

from parity.base.errors import ParityError
from parity.cli import options
from parity.cli.judge import stored_plan
from parity.cli.suite_options import SuiteOptions

if TYPE_CHECKING:
    from parity.compare.causes import Cause
    from parity.suite.plan import Plan
    from parity.suite.results import Results


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--reason", metavar="TEXT", help="Why the difference is acceptable.")
@options.config_option
def accept(ids: tuple[str, ...], reason: str | None) -> None:
    """Add a waiver for exactly these causes to the config.

    With no ID, it shows each cause and asks.
    """
    from parity.report.causes import acceptance_lines
    from parity.report.terminal import closing_lines
    from parity.suite import accept as accepting
    from parity.suite.rejudge import keep

    if ids and reason is None:
        raise click.UsageError("Say why the difference is acceptable, with --reason TEXT.")
    reason = reason if reason is None else _checked(reason)
    suite, plan = stored_plan(SuiteOptions())
    results = suite.rejudge(plan)
    causes = results.causes
    # Every id is looked up before any waiver is written.
    named = {each.id: each for each in [accepting.find_cause(causes, word, results) for word in ids]}
    for number, cause in enumerate(named.values() if ids else causes, 1):
        why = reason if ids else _ask(number, cause, len(causes), results, plan, reason)
        if why is None:
            break
        if why:
            acceptance = accepting.accept(plan, cause, why, suite.rejudge)
            plan = acceptance.added_to(plan)
            options.echo_lines(acceptance_lines(acceptance, plan.project))
    keep(plan, results := suite.rejudge(plan))
    click.echo()
    options.echo_lines(closing_lines(results, options.config_words()))


def _checked(reason: str) -> str:
    from parity.base.jsontext import SURROGATE
    from parity.config.policy import is_no_reason

    if not reason.strip() or is_no_reason(reason) or SURROGATE.search(reason):
        raise ParityError("Say in your own words why the difference is acceptable, with --reason.")
    return reason.strip()


def _ask(
    number: int, cause: "Cause", total: int, results: "Results", plan: "Plan", reason: str | None
) -> str | None:
    """The reason for accepting it. Empty to leave it, and None to stop."""
    from parity.report.causes import cause_lines

    click.echo()
    options.echo_lines(cause_lines(cause, f"{number} of {total}", results, plan.project, is_whole=True))
    if not cause.can_be_accepted:
        return ""
    try:
        choices = click.Choice(["y", "n", "q", "yes", "no", "quit"], case_sensitive=False)
        answer = click.prompt("Accept it? y(es), n(o), q(uit)", "n", type=choices, show_choices=False)[0]
        if answer != "y":
            return "" if answer == "n" else None
        return reason or _checked(click.prompt("Why is it acceptable?"))
    except click.Abort:
        # Click's own status is 1, which here would claim a divergence.
        raise ParityError(
            "\nThere was no answer. What was accepted so far is saved. "
            "To accept without being asked: parity accept ID --reason TEXT"
        ) from None
