"""The scenario files that a campaign starts from."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from parity.base.errors import ParityError
from parity.config.policy import matches
from parity.config.project import ProjectFolder
from parity.scenario.loading import ScenarioFile, discover, load_all
from parity.scenario.model import Scenario

_TOURS = "pack:quick/app-*"
# The quick pack comes first, since each of its scenarios tries several things.
_PACKS = ("pack:quick", "pack:core")


def with_existing_sources(project: ProjectFolder) -> ProjectFolder:
    """Return the project without the folders of scenarios that are not there yet. A campaign needs none."""
    sources = [
        source
        for source in project.config.scenarios
        if source.startswith(("pack:", "!")) or (project.root / source).exists()
    ]
    return replace(project, config=project.config.model_copy(update={"scenarios": sources}))


def known_scenarios(project: ProjectFolder, out: Path) -> list[ScenarioFile]:
    """Return what earlier campaigns saved in `out`, and what waivers name."""
    suite = {file.path.resolve(): file for file in _suite(project)}
    known: dict[Path, ScenarioFile] = {}
    if out.is_dir():
        for file in discover([str(out)], Path.cwd()):
            path = file.path.resolve()
            # A scenario of the suite keeps its name there, which is the one that waivers use.
            known[path] = suite.get(path) or ScenarioFile(file.name, path, loose=True)
    patterns = [waiver.scenario for waiver in project.config.waivers if waiver.scenario != "*"]
    for path, file in suite.items():
        if any(matches(pattern, file.name) for pattern in patterns):
            known[path] = file
    return list(known.values())


def seed_scenarios(project: ProjectFolder) -> Iterator[Scenario]:
    """Yield the tours of the app, the user's scenarios and the packs, less what the suite leaves out."""
    sources = with_existing_sources(project).config.scenarios
    wanted = {file.path for file in discover([*_PACKS, *sources], project.root)}
    own = [file for file in _suite(project) if not file.word.startswith("pack:")]
    for files in (
        discover([_TOURS], project.root),
        own,
        *(discover([each], project.root) for each in _PACKS),
    ):
        new = [file for file in files if file.path in wanted]
        wanted -= {file.path for file in new}
        for scenario in load_all(new):
            # A broken scenario should not hold up the search. `parity run` names it.
            if not isinstance(scenario, ParityError) and scenario.tier == "scripted":
                yield scenario


def _suite(project: ProjectFolder) -> list[ScenarioFile]:
    return discover(with_existing_sources(project).config.scenarios, project.root)
