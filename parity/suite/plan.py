"""Which scenarios a command runs. All are read first, so that a typo stops it before an agent starts."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from parity.base.errors import ParityError, suggestion
from parity.base.storage import display_path
from parity.compare.judgement import PASSING, Verdict
from parity.config.policy import matches
from parity.config.project import ProjectFolder
from parity.config.services import why_unmatched
from parity.scenario.enums import FREE_TIERS, Tier
from parity.scenario.loading import ScenarioFile, discover, load_all, select
from parity.scenario.model import Scenario
from parity.suite.results import MilestoneInfo, Results, Shard

_MAX_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Entry:
    file: ScenarioFile
    scenario: Scenario
    milestone: str | None

    @property
    def name(self) -> str:
        return self.file.name


@dataclass(frozen=True)
class Plan:
    project: ProjectFolder
    entries: list[Entry]
    # Every scenario of the project, with its milestone where that was read.
    suite: dict[str, str | None]
    shard: Shard | None = None
    # The scenarios that a plain `parity run` plays, and any that were not read.
    usual: frozenset[str] = frozenset()

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def is_whole(self) -> bool:
        """Whether it leaves out nothing that a plain `parity run` plays."""
        return bool(self.suite) and self.usual.isdisjoint(self.not_run)

    @property
    def not_run(self) -> list[str]:
        planned = {entry.name for entry in self.entries if not entry.file.loose}
        return sorted(self.suite.keys() - planned)

    @property
    def milestones(self) -> list[MilestoneInfo]:
        sizes = Counter(self.suite.values())
        return [
            MilestoneInfo(id=milestone.id, title=milestone.title, scenarios=sizes[milestone.id])
            for milestone in self.project.config.milestones
        ]

    @property
    def ignored_paths(self) -> list[str]:
        """What either agent's `ignore` keeps out of the traces."""
        reference, candidate = self.project.config.pair
        return sorted({*reference.ignore, *candidate.ignore})

    def only(self, names: Collection[str]) -> "Plan":
        """Return the plan with only the scenarios that have these names."""
        return replace(self, entries=[entry for entry in self.entries if entry.name in names])

    def has_scenario(self, name: str, file: str | None) -> bool:
        """Return whether the scenario of a stored run still exists.

        Without the run of one from outside the suite, `parity judge` would pass on the rest.
        """
        if file is None:
            return name in self.suite
        return file.startswith("pack:") or Path(file).exists()


def make_plan(
    project: ProjectFolder,
    wanted: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    tiers: Sequence[Tier] = (),
    up_to: str | None = None,
) -> Plan:
    """Return the plan for the scenarios that the arguments pick out.

    `up_to` is a milestone: only it and those before it are run. No `tiers` means all but live.
    """
    config = project.config
    # Someone who only ever names files need not have the default folder.
    has_suite = "scenarios" in config.model_fields_set or (project.root / "scenarios").exists()
    suite = discover(config.scenarios, project.root) if has_suite or not wanted else []
    chosen = select(suite, wanted)
    # The size of a milestone depends on the scenarios that were not chosen too.
    entries = _load_entries(project, chosen, others=suite if config.milestones else [])

    picked = _with_tags([entries[file] for file in chosen], tags)
    picked = _in_tiers(picked, tiers)
    if up_to is not None:
        scope = milestones_up_to(project, up_to)
        picked = [entry for entry in picked if entry.milestone in scope]

    milestones: dict[str, str | None] = {}
    usual = set()
    for file in suite:
        entry = entries.get(file)
        milestones[file.name] = entry.milestone if entry else None
        if entry is None or entry.scenario.tier in FREE_TIERS:
            usual.add(file.name)
    return Plan(project, picked, milestones, usual=frozenset(usual))


def plan_of_results(project: ProjectFolder, scenarios: Collection[str]) -> Plan:
    """Return the plan of those of the suite's scenarios that some results hold, whatever their tier."""
    return make_plan(project, tiers=get_args(Tier)).only(scenarios)


def failed_part(plan: Plan, runs: Iterable[Results]) -> Plan:
    """Return the plan with only the scenarios whose latest verdict is a failure. `runs` are newest first.

    A skipped scenario is no failure, since it would only be skipped again.
    """
    config = plan.project.config
    verdicts: dict[str, Verdict] = {}
    for run in runs:
        if (run.reference.name, run.candidate.name) == (config.reference, config.candidate):
            for result in run.results:
                verdicts.setdefault(result.scenario, result.verdict)
    return plan.only({name for name, verdict in verdicts.items() if verdict not in (*PASSING, "skipped")})


def milestones_up_to(project: ProjectFolder, last: str) -> list[str]:
    ids = [milestone.id for milestone in project.config.milestones]
    if last not in ids:
        raise ParityError(f'{display_path(project.path)} has no milestone "{last}". {suggestion(last, ids)}')
    return ids[: ids.index(last) + 1]


def _load_entries(
    project: ProjectFolder, chosen: list[ScenarioFile], others: list[ScenarioFile]
) -> dict[ScenarioFile, Entry]:
    entries = {}
    problems = []
    files = list(dict.fromkeys([*chosen, *others]))
    for file, loaded in zip(files, load_all(files), strict=True):
        try:
            entries[file] = _make_entry(file, loaded, project)
        except ParityError as error:
            # A broken scenario that was not asked for should not hold up work on another.
            if file in chosen:
                problems.append(str(error))
    if problems:
        raise ParityError("\n".join(problems[:_MAX_PROBLEMS_SHOWN]))
    return entries


def _with_tags(entries: list[Entry], tags: Sequence[str]) -> list[Entry]:
    if not tags:
        return entries
    known = {tag for entry in entries for tag in entry.scenario.tags}
    unknown = sorted(set(tags) - known)
    if unknown:
        raise ParityError(f'No scenario has the tag "{unknown[0]}". {suggestion(unknown[0], known)}')
    return [entry for entry in entries if set(tags) & set(entry.scenario.tags)]


def _in_tiers(entries: list[Entry], tiers: Sequence[Tier]) -> list[Entry]:
    picked = [entry for entry in entries if entry.scenario.tier in (tiers or FREE_TIERS)]
    if picked or not entries:
        return picked
    if tiers:
        raise ParityError(f'None of these scenarios has "tier: {" or ".join(tiers)}". Name another tier.')
    raise ParityError("These scenarios are live, which may cost money. To run them: parity run --tier live")


def _make_entry(file: ScenarioFile, scenario: Scenario | ParityError, project: ProjectFolder) -> Entry:
    if isinstance(scenario, ParityError):
        raise scenario
    problem = why_unmatched(scenario, project.config.services)
    if problem:
        raise ParityError(f"{display_path(file.path)}: {problem}")
    return Entry(file, scenario, _milestone_of(file, scenario, project))


def _milestone_of(file: ScenarioFile, scenario: Scenario, project: ProjectFolder) -> str | None:
    milestones = project.config.milestones
    if scenario.milestone is not None:
        ids = [milestone.id for milestone in milestones]
        if scenario.milestone not in ids:
            hint = suggestion(scenario.milestone, ids) if ids else "Declare it under [[milestones]]."
            raise ParityError(
                f"{display_path(file.path)}: milestone: "
                f'{project.path.name} has no "{scenario.milestone}". {hint}'
            )
        return scenario.milestone
    for milestone in milestones:
        is_tagged = set(milestone.tags) & set(scenario.tags)
        if is_tagged or any(matches(pattern, file.name) for pattern in milestone.scenarios):
            return milestone.id
    return None
