"""The options that `run` and `gate` share, and what they do with them."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import click

from parity.base.errors import ParityError
from parity.cli import options
from parity.scenario.enums import Tier

if TYPE_CHECKING:
    from parity.config.project import ProjectFolder
    from parity.gate.decision import Decision
    from parity.suite.plan import Plan
    from parity.suite.results import Result, Results
    from parity.suite.stored_results import StoredResults

_OPTIONS = (
    click.option(
        "--tier",
        "tiers",
        multiple=True,
        type=click.Choice(get_args(Tier)),
        help="Only this tier. May be repeated.  [default: all but live]",
    ),
    click.option(
        "--trials", type=click.IntRange(1, 1000), metavar="N", help="Runs a side, for each scenario."
    ),
    click.option("--fresh", is_flag=True, help="Reuse no stored run."),
    options.json_option,
    options.brief_option,
    options.jobs_option,
    options.scheduler_option,
    options.reference_option,
    options.candidate_option,
    options.baseline_option,
    options.config_option,
)


class SuiteOptions(NamedTuple):
    tiers: tuple[Tier, ...] = ()
    trials: int | None = None
    as_json: bool = False
    brief: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    reference: str | None = None
    candidate: str | None = None
    baseline: bool = False
    fresh: bool = False

    def project(self) -> "ProjectFolder":
        return options.project(self.reference, self.candidate)

    def with_sides_of(self, results: "Results") -> "SuiteOptions":
        """Return the options with the agents and `--baseline` of the results, unless others are named."""
        return self._replace(
            reference=self.reference or results.reference.name,
            candidate=self.candidate or results.candidate.name,
            baseline=self.baseline or results.from_baseline,
        )

    def plan(
        self,
        project: "ProjectFolder",
        wanted: Sequence[str] = (),
        tags: Sequence[str] = (),
        up_to: str | None = None,
    ) -> "Plan":
        from parity.suite.plan import make_plan

        return make_plan(project, wanted, tags=tags, tiers=self.tiers, up_to=up_to)

    def execute(self, plan: "Plan", *, interactive: bool = False) -> "StoredResults":
        from parity.base.event_loops import run_to_end
        from parity.cli.progress import progress
        from parity.report.causes import early_cause_lines
        from parity.suite.execute import SuiteRun

        if self.scheduler and (interactive or "live" in self.tiers):
            raise ParityError(
                "--scheduler cannot go with --interactive, or with --tier live, whose key stays here."
                " Run those without it."
            )
        jobs = 1 if interactive else self.jobs
        pool = options.pool(jobs, self.scheduler, is_live="live" in self.tiers)
        suite = SuiteRun(
            plan, pool, baseline=self.baseline, trials=self.trials, interactive=interactive, fresh=self.fresh
        )
        if interactive or self.brief:
            # The terminal belongs to the agent, or each line of progress would be read at a cost.
            return run_to_end(suite.execute(self._rerun_words(), lambda result: None))
        with progress(len(plan.entries)) as advance:
            shown_causes: set[str] = set()

            def on_result(result: "Result") -> None:
                advance(result.verdict, result.scenario, early_cause_lines(result, shown_causes))

            return run_to_end(suite.execute(self._rerun_words(), on_result))

    def rejudge(self, plan: "Plan") -> "Results":
        from parity.suite.rejudge import rejudge

        return rejudge(plan, baseline=self.baseline, options=self._rerun_words())

    def show(self, results: "Results", project: "ProjectFolder", decision: "Decision | None" = None) -> None:
        from parity.report.brief import brief_document, brief_lines
        from parity.report.terminal import gate_lines, suite_lines

        if self.brief:
            status = decision.status if decision else results.exit_status
            document = brief_document(results, project, options.config_words(), status, decision)
            options.echo_lines(brief_lines(document, as_json=self.as_json))
            return
        if self.as_json:
            options.echo_lines([results.to_json()])
        else:
            options.echo_lines(suite_lines(results, project, options.config_words(), decision=decision))
        if decision:
            click.echo("\n" + "\n".join(gate_lines(decision)), err=self.as_json)

    def _rerun_words(self) -> list[str]:
        """Return the options that a rerun needs to ask the same question."""
        words = options.agent_words(self.reference, self.candidate)
        if self.baseline:
            words.append("--baseline")
        if "live" in self.tiers:
            for tier in self.tiers:
                words += ["--tier", tier]
        if self.trials:
            words += ["--trials", str(self.trials)]
        return words


def suite_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to the command, and pass them as one argument, `suite`."""

    @wraps(command)
    def bundled(**given: Any) -> None:
        suite = SuiteOptions(**{name: given.pop(name) for name in SuiteOptions._fields})
        command(suite=suite, **given)

    decorated: Callable[..., None] = bundled
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
