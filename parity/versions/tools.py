"""Running git, npm, uv and an agent's build commands."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.secrets import SECRET_NAME, redactor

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
    # The tools inherit it, so that one which outlives `parity` still keeps others out of its folder.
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
        return self._run(words, folder, environment | {"PATH": path, "UV_COMPILE_BYTECODE": "1"}, stdin)

    def git(self, folder: Path, *words: str | Path) -> str:
        """It runs none of a repository's code, and may need the user's credentials."""
        environment = {name: value for name, value in os.environ.items() if not _REPOSITORY.fullmatch(name)}
        return self._run(["git", *words], folder, environment | {"GIT_TERMINAL_PROMPT": "0"}, "")

    def _run(self, words: Sequence[str | Path], folder: Path, env: Mapping[str, str], stdin: str) -> str:
        command = [*map(str, words)]
        if "/" not in command[0] and not shutil.which(command[0], path=env.get("PATH")):
            hint = (
                " Install it with: pip install 'agent-parity[uv]'" if command[0] == "uv" else " Install it."
            )
            raise ParityError(f'the program "{command[0]}" was not found on PATH.{hint}')
        # Files and not pipes, which a build's daemon would keep open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                status = subprocess.run(
                    command,
                    cwd=folder,
                    env=env,
                    input=stdin.encode(),
                    stdout=out,
                    stderr=err,
                    pass_fds=[] if self.lock is None else [self.lock],
                    check=False,
                ).returncode
            except OSError as error:
                raise ToolFailed(f"`{shlex.join(command)}` cannot be started: {error.strerror}.") from None
            out.seek(0)
            err.seek(0)
            printed, said = os.fsdecode(out.read()), os.fsdecode(err.read())
        if status:
            lines = [f"  {line}" for line in (printed + said).splitlines() if line.strip()][-_QUOTED_LINES:]
            text = "\n".join([f"`{shlex.join(command)}` exited with {status}.", *lines])
            raise ToolFailed(redactor(self.passed)(text))
        return printed.strip()
