"""`parity fuzz`."""

import sys
from pathlib import Path
from typing import get_args

import click

from parity.cli import options
from parity.scenario.enums import Family

_DEFAULT_SECONDS = 300


@click.command()
@click.option(
    "--examples",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many to try.",
)
@click.option(
    "--max-time",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="End the campaign by then.  [default: without --examples, 300 or once nothing new comes]",
)
@click.option("--seed", type=int, metavar="S", help="Repeat an earlier campaign.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to save scenarios.  [default: scenarios/fuzz]",
)
@click.option(
    "--save-suite",
    "suite_folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also save few scenarios that together reach all that the search did.",
)
@click.option(
    "--without",
    multiple=True,
    type=click.Choice(get_args(Family)),
    help="Leave a family out. May be repeated.",
)
@click.option(
    "--allow",
    multiple=True,
    metavar="TOOL",
    help="Call this tool even outside the sandbox. May be repeated.",
)
@click.option(
    "--from",
    "bases",
    multiple=True,
    metavar="NAME|GLOB|FILE",
    help="Build on these scenarios. May be repeated.",
)
@options.json_option
@options.brief_option
@options.jobs_option
@options.scheduler_option
@options.reference_option
@options.candidate_option
@options.config_option
def fuzz(
    examples: int | None,
    max_time: float | None,
    seed: int | None,
    out: Path | None,
    suite_folder: Path | None,
    without: tuple[Family, ...],
    allow: tuple[str, ...],
    bases: tuple[str, ...],
    as_json: bool,
    brief: bool,
    jobs: int | None,
    scheduler: str | None,
    reference: str | None,
    candidate: str | None,
) -> None:
    """Find differences with generated scenarios. The smallest are saved."""
    import secrets

    from parity.base.event_loops import run_to_end
    from parity.cli.progress import progress
    from parity.fuzz.campaign import Campaign, Options
    from parity.report.brief import brief_document, brief_lines
    from parity.report.campaign import campaign_lines, search_summary
    from parity.suite.plan import make_plan

    project = options.project(reference, candidate)
    has_no_limit = examples is None and max_time is None
    base_entries = make_plan(project, bases, tiers=["scripted"]).entries if bases else []
    chosen = Options(
        seed=secrets.randbelow(10**6) if seed is None else seed,
        out=out or project.root / "scenarios" / "fuzz",
        examples=examples,
        max_time=_DEFAULT_SECONDS if has_no_limit else max_time,
        without=without,
        allow=allow,
        bases=[entry.scenario for entry in base_entries],
        continues=seed is None,
        until_exhausted=has_no_limit,
        suite_folder=suite_folder,
    )
    campaign = Campaign(project, chosen, options.pool(jobs, scheduler))
    try:
        with progress(examples, lambda: campaign.status) as advance:
            run_to_end(campaign.run(advance))
    except KeyboardInterrupt:
        campaign.tally.interrupted = True

    outcome = run_to_end(campaign.finish(options.agent_words(reference, candidate)))
    if brief:
        document = brief_document(outcome.results, project, options.config_words(), outcome.exit_status)
        options.echo_lines(brief_lines(document | search_summary(outcome.tally), as_json=as_json))
    elif as_json:
        reported = outcome.results.model_copy(update={"results": outcome.reported})
        options.echo_lines([reported.to_json(fuzz=vars(outcome.tally))])
    else:
        options.echo_lines(campaign_lines(outcome, project, options.config_words()))
    sys.exit(outcome.exit_status)
