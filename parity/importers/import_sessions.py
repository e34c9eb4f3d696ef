"""The two stages of `parity import`: load and redact the sessions, then write a scenario for each."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.printable_text import counted, visible
from parity.base.storage import MB, display_path, write_atomically
from parity.config.project import ProjectFolder
from parity.importers.log_reader import LogReader
from parity.importers.redaction import Redactor
from parity.importers.replay_check import ReplayChecker, ReplayResult
from parity.importers.scenario_builder import ScenarioDraft, TargetProject, build_scenario
from parity.importers.session import LoggedSession
from parity.importers.session_sampler import SessionSampler, shape_of
from parity.run.services.mcp import Mcp
from parity.scenario.loading import MAX_BYTES
from parity.suite.pool import Pool
from parity.suite.results import Outcome


@dataclass
class LoadedSessions:
    """The sessions that were chosen from the logs, already redacted, with counts for the report."""

    reader: LogReader
    # How many sessions the logs held, and how many different shapes those have.
    sessions: int
    shapes: int
    # Each chosen session, with the number of sessions of its shape.
    kept: list[tuple[LoggedSession, int]]
    # The number of private values that were replaced, by kind.
    replaced: Counter[str] = field(default_factory=Counter)


def load_sessions(paths: Sequence[Path], limit: int, patterns: Sequence[str]) -> LoadedSessions:
    """Read the logs, choose up to `limit` sessions, and redact those. `patterns` match more to redact."""
    reader = LogReader()
    sampler = SessionSampler(limit)
    for session in reader.sessions(paths):
        sampler.add(session)
    kept = sampler.kept()
    redactor = Redactor(patterns)
    for session, _ in kept:
        session.digest = _digest(session)
        redactor.scan(session)
    for session, _ in kept:
        redactor.redact(session)
    return LoadedSessions(reader, sampler.counts.total(), len(sampler.counts), kept, redactor.counts)


def _digest(session: LoggedSession) -> str:
    texts = []
    for turn in session.turns:
        texts.append([turn.prompt, *(reply.text for reply in turn.replies)])
    arguments = [call.args for call in session.calls]
    return jsontext.digest([texts, shape_of(session), arguments])[:6]


class ScenarioWriter:
    """Writes a scenario file for each session. In a project, it first plays the scenario on the reference."""

    def __init__(
        self, folder: Path, project: ProjectFolder | None, pool: Pool, *, wants_sandbox: bool
    ) -> None:
        self._folder = folder
        self._pool = pool
        self._checker: ReplayChecker | None = None
        # Why the scenarios are not played on a reference. None if they are.
        self.why_unchecked: str | None = None
        if project is None:
            self._target = TargetProject(wants_sandbox=wants_sandbox)
            self.why_unchecked = "there is no parity.toml here or above"
            return
        config = project.config
        self._target = TargetProject(
            config.agents[config.reference].tools, _mcp_tools(project), wants_sandbox
        )
        try:
            self._checker = ReplayChecker(config, pool, pool.runner(project, config.reference), self._target)
        except ParityError as error:
            self.why_unchecked = f"it cannot start: {error}".rstrip(".")

    async def write_all(self, loaded: LoadedSessions, advance: Callable[[str], None]) -> list[Outcome]:
        """Write every scenario, and call `advance` with the state of each as it is done."""

        async def write_one(kept: tuple[LoggedSession, int]) -> Outcome:
            session, same_shape_count = kept
            return await self._write(session, same_shape_count, loaded.sessions)

        async with self._pool:
            return await self._pool.map(write_one, loaded.kept, lambda outcome: advance(outcome.state))

    async def _write(self, session: LoggedSession, same_shape_count: int, total_count: int) -> Outcome:
        path = self._folder / f"{_scenario_name(session)}.yaml"
        if path.exists():
            return Outcome(display_path(path), "exists", ["it is left as it is"])
        try:
            draft = build_scenario(session, self._target)
            _check_size(draft)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            return Outcome(session.source, "refused", [reason])
        except (ValueError, RecursionError) as error:
            return Outcome(session.source, "refused", [str(error)])

        if self._checker:
            result = await self._checker.check(session, draft)
        else:
            result = ReplayResult(draft, "written")

        description = f"From {session.source}."
        if same_shape_count > 1:
            description += f" It stands for {same_shape_count:,} of {counted(total_count, 'session')}."
        scenario = result.draft.scenario.model_copy(update={"description": description})
        gaps = result.draft.gaps
        comments = "".join(f"# {visible(gap)}\n" for gap in gaps)
        write_atomically(path, comments + scenario.to_yaml())
        remarks = [result.remark] if result.remark else []
        return Outcome(display_path(path), result.state, remarks + gaps)


def _mcp_tools(project: ProjectFolder) -> dict[str, list[str]]:
    """Return the tool names of each MCP server that the project declares."""
    tools = {}
    for name, service in project.config.services.items():
        if service.kind == "mcp":
            server = Mcp(name, service, project.root)
            server.check()
            tools[server.name] = list(server.tools())
    return tools


def _check_size(draft: ScenarioDraft) -> None:
    # One MB is left for the description, the comments and the replies of services.
    if len(draft.scenario.to_yaml().encode()) > MAX_BYTES - MB:
        raise ValueError(f"a scenario holds at most {MAX_BYTES // MB} MB")


def _scenario_name(session: LoggedSession) -> str:
    """Return the first words of the prompt, without addresses, redacted values and ids, and the digest."""
    prompt = session.turns[0].prompt.replace(session.folder or "\0", "")
    prompt = re.sub(r"\S*(@|redacted|\d{4})\S*", "", prompt.lower())
    words = re.findall(r"[a-z0-9]+", prompt)[:5]
    slug = "-".join(words)[:40].strip("-") or "session"
    return f"{slug}-{session.digest}"
