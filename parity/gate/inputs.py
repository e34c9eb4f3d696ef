"""The results that the gate decides on, and the decision that goes with stored results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.printable_text import short_list
from parity.base.storage import MB, display_path, read_text, write_atomically
from parity.base.validation import parse_json, to_plain_data, validate
from parity.config.project import ProjectFolder
from parity.coverage.summary import Tools
from parity.gate.decision import Decision, Doubts, decide
from parity.gate.doubts import find_doubts
from parity.store.fingerprint import changed_parts
from parity.store.runs import RESULTS_FILE, RunFolder
from parity.suite.aggregate import tally
from parity.suite.plan import Plan, make_plan, plan_of_results
from parity.suite.results import Results, Usage, load_results
from parity.suite.scenario_fingerprint import plan_parts
from parity.suite.stored_results import StoredResults, stored_results

_DECISION_FILE = "decision.json"


def earlier_results(path: Path) -> Results:
    """Load the results that `--no-regressions-since` names."""
    results = load_results(path)
    if results.shard and results.shard.total > 1:
        raise ParityError(
            f"{path}: this is one shard, so it would hide regressions in the others. "
            "Give the reports/parity.json that parity report made of them all."
        )
    return results


def split_words(project: ProjectFolder, words: Sequence[str]) -> tuple[list[Path], list[str]]:
    """Return those of the gate's arguments that name results, and those that pick scenarios."""
    results = [word for word in words if _holds_results(project, Path(word))]
    scenarios = [word for word in words if word not in results]
    return [Path(word) for word in results], scenarios


def _holds_results(project: ProjectFolder, path: Path) -> bool:
    sources = [project.root / source for source in project.config.scenarios]
    is_in_suite = any(path.resolve().is_relative_to(source) for source in sources)
    if path.is_dir():
        if any(path.rglob(RESULTS_FILE)):
            return True
        return not is_in_suite and not any(path.rglob("*.y*ml"))
    if is_in_suite or path.suffix in (".yaml", ".yml"):
        return False
    return path.exists() or path.suffix == ".json"


def given_results(paths: Sequence[Path], needed: Plan) -> StoredResults:
    """Return the results that a run of `needed` would have given, from shards or from `parity judge`."""
    stored = stored_results(needed.project, paths)
    results = stored.results
    config = needed.project.config
    source = "shards" if stored.shards else "stored runs"
    reference, candidate, _ = results.sides
    if (reference, candidate) != (config.reference, config.candidate):
        raise ParityError(
            f"The {source} compared {reference} with {candidate}. Name them with --reference and --candidate."
        )
    if not results.judged and not stored.shards:
        raise ParityError(
            "These results do not say what they were made from. "
            "Use: parity run --shard I/N, or: parity judge --json"
        )
    _check_judged_under_todays_rules(needed.project, results)
    by_name = results.by_name
    lacking = [entry.name for entry in needed.entries if entry.name not in by_name]
    if lacking:
        raise ParityError(
            f"The {source} did not run {short_list(lacking)}, which the gate decides on."
            " Run those too, or name the scenarios to decide on."
        )

    in_scope = results.model_copy(update={"results": [by_name[entry.name] for entry in needed.entries]})
    update: dict[str, object] = {
        "unused_masks": results.unused_masks,
        "tools_never_called": results.tools_never_called,
    }
    if results.judged and not results.judged.is_mixed:
        # The gate compares the fingerprint itself. A file that `judge` saw as new may since hold its output.
        update["judged"] = results.judged.model_copy(update={"doubts": []})
    lines = stored.lines
    tools = results.coverage.tools if results.coverage else Tools()
    usage = Usage(offered=[*tools.called, *tools.never_called], called=tools.called)
    if lines is None and results.coverage:
        # Only the results were kept, and they say what all of their scenarios covered.
        update |= {"coverage": results.coverage, "suspects": results.suspects}
    return replace(stored, results=tally(in_scope, needed, usage, lines).model_copy(update=update))


def _check_judged_under_todays_rules(project: ProjectFolder, results: Results) -> None:
    if results.judged is None or results.judged.fingerprint is None:
        return
    plan = plan_of_results(project, results.by_name)
    now = plan_parts(plan, baseline=results.from_baseline)
    changed = changed_parts(results.judged.fingerprint.suite, now)
    if changed:
        raise ParityError(
            f"Since these results were judged, {short_list(changed)} changed. "
            "Renew them with: parity judge --json"
        )


def decision_on(project: ProjectFolder, stored: StoredResults) -> Decision:
    """Return the gate's own decision if the gate made these results, and otherwise `plain_decision`."""
    if len(stored.folders) == 1 and not stored.results.judged:
        [folder] = stored.folders
        path = folder.path / _DECISION_FILE
        if path.is_file() and folder.results() == stored.results:
            document = parse_json(read_text(path, max_bytes=16 * MB), display_path(path))
            return validate(Decision, document, display_path(path))
    return plain_decision(project, stored)


def plain_decision(project: ProjectFolder, stored: StoredResults) -> Decision:
    """Return what `parity gate` with no options would say of these results. No agent is started."""
    results = stored.results
    with suppress(ParityError):
        project = project.with_agents(results.reference.name, results.candidate.name)
    doubts = find_doubts(project, stored, asks_versions=False)
    lacking = results.not_run
    if lacking:
        with suppress(ParityError):
            usual = make_plan(project).usual
            lacking = [name for name in lacking if name in usual]
    if lacking:
        doubts += Doubts([f"not run: {short_list(lacking, 5)}"])
    return decide(results, project.config.gate, None, None, doubts)


def save_decision(folder: RunFolder, decision: Decision) -> None:
    """Store the decision, so that a report of the gate's run says what the gate did under its options."""
    write_atomically(folder.path / _DECISION_FILE, jsontext.dumps(to_plain_data(decision)))
