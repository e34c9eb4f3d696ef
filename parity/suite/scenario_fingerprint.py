"""The parts of the fingerprint that come from a plan's scenarios."""

from pathlib import Path

from parity.config.project import ProjectFolder
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import CassetteFolder
from parity.store.fingerprint import Parts, scenario_parts, suite_parts
from parity.suite.plan import Entry, Plan


def entry_parts(plan: Plan, entry: Entry, *, baseline: bool) -> Parts:
    """Return the parts that bear on the runs of one scenario, apart from the agents."""
    return scenario_parts(plan.project, entry.scenario, _stored_files(plan.project, entry, baseline))


def plan_parts(plan: Plan, *, baseline: bool) -> Parts:
    """Return the parts that bear on all the verdicts, apart from the agents."""
    scenarios = {}
    stored_files = []
    for entry in plan.entries:
        scenarios[entry.name] = entry.scenario
        stored_files += _stored_files(plan.project, entry, baseline)
    return suite_parts(plan.project, scenarios, stored_files)


def _stored_files(project: ProjectFolder, entry: Entry, baseline: bool) -> list[Path]:
    files = [CassetteFolder(project).path(entry.name)]
    if baseline:
        files.append(Baselines(project).path(entry.name))
    return files
