"""The versions between two that the user has named."""

from dataclasses import dataclass

from parity.base.errors import ParityError
from parity.config.project import ProjectFolder
from parity.versions.command_runner import CommandRunner
from parity.versions.git import Git
from parity.versions.release import release_in


@dataclass(frozen=True)
class VersionRange:
    """The reference, the candidate, and every version between them."""

    project: ProjectFolder
    # Commits or releases, oldest first. The last is None where the candidate is the working tree.
    pins: list[str | None]

    @classmethod
    def of(cls, project: ProjectFolder) -> "VersionRange":
        """Return the versions from the project's reference to its candidate. Raises ParityError if none."""
        reference = project.config.reference
        candidate = project.config.candidate
        old = release_in(project, reference)
        new = release_in(project, candidate)
        if not (old and new and old.pin and (new.pin or new.agent.git)) or old.source != new.source:
            raise ParityError(
                "Name two versions of one agent, as in: parity bisect app@v1 app@v2\n"
                'Its table needs "git", "npm" or "pip". With "git", the newer may be the working tree.'
            )
        if old.pin == new.pin:
            raise ParityError(
                f"{reference} and {candidate} are the same version, {old.version}."
                " Name an older and a newer one."
            )
        tools = CommandRunner(new.agent.pass_env)
        newest = new.pin or new.source.pin("HEAD", tools)
        pins: list[str | None] = [old.pin, *new.source.between(old.pin, newest, tools)]
        if not new.pin:
            pins.append(None)
        return cls(project, pins)

    def agent(self, index: int) -> str:
        """Return the name by which a version between the two is run."""
        name = self.project.config.candidate.partition("@")[0]
        return f"{name}@{self.pins[index]}"

    def version(self, index: int) -> str:
        """Return a version as it is shown: a release, or the start of a commit's hash."""
        pin = self.pins[index]
        if not pin:
            return "the working tree"
        return pin[:12] if self._git else pin

    def title(self, index: int) -> str:
        """Return the subject of a commit, or "" for any other version."""
        pin = self.pins[index]
        git = self._git
        return git.title(pin, CommandRunner()) if pin and git else ""

    @property
    def _git(self) -> Git | None:
        release = release_in(self.project, self.project.config.candidate)
        return release.source if release and isinstance(release.source, Git) else None
