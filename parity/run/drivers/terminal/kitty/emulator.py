"""The one Kitty of this process, on a display of its own: https://sw.kovidgoyal.net/kitty/rc_protocol/"""

import atexit
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from parity.base import Json
from parity.base.errors import ParityError
from parity.run.drivers.virtual_display import virtual_display
from parity.run.folders import throwaway_folders
from parity.run.process.environment import LOCALE
from parity.run.services.server_process import running_server

_OPTIONS = {
    # Every key goes to the agent.
    "clear_all_shortcuts": "yes",
    "font_size": 9,
    "remember_window_size": "no",
    "initial_window_width": "80c",
    "initial_window_height": "24c",
    "confirm_os_window_close": 0,
    "shell_integration": "disabled",
    "update_check_interval": 0,
    "enable_audio_bell": "no",
    # Nobody looks, and without a graphics card drawing is most of its work.
    "repaint_delay": 500,
    "cursor_blink_interval": 0,
    "sync_to_monitor": "no",
    # What an agent prints must not steer Kitty, start programs, or reach another run.
    "allow_remote_control": "socket-only",
    "allow_cloning": "no",
    "editor": "false",
    "clipboard_control": "none",
}
# A window needs a process. Ours does nothing, and we use its terminal.
IDLE_COMMAND = ["sleep", "infinity"]
_BEGIN = b"\x1bP@kitty-cmd"
_END = b"\x1b\\"
_PROTOCOL_VERSION = [0, 26, 0]
# Kitty answers in milliseconds. This only bounds the wait on one that is stuck.
TIMEOUT_SECONDS = 30
POLL_SECONDS = 0.005
_starting = threading.Lock()
_running: list["Kitty"] = []


class Kitty:
    """A running Kitty. Its methods block, and may be called from any thread."""

    def __init__(self, stack: ExitStack) -> None:
        display = stack.enter_context(virtual_display())
        folders = stack.enter_context(throwaway_folders())
        self._environment = display.environment | {"HOME": str(folders.home), "LC_ALL": LOCALE}
        # A key goes to the window that has the focus, which a new window also takes.
        self._focus = threading.Lock()
        # The whole path may be longer than a socket's can be.
        argv = [shutil.which("kitty") or "kitty", "--config=NONE", "--listen-on=unix:/proc/self/cwd/control"]
        argv += [f"--override={name}={value}" for name, value in _OPTIONS.items()]
        path = folders.workspace / "control"
        self._control = -1

        def is_ready() -> bool:
            if self._control < 0 and path.exists():
                self._control = os.open(path, os.O_PATH)
                stack.callback(os.close, self._control)
                # With no name, the socket is out of every agent's reach.
                path.unlink()
            return self.is_up()

        stack.enter_context(
            running_server(
                [*argv, *IDLE_COMMAND], folders, is_ready, as_current_user=True, **self._environment
            )
        )

    def is_up(self) -> bool:
        with suppress(ParityError):
            return bool(self.ask("ls"))
        return False

    def ask(self, command: str, **payload: Json) -> Json:
        message = {"cmd": command, "version": _PROTOCOL_VERSION, "payload": payload}
        data = bytearray()
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(TIMEOUT_SECONDS)
            connection.connect(f"/proc/self/fd/{self._control}")
            connection.sendall(_BEGIN + json.dumps(message).encode() + _END)
            while not data.endswith(_END):
                chunk = connection.recv(2**20)
                if not chunk:
                    break
                data += chunk
        if not data.endswith(_END):
            raise ParityError("Kitty stopped answering, so this run shows nothing. Run it again.")
        answer = json.loads(data[len(_BEGIN) : -len(_END)])
        if not answer["ok"]:
            raise ParityError(
                f'Kitty refused "{command}": {answer.get("error")}. Try release 0.26, which is tested.'
            )
        return answer.get("data")

    def open_window(self) -> Json:
        """Open a window, and return it as `ls` describes it once its idle command has started."""
        with self._focus:
            number = int(self.ask("launch", type="os-window", args=IDLE_COMMAND))
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            for window in self._windows():
                # Kitty answers ahead of the command's exec, until which the environment is not the window's.
                if window["env"].get("KITTY_WINDOW_ID") == str(number):
                    return window
            time.sleep(POLL_SECONDS)
        raise ParityError("Kitty did not open a window, so this run shows nothing. Run it again.")

    def _windows(self) -> Iterator[Json]:
        for os_window in json.loads(self.ask("ls", all_env_vars=True)):
            for tab in os_window["tabs"]:
                yield from tab["windows"]

    def press(self, x_window: str, keys: str) -> None:
        argv = [shutil.which("xdotool") or "xdotool", "windowfocus", "--sync", x_window, "key", keys]
        try:
            with self._focus:
                subprocess.run(
                    argv, env=self._environment, capture_output=True, check=True, timeout=TIMEOUT_SECONDS
                )
        except subprocess.SubprocessError:
            raise ParityError(
                f"xdotool could not press {keys}, so this run shows nothing. Run it again."
            ) from None


def shared_kitty() -> Kitty:
    with _starting, ExitStack() as stack:
        if not (_running and _running[0].is_up()):
            _running[:] = [Kitty(stack)]
            atexit.register(stack.pop_all().close)
        return _running[0]
