"""Running a server from the system's packages, so that it ends with this process, however that ends."""

import os
import pwd
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from parity.base.errors import ParityError
from parity.run.folders import Folders, throwaway_folders
from parity.run.process.output import last_words

# Starts the server, and interrupts it when stdin closes. That happens when we are gone, even by kill -9.
_WRAPPER_SCRIPT = '"$@" & read -r _; kill -INT $!; wait'
_START_SECONDS = 60
_STOP_SECONDS = 10


@contextmanager
def server_folders() -> Iterator[Folders]:
    """Make throwaway folders in whose `workspace` the server may write."""
    with throwaway_folders() as folders:
        folders.workspace.chmod(0o700)
        user = _unprivileged_user()
        if user:
            folders.run.chmod(0o711)
            os.chown(folders.workspace, user["user"], user["group"])
        yield folders


def run_setup_program(argv: Sequence[str], folders: Folders) -> None:
    """Run a program that prepares a server's data, as the user that the server will have."""
    options = _process_options(folders, {}) | _unprivileged_user()
    result = subprocess.run(argv, capture_output=True, text=True, errors="replace", check=False, **options)
    if result.returncode:
        raise ParityError(
            f"{argv[0]} failed: {' '.join(last_words(result.stderr, 3))}"
            '\nCheck its installation, or give the service a "url".'
        )


@contextmanager
def running_server(
    argv: Sequence[str],
    folders: Folders,
    is_ready: Callable[[], bool],
    *,
    as_current_user: bool = False,
    **variables: str,
) -> Iterator[None]:
    """Start a server, wait until `is_ready`, and stop the server when the block ends."""
    options = _process_options(folders, variables)
    if not as_current_user:
        options |= _unprivileged_user()
    log = log_of(folders)
    with log.open("wb") as file:
        wrapper = subprocess.Popen(
            ["/bin/sh", "-c", _WRAPPER_SCRIPT, "sh", *argv],
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=file,
            start_new_session=True,
            **options,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if time.monotonic() > deadline:
                log_tail = " ".join(last_words(log.read_text(errors="replace"), 3))
                raise ParityError(
                    f"{argv[0]} did not start: {log_tail}\n"
                    "Check that it is installed whole, and starts by hand."
                )
            time.sleep(0.02)
        yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            wrapper.communicate(timeout=_STOP_SECONDS)


def log_of(folders: Folders) -> Path:
    """Return the file that a running server's output goes to."""
    return folders.temp / "server.log"


def configured_url(url: str | None) -> str | None:
    """Return the address of the user's own server, or None if we are to start one. `$NAME` is a variable."""
    if url and url.startswith("$"):
        return os.environ.get(url[1:]) or None
    return url


def _process_options(folders: Folders, variables: dict[str, str]) -> dict[str, Any]:
    # By its TMPDIR, a later run finds a server whose wrapper was killed too.
    environment = {"PATH": os.defpath, "TMPDIR": str(folders.temp), "LC_ALL": "C"}
    return {"cwd": folders.workspace, "env": environment | variables}


def _unprivileged_user() -> dict[str, Any]:
    """Return the options of `Popen` that switch from root to `nobody`, or none for another user.

    PostgreSQL refuses to run as root, and no server that an agent talks to should.
    """
    if os.getuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
