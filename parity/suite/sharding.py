"""Splitting a suite over machines, and joining the results again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.printable_text import short_list
from parity.base.storage import display_path
from parity.base.validation import validate
from parity.config.project import ProjectFolder
from parity.coverage.table import LineTable
from parity.store.fingerprint import Fingerprint, changed_parts
from parity.suite.aggregate import tally
from parity.suite.plan import Plan, plan_of_results
from parity.suite.results import AgentInfo, Results, Shard, Usage
from parity.suite.scenario_fingerprint import plan_parts


def split(plan: Plan, index: int, total: int, *, baseline: bool) -> Plan:
    """Return one shard's part of the plan.

    Scenarios are dealt in turn by name, so that the slow ones of a folder do not all land on one machine.
    """
    for entry in plan.entries:
        if entry.file.loose:
            raise ParityError(
                f"--shard splits the project's scenarios, and {display_path(entry.file.path)} is not one."
                " Run that file by itself."
            )
    suite = plan_parts(plan, baseline=baseline)
    shard = Shard(
        index=index, total=total, inputs=jsontext.digest(suite), fingerprint=Fingerprint(suite=suite)
    )
    return replace(plan, entries=plan.entries[index - 1 :: total], shard=shard)


def join(project: ProjectFolder, loaded: list[tuple[Path, Results]]) -> tuple[Results, list[Shard]]:
    """Return the results that one run would have given, and the shards, which must make one whole."""
    shards = _check_whole(loaded)
    parts = [results for _, results in loaded]
    first = parts[0]
    outcomes = {result.scenario: result for part in parts for result in part.results}
    plan = plan_of_results(project.with_agents(first.reference.name, first.candidate.name), outcomes)
    # Shards that have no fingerprint serve for a report, and the gate refuses them.
    if shards[0].fingerprint:
        changed = changed_parts(shards[0].fingerprint.suite, plan_parts(plan, baseline=first.from_baseline))
        if changed:
            raise ParityError(
                f"The shards are from other inputs: {short_list(changed)} changed since they ran. "
                "Run them again."
            )
    update = {
        "results": [outcomes[entry.name] for entry in plan.entries],
        "reference": _baseline_reference(parts) if first.from_baseline else first.reference,
        "shard": None,
    }
    usage = Usage.of([shard.usage for shard in shards])
    return tally(first.model_copy(update=update), plan, usage, lines_of(shards)), shards


def lines_of(shards: Sequence[Shard]) -> LineTable | None:
    tables = [validate(LineTable, shard.lines, f"shard {shard.index}") for shard in shards if shard.lines]
    return LineTable.joined(tables) if len(tables) == len(shards) else None


def _baseline_reference(parts: list[Results]) -> AgentInfo:
    """Return the reference with every shard's versions, since each names only those of its own baselines."""
    versions: set[str] = set()
    for part in parts:
        if part.reference.version:
            versions.update(part.reference.version.split(", "))
    return AgentInfo(name=parts[0].reference.name, version=", ".join(sorted(versions)) or None)


def _check_whole(loaded: list[tuple[Path, Results]]) -> list[Shard]:
    """Return the shards, or raise unless they are each shard of one round, once."""
    first_file, first = loaded[0]
    shards = []
    for file, results in loaded:
        if results.shard is None:
            raise ParityError(
                f"{display_path(file)}: these results are not a shard's, so they cannot be joined."
                " Give them alone, or give only shards."
            )
        if _round_of(results) != _round_of(first):
            raise ParityError(
                f"{display_path(file)} and {display_path(first_file)} are shards "
                "from other inputs: their number, "
                "the options, the config, the scenarios or an agent's version differs."
                " Run them all again from one checkout."
            )
        shards.append(results.shard)
    total = shards[0].total
    counts = Counter(shard.index for shard in shards)
    doubled = [f"{index}/{total}" for index, count in counts.items() if count > 1]
    if doubled:
        raise ParityError(f"A shard is doubled: {short_list(doubled)}. Give each once.")
    missing = [f"{index}/{total}" for index in range(1, total + 1) if index not in counts]
    if missing:
        raise ParityError(
            f"A shard is missing: {short_list(missing, 10)}. Run it, and give every shard's results."
        )
    return shards


def _round_of(results: Results) -> object:
    """Return what all the shards of one round have in common."""
    assert results.shard is not None
    reference = results.reference.name if results.from_baseline else results.reference
    shard = results.shard
    return shard.total, shard.inputs, reference, results.from_baseline, results.candidate, results.options
