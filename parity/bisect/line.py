"""The versions between two that the user has named."""

from dataclasses import dataclass

from parity.base.errors import ParityError
from parity.config.project import ProjectFolder
from parity.versions.git import Git
from parity.versions.release import release_in
from parity.versions.tools import Tools


@dataclass(frozen=True)
class Line:
    """The reference, the candidate, and all that lies between them."""

    project: ProjectFolder
    # Commits or releases, oldest first. The last is None where the candidate is the working tree.
    pins: list[str | None]

    @classmethod
    def of(cls, project: ProjectFolder) -> "Line":
        names = project.config.reference, project.config.candidate
        old, new = (release_in(project, name) for name in names)
        if not (old and new and old.pin and (new.pin or new.agent.git)) or old.source != new.source:
            raise ParityError(
                "Name two versions of one agent, as in: parity bisect app@v1 app@v2\n"
                'Its table needs "git", "npm" or "pip". With "git", the newer may be the working tree.'
            )
        if old.pin == new.pin:
            raise ParityError(
                f"{names[0]} and {names[1]} are the same version, {old.version}."
                " Name an older and a newer one."
            )
        tools = Tools(new.agent.pass_env)
        between = new.source.between(old.pin, new.pin or new.source.pin("HEAD", tools), tools)
        return cls(project, [old.pin, *between, *([] if new.pin else [None])])

    def agent(self, index: int) -> str:
        """The name by which a version between the two is run."""
        return f"{self.project.config.candidate.partition('@')[0]}@{self.pins[index]}"

    def version(self, index: int) -> str:
        pin = self.pins[index]
        return pin[:12] if pin and self._git else pin or "the working tree"

    def title(self, index: int) -> str:
        """A commit's subject."""
        return git.title(pin, Tools()) if (pin := self.pins[index]) and (git := self._git) else ""

    @property
    def _git(self) -> Git | None:
        release = release_in(self.project, self.project.config.candidate)
        return release.source if release and isinstance(release.source, Git) else None
