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

POLL_SECONDS = 0.025
_PANE = Path(__file__).with_name("pane.py")


class TerminalGone(Exception):
    """The emulator ended, or stopped answering."""


class Window(ABC):
    # The named keys that it can send.
    keys: ClassVar[frozenset[str]]

    def __init__(self, run_folder: Path, variables: dict[str, str]) -> None:
        """`variables` tell the agent which terminal it has. The config's `env` can name another."""
        self.has_ended_by_itself = False
        self.size: Size = 0, 0
        self._variables = {"COLORTERM": "truecolor"} | variables
        # The files through which we and `pane.py` talk.
        self._command_file = run_folder / "terminal.order"
        self._outcome_file = run_folder / "terminal.outcome"
        self._unread_file = run_folder / "terminal.unread"

    @staticmethod
    @abstractmethod
    def why_absent() -> str | None:
        """Return which program this machine lacks, in words that follow the agent's name, or None."""

    @staticmethod
    @abstractmethod
    def opened(
        stage: Stage, listener: socket.socket | None, sizes: list[Size], *, interactive: bool
    ) -> "AbstractAsyncContextManager[Window]":
        """Open an empty terminal of the first size, and serve the model. Nothing outlives the block."""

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

    async def show_status(self, text: str) -> None:  # noqa: B027
        """Show the text to the person who is watching, if there is one."""

    @property
    def pane_command(self) -> list[str]:
        """The command of the terminal's first process."""
        return [*BARE_PYTHON, *map(str, (_PANE, self._command_file, self._outcome_file, self._unread_file))]

    def start(self, command: Command) -> None:
        """Have the terminal's first process start the agent."""
        self._program = command.argv[0]
        order = command.argv, self._variables | command.environment, str(command.folder), self.size
        draft = self._command_file.with_suffix(".draft")
        draft.write_bytes(marshal.dumps(order))
        draft.rename(self._command_file)

    @property
    def has_unread_input(self) -> bool:
        return self._unread_file.exists() and any(self._unread_file.read_bytes())

    def exit_code(self) -> int | None:
        """Return the agent's exit code, or None while it runs."""
        with suppress(FileNotFoundError):
            word, _, rest = self._outcome_file.read_text().partition(" ")
            if word == "error":
                raise ParityError(f'Cannot start "{self._program}": {rest}. Fix "command".')
            return int(rest) if rest else None
        return None

    def note_dead_pane(self) -> None:
        """Record the agent as killed. One that kills its process group leaves nobody to write that."""
        if not self._outcome_file.exists():
            self._outcome_file.write_text(f"exit {-signal.SIGKILL}")
