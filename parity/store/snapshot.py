"""Taking the fingerprint of a project's agents from the files on disk."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.files import files_under
from parity.base.validation import to_plain_data
from parity.config.project import ProjectFolder
from parity.run.runner import Runner
from parity.store.agent_files import AgentFiles, sources_under
from parity.store.excluded_files import ExcludedFiles
from parity.store.file_digests import FileDigests, file_name, is_output
from parity.store.file_listing import list_project, list_repository, parent_folders
from parity.store.fingerprint import AgentParts, Fingerprint, Parts, services_digest
from parity.versions.release import release_in

# In the place of the digest of a file that was edited while the runs were made. It equals no later digest.
_EDITED = "edited during the run"


class Snapshot:
    """The fingerprint of some of a project's agents as they are on disk now."""

    def __init__(self, project: ProjectFolder, agents: Iterable[str]) -> None:
        self._project = project
        self._root = project.root
        self._files = FileDigests(project.root)
        self._agents = {
            name: AgentFiles(project.config.agents[name], release_in(project, name), project.root)
            for name in agents
        }
        others = [
            AgentFiles(agent, None, project.root)
            for name, agent in project.config.agents.items()
            if agent.writable and name not in self._agents
        ]
        self._excluded = ExcludedFiles(project, [*self._agents.values(), *others])

        uses_project = not all(files.is_only_a_release for files in self._agents.values())
        self._listing = list_project(project.root, project.path.name) if uses_project else {}
        self._project_parts = self._files.digests(self._covered(self._listing))
        agent_parts = {name: self._agent_parts(name) for name in self._agents}
        self.fingerprint = Fingerprint(project=self._project_parts, agents=agent_parts)
        self._files.save_cache()

    def is_fully_known(self, agent: str) -> bool:
        """Return whether the config says all that the agent is made of, so that its runs may be reused."""
        files = self._agents[agent]
        return bool(files.inputs) or files.is_only_a_release

    def check_inputs(self, agent: str) -> None:
        for pattern, files in self._agents[agent].inputs.items():
            if not files:
                raise ParityError(
                    f'agents.{agent}.inputs: no file matches "{pattern}". Fix the pattern, or remove it.'
                )

    def reuse_key(self, runner: Runner) -> str:
        """Return a digest of what must be unchanged for a stored run to stand in for a new one.

        It leaves out the project's files, or an edit of the candidate would cost the reference's runs too.
        """
        agent = self._project.config.agents[runner.name]
        # A script's first line finds its interpreter on PATH.
        programs = [shutil.which(name) for name in (agent.command[0], "node", "python3")]
        parts: dict[str, Json] = {
            "project": str(self._root),
            "config": to_plain_data(agent),
            "sandbox": runner.sandbox.name if runner.sandbox else None,
            "install": runner.release.installation if runner.release else None,
            "files": self._files.digests(self._declared_files(runner.name)),
            "programs": _timestamps(Path(program) for program in programs if program),
            "parity": self._parity_itself,
            "environment": [os.environ.get(name) for name in ("PATH", *agent.pass_env)],
            "watch": [*runner.watch.packages, runner.watch.follows_throws],
            "masks": to_plain_data(list(runner.masks)),
            "services": services_digest(self._project),
        }
        if not self.is_fully_known(runner.name):
            # Git usually ignores these, and many agents load their settings from them.
            parts["dotenv"] = _timestamps(sorted(self._root.glob(".env*")))
        return jsontext.digest(parts)

    def edit_times(self, agent: str, recorded: Fingerprint) -> str:
        """Return a digest of when the agent's files were last edited, which also shows an undone edit."""
        names = self._declared_files(agent) if self.is_fully_known(agent) else recorded.content_files(agent)
        self._files.digests(names)
        return jsontext.digest([self._files.timestamps.get(name) for name in names])

    def add_written(self, paths: Iterable[Path]) -> None:
        """Take in files that `parity` has written since, so that they do not count as edits."""
        names = set(self._names(paths)) & list_project(self._root, self._project.path.name).keys()
        if self._listing:
            self._project_parts |= self._files.digests(self._covered(dict.fromkeys(names, False)))
            self.fingerprint = self.fingerprint.model_copy(update={"project": self._project_parts})

    def with_edits_marked(self, later: "Snapshot") -> Fingerprint:
        """Return the fingerprint, in which each file that was edited before `later` equals no content."""
        later_times = later._files.timestamps
        edited = {name for name, time in self._files.timestamps.items() if later_times.get(name) != time}

        def marked(parts: Parts) -> Parts:
            return parts | {name: _EDITED for name in edited & parts.keys() if not is_output(parts[name])}

        agents = {
            name: parts.model_copy(update={"files": marked(parts.files)})
            for name, parts in self.fingerprint.agents.items()
        }
        return Fingerprint(project=marked(self.fingerprint.project), agents=agents)

    @cached_property
    def _parity_itself(self) -> str:
        return jsontext.digest(_timestamps(files_under(Path(__file__).parents[1])))

    def _agent_parts(self, name: str) -> AgentParts:
        files = self._agents[name]
        release = release_in(self._project, name)
        # `ignore` is a rule of judging, which stored runs can be held to.
        keys = to_plain_data(self._project.config.agents[name]) | {"ignore": []}
        config = {f"the config of {name}": jsontext.digest(keys)}
        machine = {f"the release of {name}": release.stamp} if release and release.pin else {}
        inputs = self._covered(dict.fromkeys(self._input_names(name), True))
        if files.is_only_a_release:
            own = self._files.digests(inputs)
            return AgentParts(config=config, files=own, machine=machine, uses_project=False)

        # A file that the command names is part of the agent, even if it is also parity's.
        named = [
            each
            for each in self._names(files.named_code)
            if not self._excluded.is_written(each, is_tracked=True)
        ]
        own_names = [*inputs, *named, *self._unlisted_code(files)]
        own = self._files.digests([each for each in own_names if each not in self._project_parts])
        machine |= self._files.digests(self._names(files.programs))
        for folder in files.package_folders:
            machine[file_name(self._root, folder)] = _packages_digest(folder)
        return AgentParts(config=config, files=own, machine=machine)

    def _unlisted_code(self, files: AgentFiles) -> list[str]:
        """Return the code in those of an agent's folders that git ignores, or that are not the project's."""
        found: dict[str, bool] = {}
        for folder in files.code_folders:
            if self._is_listed(folder, files):
                continue
            found |= dict.fromkeys(self._names(sources_under(folder)), False)
            if not folder.is_relative_to(self._root):
                for name, is_tracked in list_repository(folder).items():
                    found[file_name(self._root, folder / name)] = is_tracked
        return self._covered(found)

    def _is_listed(self, folder: Path, files: AgentFiles) -> bool:
        """Return whether the folder holds some of the project's files, and no named file that git ignores."""
        if folder != self._root and file_name(self._root, folder) not in self._listed_folders:
            return False
        scripts = self._names(path for path in files.named_code if path.parent == folder)
        return all(name in self._listing for name in scripts)

    @cached_property
    def _listed_folders(self) -> set[str]:
        return parent_folders(self._listing)

    def _covered(self, listing: Mapping[str, bool]) -> list[str]:
        excluded = self._excluded
        return sorted(
            name
            for name, is_tracked in listing.items()
            if not excluded.is_own(name) and not excluded.is_written(name, is_tracked=is_tracked)
        )

    def _declared_files(self, agent: str) -> list[str]:
        """Return the agent's `inputs` and the files that its config names."""
        names = [*self._input_names(agent), *self._names(self._agents[agent].named_files)]
        if self.is_fully_known(agent):
            # Such runs are reused at any later time, so even a file that the agent writes must be the same.
            return names
        return [name for name in names if not self._excluded.is_written(name, is_tracked=True)]

    def _input_names(self, agent: str) -> list[str]:
        return [name for paths in self._agents[agent].inputs.values() for name in self._names(paths)]

    def _names(self, paths: Iterable[Path]) -> list[str]:
        return [file_name(self._root, path) for path in paths]


def _packages_digest(folder: Path) -> str:
    """Digest which libraries are installed in the folder, without reading the libraries themselves."""
    python_packages = sorted(path.name for path in folder.glob("*.dist-info"))
    lock_files = [folder / name for name in (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity")]
    node_packages = []
    for path in lock_files:
        with suppress(OSError):
            node_packages.append(path.read_text(errors="replace"))
    return jsontext.digest([python_packages, node_packages])


def _timestamps(paths: Iterable[Path]) -> dict[str, str]:
    timestamps = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            timestamps[str(path)] = f"{status.st_size} {status.st_mtime_ns}"
    return timestamps
