"""`parity accept`."""

from typing import TYPE_CHECKING

import click

from parity.base.errors import ParityError
from parity.cli import options
from parity.cli.judge import stored_plan
from parity.cli.suite_options import SuiteOptions

if TYPE_CHECKING:
    from parity.suite.accept import Acceptance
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
    from parity.report.causes import acceptance_lines, rewritten_lines
    from parity.report.terminal import closing_lines
    from parity.suite import accept as accepting
    from parity.suite.rejudge import keep

    if ids and reason is None:
        raise click.UsageError("Say why the difference is acceptable, with --reason TEXT.")
    if reason is not None:
        reason = _checked(reason)
    suite, plan = stored_plan(SuiteOptions())
    results = suite.rejudge(plan)
    causes = results.causes
    # Every id is looked up before anything is written.
    found = [accepting.find_cause(causes, word, results) for word in ids]
    named = {cause.id: cause for cause in found}

    plan, rewritten = accepting.rewrite_waivers_by_id(plan, results)
    if rewritten:
        options.echo_lines(rewritten_lines(rewritten, plan.project))
        results = suite.rejudge(plan)

    acceptances = [accepting.Acceptance(cause, reason or "") for cause in named.values()]
    try:
        if not ids:
            _ask_about_each(results, plan, reason, acceptances)
    finally:
        # A walk that is cut short keeps what was accepted up to there.
        if acceptances:
            plan, results = accepting.accept(plan, results, acceptances, suite.rejudge)
        for acceptance in acceptances:
            options.echo_lines(acceptance_lines(acceptance, plan.project))
    keep(plan, results)
    click.echo()
    options.echo_lines(closing_lines(results, options.config_words()))


def _checked(reason: str) -> str:
    from parity.base.jsontext import SURROGATE
    from parity.config.policy import is_no_reason

    if not reason.strip() or is_no_reason(reason) or SURROGATE.search(reason):
        raise ParityError("Say in your own words why the difference is acceptable, with --reason.")
    return reason.strip()


def _ask_about_each(
    results: "Results", plan: "Plan", reason: str | None, accepted: list["Acceptance"]
) -> None:
    """Show each cause, and add those that the user accepts to `accepted`."""
    from parity.report.causes import cause_lines
    from parity.suite.accept import Acceptance

    causes = results.causes
    choices = click.Choice(["y", "n", "q", "yes", "no", "quit"], case_sensitive=False)
    for number, cause in enumerate(causes, 1):
        click.echo()
        label = f"{number} of {len(causes)}"
        options.echo_lines(cause_lines(cause, label, results, plan.project, is_whole=True))
        if not cause.can_be_accepted:
            continue
        try:
            answer = click.prompt("Accept it? y(es), n(o), q(uit)", "n", type=choices, show_choices=False)
            if answer.startswith("q"):
                return
            if answer.startswith("y"):
                accepted.append(Acceptance(cause, reason or _checked(click.prompt("Why is it acceptable?"))))
        except click.Abort:
            # Click's own status is 1, which here would claim a divergence.
            raise ParityError(
                "\nThere was no answer. What was accepted so far is saved. "
                "To accept without being asked: parity accept ID --reason TEXT"
            ) from None
