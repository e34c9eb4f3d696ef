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
from typing import IO, Any

from parity.base import supervisor
from parity.base.errors import ParityError
from parity.base.event_loops import interruptible
from parity.base.secret_masking import SECRET_NAME, Secrets, passed_secrets

_QUOTED_LINES = 30
# The variables that say where the toolchains are, and how they reach their registries.
_TOOLCHAIN_VARIABLES = re.compile(
    r"PATH|HOME|USER|LANG|TZ|TMPDIR|(LC|XDG|SSL_CERT|UV|PIP|NPM_CONFIG|PYENV|NVM|VOLTA|ASDF|MISE)_\w+|\w+_PROXY"
    r"|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE|(CARGO|RUSTUP|JAVA|PNPM)_HOME|GO(PATH|ROOT|PROXY|PRIVATE|CACHE|MODCACHE)",
    re.IGNORECASE,
)
# These would replace the packages of an install, or put every version into one place.
_REDIRECTING_VARIABLES = re.compile(
    r"UV_(OVERRIDE|CONSTRAINT|EXCLUDE|RESOLUTION|PROJECT|PROJECT_ENVIRONMENT|WORKING_DIR(ECTORY)?|NO_SYNC)"
    r"|UV_(PIP_)?SYSTEM_PYTHON|PIP_(CONSTRAINT|REQUIREMENT|EDITABLE|TARGET|PREFIX|ROOT|USER|PYTHON|NO_DEPS)"
    r"|NPM_CONFIG_(GLOBAL|LOCATION|LOCAL_PREFIX|WORKSPACES?|DRY_RUN|PACKAGE_LOCK_ONLY)",
    re.IGNORECASE,
)
# git sets these while a hook runs. They would point every git command at the user's own repository.
_REPOSITORY_VARIABLES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)")


class CommandFailed(ParityError):
    """A command could not be started, or exited with an error."""


@dataclass(frozen=True)
class CommandRunner:
    """Runs the commands of an install, each with only the environment that it may see."""

    # The names of the user's variables that the config passes on.
    passed: Sequence[str] = ()
    # The descriptor of the folder's lock. The commands inherit it, so it is held until the last has ended.
    lock: int | None = None

    def run(self, words: Sequence[str | Path], folder: Path, stdin: str = "") -> str:
        """Return a command's stdout. It gets none of the user's keys, since it may run a package's code."""
        environment = {name: value for name, value in os.environ.items() if self._may_pass(name)}
        # The uv of our `uv` extra is installed beside this Python.
        beside_python = str(Path(sys.executable).parent)
        environment["PATH"] = environment.get("PATH", os.defpath) + os.pathsep + beside_python
        # In the sandbox an agent cannot write bytecode for itself.
        environment["UV_COMPILE_BYTECODE"] = "1"
        return self._run(words, folder, environment, stdin, _call_supervised)

    def git(self, folder: Path, *words: str | Path) -> str:
        """Return git's stdout. It gets the user's credentials, since it runs none of a repository's code."""
        environment = {
            name: value for name, value in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(name)
        }
        environment["GIT_TERMINAL_PROMPT"] = "0"
        return self._run(["git", *words], folder, environment, "", subprocess.call)

    def _may_pass(self, variable: str) -> bool:
        if variable in self.passed:
            return True
        if _REDIRECTING_VARIABLES.fullmatch(variable):
            return False
        return bool(_TOOLCHAIN_VARIABLES.fullmatch(variable)) and not SECRET_NAME.search(variable)

    def _run(
        self,
        words: Sequence[str | Path],
        folder: Path,
        env: Mapping[str, str],
        stdin: str,
        call: Callable[..., int],
    ) -> str:
        command = [str(word) for word in words]
        program = _find_program(command[0], env.get("PATH"))
        inherited = [] if self.lock is None else [self.lock]
        # The streams are files and not pipes, which a build's daemon would keep open.
        with TemporaryFile() as stdin_file, TemporaryFile() as stdout_file, TemporaryFile() as stderr_file:
            stdin_file.write(stdin.encode())
            stdin_file.seek(0)
            streams = {"stdin": stdin_file, "stdout": stdout_file, "stderr": stderr_file}
            try:
                with interruptible():
                    status = call([program, *command[1:]], cwd=folder, env=env, pass_fds=inherited, **streams)
            except OSError as error:
                raise CommandFailed(f"`{shlex.join(command)}` cannot be started: {error.strerror}.") from None
            stdout = _read_from_start(stdout_file)
            stderr = _read_from_start(stderr_file)
        if status:
            raise self._failure(command, status, stdout + stderr)
        return stdout.strip()

    def _failure(self, command: list[str], status: int, output: str) -> CommandFailed:
        """Return an error that quotes the end of the command's output, with any secret hidden."""
        lines = [f"  {line}" for line in output.splitlines() if line.strip()]
        text = "\n".join([f"`{shlex.join(command)}` exited with {status}.", *lines[-_QUOTED_LINES:]])
        secrets = Secrets(passed_secrets(self.passed))
        return CommandFailed(secrets.hide(text))


def _find_program(name: str, path: str | None) -> str:
    if "/" in name:
        return name
    program = shutil.which(name, path=path)
    if not program:
        hint = "Install it with: pip install 'agent-parity[uv]'" if name == "uv" else "Install it."
        raise ParityError(f'the program "{name}" was not found on PATH. {hint}')
    return program


def _read_from_start(file: IO[bytes]) -> str:
    file.seek(0)
    return os.fsdecode(file.read())


def _call_supervised(
    command: list[str], *, env: Mapping[str, str], pass_fds: list[int], **options: Any
) -> int:
    """Run a command as `subprocess.call` does, but under the supervisor.

    Every process that the command starts then ends with it, and with `parity`, however `parity` ends.
    """
    control, supervisor_end = socket.socketpair()
    with supervisor_end:
        process = subprocess.Popen(
            [*supervisor.BARE_PYTHON, supervisor.__file__, str(supervisor_end.fileno())],
            env={},
            pass_fds=[supervisor_end.fileno(), *pass_fds],
            start_new_session=True,
            **options,
        )
    try:
        with control, control.makefile() as reports:
            control.sendall(supervisor.order(command, dict(env)))
            word, _, rest = reports.readline().strip().partition(" ")
    finally:
        process.wait()
    if word == "error":
        raise OSError(None, rest)
    if not word:
        return -signal.SIGKILL  # The supervisor was killed before it could report.
    return int(rest)
