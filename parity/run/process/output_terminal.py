"""A pseudo-terminal that stands in for the pipe of an agent's stdout."""

import asyncio
import os
import termios
import tty
from collections.abc import Callable

_ROWS_AND_COLUMNS = (24, 80)


class OutputTerminal:
    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self._on_output = on_output
        self._reader, self.writer = os.openpty()
        # Otherwise each line would gain a carriage return.
        tty.setraw(self.writer)
        termios.tcsetwinsize(self.writer, _ROWS_AND_COLUMNS)
        os.set_blocking(self._reader, False)
        asyncio.get_running_loop().add_reader(self._reader, self._read)

    def drain(self) -> None:
        """Hand over all that has been written. The writers must have ended or be paused."""
        while self._read():
            pass

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._reader)
        os.close(self._reader)
        os.close(self.writer)

    def _read(self) -> bool:
        try:
            data = os.read(self._reader, 65_536)
        except BlockingIOError:
            return False
        self._on_output(data)
        return bool(data)
