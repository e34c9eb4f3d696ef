"""An agent's environment, built from nothing."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.patterns import fill
from parity.base.secret_masking import passed_secrets, secrets_in_variable
from parity.config.agent import AgentConfig, AgentTraits
from parity.model.cloud_environment import with_cloud_variables
from parity.model.dialects import provider_variables
from parity.run.folders import Folders

LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
_SAMPLE_SUFFIXES = (".example", ".sample", ".template")


def build_environment(agent: AgentConfig, folders: Folders, places: Mapping[str, str]) -> dict[str, str]:
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "LANG": LOCALE,
        "LC_ALL": LOCALE,
        "TZ": "UTC",
        "HOME": str(folders.home),
        "TMPDIR": str(folders.temp),
        "XDG_CONFIG_HOME": str(folders.home / ".config"),
        "XDG_CACHE_HOME": str(folders.home / ".cache"),
        "XDG_DATA_HOME": str(folders.home / ".local/share"),
        "XDG_STATE_HOME": str(folders.home / ".local/state"),
        "XDG_RUNTIME_DIR": str(folders.temp),
        # The sandbox would refuse these checks, and the tool that ran npm or pip would not count as tried.
        "NPM_CONFIG_UPDATE_NOTIFIER": "false",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        # Refused, it would try again for ten seconds at each exit.
        "CREWAI_DISABLE_TELEMETRY": "true",
    }
    environment |= with_cloud_variables(
        provider_variables(places["base_url"]), agent.cloud, places["base_url"]
    )
    environment |= {name: os.environ[name] for name in agent.pass_env if name in os.environ}
    return environment | {name: fill(value, places) for name, value in agent.env.items()}


def machine_folders(command: Sequence[str], root: Path) -> list[tuple[str, Path]]:
    """Return the folders that differ from one machine to the next, each with its placeholder's name."""
    folders = {"ROOT": root, "USER_HOME": Path.home()}
    for index, word in enumerate(command):
        path = Path(os.path.normpath(fill(word, {"root": str(root)})))
        if path.is_absolute() and not path.is_relative_to(root) and len(path.parts) > 3:
            if index == 0 and (path.parents[1] / "pyvenv.cfg").exists():
                folders["VENV"] = path.parents[1]
            elif index and os.path.isfile(path):  # noqa: PTH113
                folders.setdefault("AGENT", path.parent)
    return [*folders.items()]


def given_secrets(agent: AgentTraits, root: Path) -> Iterator[str]:
    """Yield the secrets that an agent is given by its config, or may load from a `.env` file."""
    if isinstance(agent, AgentConfig):
        yield from passed_secrets(agent.pass_env)
    for file in _dotenv_files(agent, root):
        with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
            from dotenv.parser import parse_stream

            for variable in parse_stream(stream):
                yield from secrets_in_variable(variable.key or "", variable.value or "")


def _dotenv_files(agent: AgentTraits, root: Path) -> list[Path]:
    """Return the `.env` files in the project's root, and on the way to each path in the agent's command."""
    folders = {root}
    files = set()
    command = agent.command if isinstance(agent, AgentConfig) else []
    for word in command:
        # The path may be an option's value, as in `--env-file=PATH`.
        path = Path(fill(word, {"root": str(root)}).rpartition("=")[2])
        if path.is_relative_to(root):
            folders |= {folder for folder in (path, *path.parents) if folder.is_relative_to(root)}
            if path.suffix == ".env":
                files.add(path)
    for folder in folders:
        files |= {file for file in folder.glob(".env*") if file.suffix not in _SAMPLE_SUFFIXES}
    return list(filter(os.path.isfile, files))


def find_program(name: str, agent: AgentConfig, word: str, root: Path) -> str:
    """Return the path of a command's first word. Raise if there is none, so that no agent is blamed."""
    program = fill(word, {"root": str(root)})
    if "{workspace}" in word or "{home}" in word:
        return word
    search_path = fill(agent.env.get("PATH", os.environ.get("PATH", os.defpath)), {"root": str(root)})
    if "/" in program and not program.startswith("/"):
        if (root / program).exists():
            raise ParityError(
                f'agents.{name}: the agent starts in an empty workspace, where "{word}" does not exist. '
                f'Write "{{root}}/{word.removeprefix("./")}".'
            )
        return word  # The scenario's files may hold it.
    found = shutil.which(program, path=search_path)
    if found:
        return str(Path(found).absolute())
    if "/" in program and Path(program).is_file():
        raise ParityError(
            f'agents.{name}: "{program}" is not executable. Use chmod +x, or name its interpreter.'
        )
    where = "" if "/" in program else " on PATH"
    raise ParityError(
        f'agents.{name}: the program "{program}" was not found{where}. Install it, or fix "command".'
    )


def check_skip_allowed(subject: str, missing: str | None) -> None:
    """Raise if a program is `missing` and no skip is allowed. Otherwise its scenarios are skipped."""
    if missing and os.environ.get("PARITY_REQUIRE_ALL") == "1":
        raise ParityError(
            f"{subject} {missing}, and PARITY_REQUIRE_ALL=1 allows no skip."
            " Install it, or unset that variable."
        )
