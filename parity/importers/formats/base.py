"""The interface that each log format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from parity.base import Json
from parity.importers.session import LoggedSession
from parity.importers.spans import LoggedSpan


class Importer(ABC):
    """Reads one log format. Each file gets its own instance, which may keep state between documents."""

    name: ClassVar[str]

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def accepts(self, document: Json) -> bool:
        """Return whether a document of the file is in this format."""

    @abstractmethod
    def read(self, document: Json) -> Iterable[LoggedSession | LoggedSpan]:
        """Return the sessions and spans that this document completes.

        A document of the wrong shape may raise any error, so there is no need to validate it.
        """

    def finish(self) -> Iterable[LoggedSession]:
        """Return the sessions that the end of the file completes."""
        return ()

    def is_bookkeeping(self, document: Json) -> bool:
        """Return whether a document that no importer accepts is the program's own, and safe to skip."""
        return False

    def companion_files(self) -> Iterable[Path]:
        """Return other files that hold more of the same sessions, such as those of sub-agents."""
        return ()
