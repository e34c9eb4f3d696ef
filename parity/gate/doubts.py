"""Checking that results are whole, and still true of the project as it is now."""

from collections.abc import Sequence
from contextlib import suppress

from parity.base.errors import ParityError
from parity.base.event_loops import run_to_end
from parity.base.printable_text import short_list
from parity.config.project import ProjectFolder
from parity.gate.decision import Doubts
from parity.scenario.loading import discover
from parity.store.baselines import Baselines, trace_names
from parity.store.fingerprint import Fingerprint
from parity.store.snapshot import Snapshot
from parity.suite.execute import installed_version
from parity.suite.pool import Pool
from parity.suite.results import Judged, Results, Shard
from parity.suite.stored_results import StoredResults
from parity.versions.release import release_in

_ADVICE = "Run them again, or have git ignore any such file that no agent reads"


def find_doubts(project: ProjectFolder, stored: StoredResults, *, asks_versions: bool) -> Doubts:
    """Return what speaks against the results. With `asks_versions`, each `version` command is run."""
    results = stored.results
    doubts = Doubts()
    if results.judged:
        doubts += _judged_doubts(project, results.judged)
    if stored.shards:
        doubts += _shard_doubts(project, stored.shards)
    doubts += _project_doubts(project, results)
    if asks_versions:
        doubts += _version_doubts(project, results)
    return doubts


def _judged_doubts(project: ProjectFolder, judged: Judged) -> Doubts:
    if judged.fingerprint is None:
        return _no_fingerprint("results")
    if judged.is_mixed:
        return Doubts([f"{words}. Run them again" for words in judged.doubts])
    agents = [name for name in judged.fingerprint.agents if name in project.config.agents]
    changed = judged.fingerprint.changes(Snapshot(project, agents).fingerprint)
    if not changed:
        return Doubts()
    return Doubts(
        [f"the runs are out of date: {short_list(changed)} changed since they were stored. {_ADVICE}"]
    )


def _shard_doubts(project: ProjectFolder, shards: Sequence[Shard]) -> Doubts:
    fingerprints = [shard.fingerprint for shard in shards if shard.fingerprint]
    if len(fingerprints) < len(shards):
        return _no_fingerprint("shards")
    agents = []
    warnings = []
    for name in fingerprints[0].agents:
        if _can_be_looked_up(project, name):
            agents.append(name)
        else:
            warnings.append(
                f"{name} cannot be looked up here, so its files are taken from the shards on trust"
            )
    now = Snapshot(project, agents).fingerprint.portable()

    changed = []
    for name in agents:
        for recorded in fingerprints:
            if _is_not_built_here(name, recorded, now):
                warnings.append(
                    f"{name} is not built or installed here, so those of its files that are not in git"
                    " are taken from the shards on trust. Build it here to have them checked"
                )
                changed += _without_own_files(recorded).changes(_without_own_files(now), name)
            else:
                changed += recorded.changes(now, name)
    blocking = []
    if changed:
        names = short_list(list(dict.fromkeys(changed)))
        blocking.append(f"the shards are out of date: {names} changed since they ran. {_ADVICE}")
    return Doubts(blocking, list(dict.fromkeys(warnings)))


def _can_be_looked_up(project: ProjectFolder, name: str) -> bool:
    """Return whether the agent's release can be found. The gate's machine may lack the network or tools."""
    with suppress(ParityError, KeyError):
        release_in(project, name)
        return True
    return False


def _is_not_built_here(name: str, recorded: Fingerprint, now: Fingerprint) -> bool:
    """Return whether a shard had files of the agent that git does not have, and none of them is here."""
    theirs = recorded.agents[name].files if name in recorded.agents else {}
    return bool(theirs) and theirs.keys().isdisjoint([*now.agents[name].files, *now.project])


def _without_own_files(fingerprint: Fingerprint) -> Fingerprint:
    agents = {name: parts.model_copy(update={"files": {}}) for name, parts in fingerprint.agents.items()}
    return fingerprint.model_copy(update={"agents": agents})


def _no_fingerprint(subject: str) -> Doubts:
    reason = (
        f"these {subject} are from an earlier release of parity, which did not note every file that they"
        " were made from, so they may be out of date. Run them again"
    )
    return Doubts([reason])


def _project_doubts(project: ProjectFolder, results: Results) -> Doubts:
    blocking = []
    sources = [source for source in project.config.scenarios if not source.startswith("!")]
    empty = [source for source in sources if not discover([source], project.root)]
    if empty:
        blocking.append(
            f'"scenarios" lists {short_list(empty)}, where there is no scenario. Write one, or unlist it'
        )
    proposed = trace_names(Baselines(project).proposed) if results.from_baseline else []
    waiting = [result.scenario for result in results.results if result.scenario in proposed]
    if waiting:
        blocking.append(
            f"a change to the baseline awaits review: {short_list(waiting, 5)}. See: parity review"
        )
    return Doubts(blocking)


def _version_doubts(project: ProjectFolder, results: Results) -> Doubts:
    blocking = []
    warnings = []
    agents = [results.candidate] if results.from_baseline else [results.reference, results.candidate]
    source = "stored runs" if results.judged else "shards"
    for agent in dict.fromkeys(agents):
        if not agent.version:
            continue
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
