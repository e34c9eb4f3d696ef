"""Whether an agent is known to be the one that an earlier run was made with."""

import glob
import os
import shutil
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.files import content_digest, files_under
from parity.base.patterns import fill
from parity.base.userfile import plain
from parity.config.agent import AgentConfig
from parity.config.services import services_digest
from parity.run.runner import Runner
from parity.trace.masking import scalars


@dataclass(frozen=True)
class Identity:
    digest: str
    # When each of its files last changed, which also tells of an edit that was undone.
    moments: list[tuple[int, int]]


def identity_of(runner: Runner) -> Identity | None:
    """None where a part of the agent could change unseen."""
    agent, release = runner.agent, runner.release
    if not isinstance(agent, AgentConfig):
        return None
    words = [*chain(*agent.commands.values()), *agent.env.values(), *scalars(agent.capabilities, "")]
    pieces = [piece for word in words for piece in word.replace("=", os.pathsep).split(os.pathsep)]
    named = [Path(fill(piece, {"root": str(runner.root)})) for piece in pieces]
    # Unlike that of Path, this test takes a word that is too long for a name.
    named = [path for path in named if path.is_absolute() and os.path.exists(path)]  # noqa: PTH110
    has_own_code = "{root}" in "".join([*words, *agent.home_files.values()]) or any(
        str(path) != agent.command[0] for path in named
    )
    if not (agent.inputs or (release and release.pin and not has_own_code)):
        return None
    files = [*_inputs(runner.name, agent, runner.root), *filter(Path.is_file, named)]
    # A script's first line finds its interpreter on PATH.
    programs = [shutil.which(each) for each in (agent.command[0], "node", "python3")]
    tools = [*map(Path, filter(None, programs)), *files_under(Path(__file__).parents[1])]
    made_of = [
        plain(agent),
        runner.sandbox and runner.sandbox.name,
        release.installation if release else None,
        [[str(path), content_digest(path)] for path in files],
        [[str(path), *_moment(path)] for path in tools],
        [os.environ.get(name) for name in ("PATH", *agent.pass_env)],
        [plain(list(runner.masks)), services_digest(runner.services, runner.root)],
    ]
    return Identity(jsontext.digest(made_of), [*map(_moment, files)])


def _inputs(name: str, agent: AgentConfig, root: Path) -> list[Path]:
    files = set[Path]()
    for pattern in agent.inputs:
        # A folder takes all that is in it.
        whole = pattern.removeprefix("{root}/").removesuffix("/**")
        matched = glob.glob(whole, root_dir=root, recursive=True)  # noqa: PTH207
        found = {file for each in matched if "__pycache__" not in each for file in files_under(root / each)}
        if not found:
            raise ParityError(
                f'agents.{name}.inputs: no file matches "{pattern}". Mend the pattern, or remove it.'
            )
        files |= found
    return sorted(files)


def _moment(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
