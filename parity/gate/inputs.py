"""What the gate may decide on, and whether that still holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.event_loops import run_to_end
from parity.base.safe_text import some
from parity.base.storage import MB, read_text, shown, write_atomically
from parity.base.userfile import parse_json, plain, validate
from parity.config.project import ProjectFolder
from parity.gate.decision import Decision, Doubts, decide
from parity.scenario.kinds import Tier
from parity.scenario.loading import discover
from parity.store.baselines import Baselines, trace_names
from parity.store.fingerprint import build_of
from parity.suite.aggregate import tally
from parity.suite.execute import installed_version
from parity.suite.history import RunFolder
from parity.suite.plan import Plan, make_plan
from parity.suite.pool import Pool
from parity.suite.results import Results, Used, load_results
from parity.suite.shards import Stored, inputs_digest, stored_results

_DECISION = "decision.json"


def earlier_results(path: Path) -> Results:
    results = load_results(path)
    if results.shard and results.shard.total > 1:
        raise ParityError(
            f"{path}: this is one shard, so it would hide regressions in the others. "
            "Give the reports/parity.json that parity report made of them all."
        )
    return results


def split_words(project: ProjectFolder, words: Sequence[str]) -> tuple[list[Path], list[str]]:
    """Which of the gate's arguments are results, and which pick scenarios."""

    def holds_results(path: Path) -> bool:
        if path.is_dir():
            return any(path.rglob("results.json")) or (not any(path.rglob("*.y*ml")) and is_foreign(path))
        return (
            path.suffix not in (".yaml", ".yml")
            and is_foreign(path)
            and (path.exists() or path.suffix == ".json")
        )

    def is_foreign(path: Path) -> bool:
        return not any(
            path.resolve().is_relative_to(project.root / each) for each in project.config.scenarios
        )

    paths = [word for word in words if holds_results(Path(word))]
    return [*map(Path, paths)], [word for word in words if word not in paths]


def given_results(paths: Sequence[Path], needed: Plan) -> Results:
    """The results that a run of `needed` would have given, from shards or from `parity judge`."""
    stored, config = stored_results(needed.project, paths), needed.project.config
    names, source = stored.results.sides[:2], "shards" if stored.is_joined else "stored runs"
    if names != (config.reference, config.candidate):
        raise ParityError(
            f"The {source} compared {names[0]} with {names[1]}. Name them with --reference and --candidate."
        )
    have = {result.scenario: result for result in stored.results.results}
    if judged := stored.results.judged:
        plan = make_plan(needed.project, tiers=get_args(Tier))
        plan = replace(plan, entries=[entry for entry in plan.entries if entry.name in have])
        if inputs_digest(plan, stored.results.from_baseline) != judged.inputs:
            raise ParityError(
                "The config, a scenario, a stored trace or the version of parity has changed since these "
                "results were judged. Renew them with: parity judge --json"
            )
    elif not stored.is_joined:
        raise ParityError(
            "These results do not say what they were made from. "
            "Use: parity run --shard I/N, or: parity judge --json"
        )
    if lacking := [entry.name for entry in needed.entries if entry.name not in have]:
        raise ParityError(
            f"The {source} did not run {some(lacking)}, which the gate decides on."
            " Run those too, or name the scenarios to decide on."
        )
    results = stored.results.model_copy(update={"results": [have[entry.name] for entry in needed.entries]})
    whole = {key: getattr(stored.results, key) for key in ("unused_masks", "tools_never_called")}
    return tally(results, needed, Used()).model_copy(update=whole)


def decision_on(project: ProjectFolder, stored: Stored) -> Decision:
    """The gate's own, if it made these results."""
    own = (
        stored.folders[0].path / _DECISION if len(stored.folders) == 1 and not stored.results.judged else None
    )
    if own and own.is_file() and stored.folders[0].results() == stored.results:
        return validate(Decision, parse_json(read_text(own, max_bytes=16 * MB), shown(own)), shown(own))
    return plain_decision(project, stored.results)


def plain_decision(project: ProjectFolder, results: Results) -> Decision:
    """What `parity gate` with no options would say of these results. Nothing is started."""
    with suppress(ParityError):
        project = project.with_agents(results.reference.name, results.candidate.name)
    found, lacking = doubts(project, results, asks_versions=False), results.not_run
    with suppress(ParityError):
        usual = make_plan(project).usual if lacking else frozenset()
        lacking = [name for name in lacking if name in usual]
    blocking = [*found.blocking, *([f"not run: {some(lacking, 5)}"] if lacking else [])]
    return decide(results, project.config.gate, None, None, replace(found, blocking=blocking))


def keep_decision(folder: RunFolder, decision: Decision) -> None:
    """So that a report of the gate's run says what the gate did, whatever its options were."""
    write_atomically(folder.path / _DECISION, jsontext.dumps(plain(decision)))


def doubts(project: ProjectFolder, results: Results, *, asks_versions: bool) -> Doubts:
    blocking, warnings = [], []
    if judged := results.judged:
        builds = [(name, build) for name, build in judged.builds.items() if name in project.config.agents]
        changed = [name for name, build in builds if build_of(project, name) != build]
        stale = [f"the build of {name} has changed since these results were judged" for name in changed]
        blocking += [f"{words}. Run them again" for words in judged.doubts or stale]
    if empty := [each for each in project.config.scenarios if not discover([each], project.root)]:
        blocking.append(
            f'"scenarios" lists {some(empty)}, where there is no scenario. Write one, or unlist it'
        )
    waiting = trace_names(Baselines(project).proposed) if results.from_baseline else []
    if names := [result.scenario for result in results.results if result.scenario in waiting]:
        blocking.append(f"a change to the baseline awaits review: {some(names, 5)}. See: parity review")
    agents = [results.candidate] if results.from_baseline else [results.reference, results.candidate]
    source = "stored runs" if judged else "shards"
    for agent in dict.fromkeys(each for each in agents if asks_versions and each.version):
        now = run_to_end(installed_version(project, agent.name, Pool(1)))
        if now is None:
            warnings.append(
                f"{agent.name} does not run here, so its version is taken from the {source} on trust. "
                "Install it here to have that checked"
            )
        elif now != agent.version:
            blocking.append(
                f"the {source} ran {agent.name} {agent.version}, but it is now {now}. Run them again"
            )
    return Doubts(blocking, warnings)
