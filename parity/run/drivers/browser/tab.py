"""The base class of what shows a page, whichever protocol reaches it."""

from abc import ABC, abstractmethod
from pathlib import Path

from parity.base import Json, jsontext

SCRIPT = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
_MAX_ERRORS = 100


class TabError(Exception):
    """The page did not answer, as between two documents. The text says why."""


class Tab(ABC):
    """A page that can be read and acted on. Every method may raise TabError."""

    lacks_early_errors = False

    def __init__(self) -> None:
        # Both grow until a capture takes them.
        self.errors: list[str] = []
        # What opened outside the document, such as a dialog, as lines of the tree.
        self.notices: list[str] = []

    def note_error(self, error: str) -> None:
        if error not in self.errors and len(self.errors) < _MAX_ERRORS:
            self.errors.append(error)

    def notice(self, role: str, name: str) -> None:
        self.notices.append(f"{role} {jsontext.dumps(name)}")

    def take_notices_and_errors(self) -> tuple[list[str], list[str]]:
        taken = self.notices, self.errors
        self.notices = []
        self.errors = []
        return taken

    @property
    def is_loading(self) -> bool:
        """Whether the page waits for a response, if that can be told."""
        return False

    @abstractmethod
    async def ask(self, command: str, argument: str = "") -> Json:
        """Run a command of `page.js` in the page, and return its answer."""

    @abstractmethod
    async def click(self, x: float, y: float) -> None:
        """Click, and then move the pointer away, since what it would hover over depends on the layout."""

    @abstractmethod
    async def type(self, line: str) -> None: ...

    @abstractmethod
    async def press(self, key: str) -> None: ...

    @abstractmethod
    async def resize(self, width: int, height: int) -> None: ...

    @abstractmethod
    async def reload(self) -> None: ...

    @abstractmethod
    async def picture(self) -> bytes:
        """Return a screenshot as a PNG."""
