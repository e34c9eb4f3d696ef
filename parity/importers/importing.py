"""`parity import`, from the files to the written scenarios."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.safe_text import counted, visible
from parity.base.storage import MB, shown, write_atomically
from parity.config.project import ProjectFolder
from parity.importers.checking import Checked, Checker
from parity.importers.drafting import Target, rebuild
from parity.importers.reading import LogReader
from parity.importers.redaction import Redactor
from parity.importers.sampling import Sample, shape_of
from parity.importers.session import LoggedSession
from parity.run.services.mcp import Mcp
from parity.scenario.loading import MAX_BYTES
from parity.suite.pool import Pool
from parity.suite.results import Outcome


@dataclass
class Harvest:
    """The sessions that were kept, with nothing private left in them."""

    reader: LogReader
    sessions: int
    shapes: int
    # Each with the number of sessions that it stands for.
    kept: list[tuple[LoggedSession, int]]
    replaced: Counter[str] = field(default_factory=Counter)


def harvest(paths: Sequence[Path], limit: int, patterns: Sequence[str]) -> Harvest:
    reader, sample, redactor = LogReader(), Sample(limit), Redactor(patterns)
    for session in reader.sessions(paths):
        sample.add(session)
    kept = sample.kept()
    for session, _ in kept:
        said = [[turn.prompt, *(reply.text for reply in turn.replies)] for turn in session.turns]
        session.digest = jsontext.digest([said, shape_of(session), [call.args for call in session.calls]])[:6]
        redactor.study(session)
    for session, _ in kept:
        redactor.redact(session)
    return Harvest(reader, sample.counts.total(), len(sample.counts), kept, redactor.counts)


class ScenarioWriter:
    def __init__(
        self, folder: Path, project: ProjectFolder | None, pool: Pool, *, wants_sandbox: bool
    ) -> None:
        self._folder, self._pool = folder, pool
        self._target, self._checker = Target(wants_sandbox=wants_sandbox), None
        # Why no scenario is played on a reference.
        self.why_unchecked: str | None = "there is no parity.toml here or above"
        if project:
            config = project.config
            servers = [
                Mcp(name, each, project.root) for name, each in config.services.items() if each.kind == "mcp"
            ]
            for server in servers:
                server.check()
            mcp = {server.name: [*server.tools()] for server in servers}
            self._target = Target(config.agents[config.reference].tools, mcp, wants_sandbox)
            try:
                self._checker = Checker(config, pool, pool.runner(project, config.reference), self._target)
                self.why_unchecked = None
            except ParityError as error:
                self.why_unchecked = f"it cannot start: {error}".rstrip(".")

    async def write_all(self, found: Harvest, advance: Callable[[str], None]) -> list[Outcome]:
        async def one(kept: tuple[LoggedSession, int]) -> Outcome:
            return await self._write(*kept, found.sessions)

        async with self._pool:
            return await self._pool.map(one, found.kept, lambda outcome: advance(outcome.state))

    async def _write(self, session: LoggedSession, alike: int, total: int) -> Outcome:
        path = self._folder / f"{_name(session)}.yaml"
        if path.exists():
            return Outcome(shown(path), "exists", ["it is left as it is"])
        try:
            rebuilt = rebuild(session, self._target)
            if len(rebuilt.scenario.to_yaml().encode()) > MAX_BYTES - MB:
                raise ValueError(f"a scenario holds at most {MAX_BYTES // MB} MB")
        except (ValueError, RecursionError) as error:
            why = (
                error.errors()[0]["msg"].removeprefix("Value error, ")
                if isinstance(error, ValidationError)
                else error
            )
            return Outcome(session.source, "refused", [str(why)])
        checked = (
            await self._checker.check(session, rebuilt) if self._checker else Checked(rebuilt, "written")
        )
        share = f" It stands for {alike:,} of {counted(total, 'session')}." if alike > 1 else ""
        scenario = checked.rebuilt.scenario.model_copy(
            update={"description": f"From {session.source}.{share}"}
        )
        notes = "".join(f"# {visible(gap)}\n" for gap in checked.rebuilt.gaps)
        write_atomically(path, notes + scenario.to_yaml())
        return Outcome(shown(path), checked.state, [*filter(None, [checked.remark]), *checked.rebuilt.gaps])


def _name(session: LoggedSession) -> str:
    prompt = session.turns[0].prompt.replace(session.folder or "\0", "").lower()
    words = re.findall(r"[a-z0-9]+", re.sub(r"\S*(@|redacted|\d{4})\S*", "", prompt))[:5]
    return f"{'-'.join(words)[:40].strip('-') or 'session'}-{session.digest}"
