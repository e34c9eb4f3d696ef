"""An X display of our own, so that no window takes the user's focus and no key goes astray."""

import random
import secrets
import shutil
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from parity.run.folders import throwaway_folders
from parity.run.services.server_process import running_server
from parity.scenario.browser_actions import MAX_HEIGHT, MAX_WIDTH

# Far from those of real sessions.
_DISPLAY_NUMBERS = range(1000, 50_000)
_ANY_ADDRESS = 0xFFFF
# Room for a window's bars.
_MARGIN = 200


@dataclass(frozen=True)
class VirtualDisplay:
    number: int
    # The file with the cookie that admits a client.
    authority: Path

    @property
    def address(self) -> str:
        """The display's abstract socket, which leaves no file behind and which no sandbox can see."""
        return f"\0/tmp/.X11-unix/X{self.number}"

    @property
    def environment(self) -> dict[str, str]:
        return {"DISPLAY": f":{self.number}", "XAUTHORITY": str(self.authority)}

    def is_up(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return not probe.connect_ex(self.address)


@contextmanager
def virtual_display() -> Iterator[VirtualDisplay]:
    with throwaway_folders() as folders:
        display = VirtualDisplay(random.SystemRandom().choice(_DISPLAY_NUMBERS), folders.home / "authority")
        fields = b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16)
        entry = b"".join(struct.pack(">H", len(field)) + field for field in fields)
        display.authority.write_bytes(struct.pack(">H", _ANY_ADDRESS) + entry)
        argv = [shutil.which("Xvfb") or "Xvfb", f":{display.number}", "-auth", str(display.authority)]
        argv += ["-screen", "0", f"{MAX_WIDTH + _MARGIN}x{MAX_HEIGHT + _MARGIN}x24"]
        # With -displayfd it makes no lock file. With -r no key repeats, however long a busy machine holds it.
        argv += ["-nolisten", "tcp", "-nolisten", "unix", "-displayfd", "1", "-r", "-noreset"]
        with running_server(argv, folders, display.is_up, as_current_user=True):
            yield display
