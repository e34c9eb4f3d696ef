"""A server from the system's package, which ends with this process, however that ends."""

import os
import pwd
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from parity.base.errors import ParityError
from parity.run.folders import Folders, throwaway_folders
from parity.run.process.output import last_words

# Its stdin closes when we are gone, even by kill -9.
_KEEPER = '"$@" & read -r _; kill -INT $!; wait'
_START_SECONDS = 60
_STOP_SECONDS = 10


@contextmanager
def server_folders() -> Iterator[Folders]:
    """Their `workspace` is the server's to write in."""
    with throwaway_folders() as folders:
        folders.workspace.chmod(0o700)
        if user := _user():
            folders.run.chmod(0o711)
            os.chown(folders.workspace, user["user"], user["group"])
        yield folders


def prepare(words: Sequence[str], folders: Folders) -> None:
    done = subprocess.run(
        words, capture_output=True, text=True, errors="replace", check=False, **_how(folders, {}) | _user()
    )
    if done.returncode:
        raise ParityError(
            f"{words[0]} failed: {' '.join(last_words(done.stderr, 3))}"
            '\nCheck its installation, or give the service a "url".'
        )


@contextmanager
def kept(
    words: Sequence[str],
    folders: Folders,
    is_ready: Callable[[], bool],
    *,
    as_us: bool = False,
    **variables: str,
) -> Iterator[None]:
    log = folders.temp / "server.log"
    with log.open("wb") as file:
        keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "sh", *words],
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=file,
            start_new_session=True,
            **_how(folders, variables) | ({} if as_us else _user()),
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if time.monotonic() > deadline:
                said = " ".join(last_words(log.read_text(errors="replace"), 3))
                raise ParityError(
                    f"{words[0]} did not start: {said}\nCheck that it is installed whole, and starts by hand."
                )
            time.sleep(0.02)
        yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            keeper.communicate(timeout=_STOP_SECONDS)


def given_url(url: str | None) -> str | None:
    """`$NAME` is a variable. Where that is not set, we start a server."""
    return (os.environ.get(url[1:]) or None) if url and url.startswith("$") else url


def _how(folders: Folders, variables: dict[str, str]) -> dict[str, Any]:
    # By TMPDIR, a later run finds a server whose keeper was killed too.
    environment = {"PATH": os.defpath, "TMPDIR": str(folders.temp), "LC_ALL": "C"}
    return {"cwd": folders.workspace, "env": environment | variables}


def _user() -> dict[str, Any]:
    """PostgreSQL refuses to run as root, and no server that an agent talks to should."""
    if os.getuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
