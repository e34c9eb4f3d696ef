"""Which scenarios a command runs. All are read first, so that a typo stops it before an agent starts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from parity.base.errors import ParityError, suggestion
from parity.base.storage import shown
from parity.compare.judgement import PASSING, Verdict
from parity.config.policy import matches
from parity.config.project import ProjectFolder
from parity.config.services import why_unmatched
from parity.scenario.kinds import FREE, Tier
from parity.scenario.loading import ScenarioFile, discover, load_all, select
from parity.scenario.model import Scenario
from parity.suite.results import MilestoneInfo, Results, Shard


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
    # Those that a plain `parity run` plays, and any that were not read.
    usual: frozenset[str] = frozenset()

    @property
    def is_whole(self) -> bool:
        return bool(self.suite) and self.usual.isdisjoint(self.not_run)

    @property
    def not_run(self) -> list[str]:
        return sorted(self.suite.keys() - {entry.name for entry in self.entries if not entry.file.loose})

    @property
    def milestones(self) -> list[MilestoneInfo]:
        sizes = Counter(self.suite.values())
        return [
            MilestoneInfo(id=m.id, title=m.title, scenarios=sizes[m.id])
            for m in self.project.config.milestones
        ]


def make_plan(
    project: ProjectFolder,
    wanted: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    tiers: Sequence[Tier] = (),
    up_to: str | None = None,
) -> Plan:
    """`up_to` is a milestone: only it and those before it are run. No `tiers` means all but live."""
    config = project.config
    # Someone who only ever names files need not have the default folder.
    is_listed = "scenarios" in config.model_fields_set or (project.root / "scenarios").exists()
    suite = [] if wanted and not is_listed else discover(config.scenarios, project.root)
    chosen = select(suite, wanted)
    entries, problems = {}, []
    files = list(dict.fromkeys([*chosen, *(suite if config.milestones else [])]))
    for file, loaded in zip(files, load_all(files), strict=True):
        try:
            entries[file] = _entry(file, loaded, project)
        except ParityError as error:
            # A broken scenario that was not asked for should not hold up work on another.
            problems += [str(error)] if file in chosen else []
    if problems:
        raise ParityError("\n".join(problems[:20]))
    picked = [entries[file] for file in chosen]
    known_tags = {tag for entry in picked for tag in entry.scenario.tags}
    if (tag := min(set(tags) - known_tags, default=None)) is not None:
        raise ParityError(f'No scenario has the tag "{tag}". {suggestion(tag, known_tags)}')
    if tags:
        picked = [entry for entry in picked if set(tags) & set(entry.scenario.tags)]
    picked = _in_tiers(picked, tiers)
    if up_to is not None:
        scope = milestones_up_to(project, up_to)
        picked = [entry for entry in picked if entry.milestone in scope]
    placed = {file.name: entries[file].milestone if file in entries else None for file in suite}
    usual = frozenset(
        file.name for file in suite if file not in entries or entries[file].scenario.tier in FREE
    )
    return Plan(project, picked, placed, usual=usual)


def failed_part(plan: Plan, runs: Iterable[Results]) -> Plan:
    """Each scenario by its latest verdict. `runs` are newest first. A skipped one would only skip again."""
    config = plan.project.config
    verdicts: dict[str, Verdict] = {}
    for run in runs:
        if (run.reference.name, run.candidate.name) == (config.reference, config.candidate):
            verdicts = {result.scenario: result.verdict for result in run.results} | verdicts
    failed = {name for name, verdict in verdicts.items() if verdict not in (*PASSING, "skipped")}
    return replace(plan, entries=[entry for entry in plan.entries if entry.name in failed])


def _in_tiers(entries: list[Entry], tiers: Sequence[Tier]) -> list[Entry]:
    picked = [entry for entry in entries if entry.scenario.tier in (tiers or FREE)]
    if entries and not picked:
        raise ParityError(
            f'None of these scenarios has "tier: {" or ".join(tiers)}". Name another tier.'
            if tiers
            else "These scenarios are live, which may cost money. To run them: parity run --tier live"
        )
    return picked


def milestones_up_to(project: ProjectFolder, last: str) -> list[str]:
    ids = [milestone.id for milestone in project.config.milestones]
    if last not in ids:
        raise ParityError(f'{shown(project.path)} has no milestone "{last}". {suggestion(last, ids)}')
    return ids[: ids.index(last) + 1]


def _entry(file: ScenarioFile, scenario: Scenario | ParityError, project: ProjectFolder) -> Entry:
    if isinstance(scenario, ParityError):
        raise scenario
    milestones = project.config.milestones
    if problem := why_unmatched(scenario, project.config.services):
        raise ParityError(f"{shown(file.path)}: {problem}")
    if scenario.milestone is not None:
        if scenario.milestone not in (ids := [milestone.id for milestone in milestones]):
            hint = suggestion(scenario.milestone, ids) if ids else "Declare it under [[milestones]]."
            raise ParityError(
                f'{shown(file.path)}: milestone: {project.path.name} has no "{scenario.milestone}". {hint}'
            )
        return Entry(file, scenario, scenario.milestone)
    for milestone in milestones:
        if set(milestone.tags) & set(scenario.tags) or any(
            matches(each, file.name) for each in milestone.scenarios
        ):
            return Entry(file, scenario, milestone.id)
    return Entry(file, scenario, None)
