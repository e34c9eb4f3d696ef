"""Running git, npm, uv and an agent's build commands."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from parity.base import supervisor
from parity.base.errors import ParityError
from parity.base.event_loops import interruptible
from parity.base.secrets import SECRET_NAME, Secrets, passed_secrets

_QUOTED_LINES = 30
# Where the toolchains are, and how they reach their registries.
_SETTINGS = re.compile(
    r"PATH|HOME|USER|LANG|TZ|TMPDIR|(LC|XDG|SSL_CERT|UV|PIP|NPM_CONFIG|PYENV|NVM|VOLTA|ASDF|MISE)_\w+|\w+_PROXY"
    r"|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE|(CARGO|RUSTUP|JAVA|PNPM)_HOME|GO(PATH|ROOT|PROXY|PRIVATE|CACHE|MODCACHE)",
    re.IGNORECASE,
)
# Set while a hook runs, these would turn every git command on the user's own repository.
_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)")


class ToolFailed(ParityError):
    """A tool ran, and said no."""


@dataclass(frozen=True)
class Tools:
    # The user's variables that the config passes on.
    passed: Sequence[str] = ()
    # The tools inherit it, so that others stay out of its folder until the last of them has ended.
    lock: int | None = None

    def run(self, words: Sequence[str | Path], folder: Path, stdin: str = "") -> str:
        """For what may run a package's code, and so is not given the user's keys. Returns its stdout."""
        environment = {
            name: value
            for name, value in os.environ.items()
            if name in self.passed or (_SETTINGS.fullmatch(name) and not SECRET_NAME.search(name))
        }
        # The extra's uv is beside this Python. In the sandbox an agent cannot write bytecode for itself.
        path = os.pathsep.join([environment.get("PATH", os.defpath), str(Path(sys.executable).parent)])
        return self._run(
            words, folder, environment | {"PATH": path, "UV_COMPILE_BYTECODE": "1"}, stdin, _supervised
        )

    def git(self, folder: Path, *words: str | Path) -> str:
        """It runs none of a repository's code, and may need the user's credentials."""
        environment = {name: value for name, value in os.environ.items() if not _REPOSITORY.fullmatch(name)}
        return self._run(
            ["git", *words], folder, environment | {"GIT_TERMINAL_PROMPT": "0"}, "", subprocess.call
        )

    def _run(
        self,
        words: Sequence[str | Path],
        folder: Path,
        env: Mapping[str, str],
        stdin: str,
        call: Callable[..., int],
    ) -> str:
        command = [*map(str, words)]
        program = command[0] if "/" in command[0] else shutil.which(command[0], path=env.get("PATH"))
        if not program:
            hint = (
                " Install it with: pip install 'agent-parity[uv]'" if command[0] == "uv" else " Install it."
            )
            raise ParityError(f'the program "{command[0]}" was not found on PATH.{hint}')
        # Files and not pipes, which a build's daemon would keep open.
        with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
            given.write(stdin.encode())
            given.seek(0)
            inherited = [] if self.lock is None else [self.lock]
            options = {"cwd": folder, "stdin": given, "stdout": out, "stderr": err}
            try:
                with interruptible():
                    status = call([program, *command[1:]], env=env, pass_fds=inherited, **options)
            except OSError as error:
                raise ToolFailed(f"`{shlex.join(command)}` cannot be started: {error.strerror}.") from None
            out.seek(0)
            err.seek(0)
            printed, said = os.fsdecode(out.read()), os.fsdecode(err.read())
        if status:
            lines = [f"  {line}" for line in (printed + said).splitlines() if line.strip()][-_QUOTED_LINES:]
            text = "\n".join([f"`{shlex.join(command)}` exited with {status}.", *lines])
            raise ToolFailed(Secrets(passed_secrets(self.passed)).hide(text))
        return printed.strip()


def _supervised(command: list[str], *, env: Mapping[str, str], pass_fds: list[int], **options: Any) -> int:
    """Like `subprocess.call`, but all that it starts ends with it, and with `parity`, however that ends."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [*supervisor.BARE_PYTHON, supervisor.__file__, str(theirs.fileno())],
            env={},
            pass_fds=[theirs.fileno(), *pass_fds],
            start_new_session=True,
            **options,
        )
    try:
        with ours, ours.makefile() as reports:
            ours.sendall(supervisor.order(command, dict(env)))
            word, _, rest = reports.readline().strip().partition(" ")
    finally:
        process.wait()
    if word == "error":
        raise OSError(None, rest)
    return int(rest) if word else -signal.SIGKILL
