"""What an importer must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from parity.base import Json
from parity.importers.session import LoggedSession
from parity.importers.spans import LoggedSpan


class Importer(ABC):
    """One format. Each file has its own instance, which may keep state."""

    name: ClassVar[str]

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def claims(self, document: Json) -> bool:
        """Whether this document of the file is in its format."""

    @abstractmethod
    def read(self, document: Json) -> Iterable[LoggedSession | LoggedSpan]:
        """What is whole with this document. One of the wrong shape may raise anything."""

    def finish(self) -> Iterable[LoggedSession]:
        """What is whole at the end of the file."""
        return ()

    def passes_over(self, document: Json) -> bool:
        """Whether a document that nothing claims is one of its program's notes to itself."""
        return False

    def companions(self) -> Iterable[Path]:
        """Files that hold more of the same sessions."""
        return ()
