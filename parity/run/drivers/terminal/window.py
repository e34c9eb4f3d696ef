"""The terminal that one agent runs in, whichever emulator shows it."""

import marshal
import signal
import socket
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import ClassVar

from parity.base.errors import ParityError
from parity.base.supervisor import BARE_PYTHON
from parity.run.drivers.terminal.frame import Drawing, Frame, Size
from parity.run.process.launch import Command
from parity.run.stage import Stage

_PANE = Path(__file__).with_name("pane.py")


class Window(ABC):
    # The named keys that it can send.
    keys: ClassVar[frozenset[str]]

    def __init__(self, run: Path, variables: dict[str, str]) -> None:
        """`variables` tell the agent which terminal it has. The config's `env` can name another."""
        self.has_ended_by_itself = False
        self.size: Size = 0, 0
        self._variables = {"COLORTERM": "truecolor"} | variables
        self._order, self._outcome = run / "terminal.order", run / "terminal.outcome"
        self._unread = run / "terminal.unread"

    @staticmethod
    @abstractmethod
    def why_absent() -> str | None:
        """The program that this machine lacks for it, in words that follow the agent's name."""

    @staticmethod
    @abstractmethod
    def opened(
        stage: Stage, listener: socket.socket | None, sizes: list[Size], *, interactive: bool
    ) -> "AbstractAsyncContextManager[Window]":
        """An empty terminal of the first size, with the model in reach. Nothing in it outlives the block."""

    @abstractmethod
    async def frame(self) -> Frame: ...

    @abstractmethod
    async def drawing(self, frame: Frame) -> Drawing: ...

    @abstractmethod
    async def type(self, text: str) -> None: ...

    @abstractmethod
    async def press(self, key: str) -> None: ...

    @abstractmethod
    async def resize(self, size: Size) -> None: ...

    @property
    def is_watched(self) -> bool:
        return False

    async def tell_person(self, words: str) -> None:  # noqa: B027
        """If one is watching."""

    @property
    def pane(self) -> list[str]:
        """The command of the terminal's first process."""
        return [*BARE_PYTHON, *map(str, (_PANE, self._order, self._outcome, self._unread))]

    def start(self, command: Command) -> None:
        self._program = command.argv[0]
        order = command.argv, self._variables | command.environment, str(command.folder), self.size
        draft = self._order.with_suffix(".draft")
        draft.write_bytes(marshal.dumps(order))
        draft.rename(self._order)

    @property
    def has_unread_input(self) -> bool:
        return self._unread.exists() and any(self._unread.read_bytes())

    def exit_code(self) -> int | None:
        """None while the agent runs."""
        with suppress(FileNotFoundError):
            word, _, rest = self._outcome.read_text().partition(" ")
            if word == "error":
                raise ParityError(f'Cannot start "{self._program}": {rest}. Mend "command".')
            return int(rest) if rest else None
        return None

    def note_dead_pane(self) -> None:
        """An agent that kills its whole process group leaves nobody to write the outcome."""
        if not self._outcome.exists():
            self._outcome.write_text(f"exit {-signal.SIGKILL}")
