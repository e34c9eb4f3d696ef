"""Recording cassettes, and checking them for drift."""

from dataclasses import replace

from parity.base.errors import suggestion
from parity.base.printable_text import counted
from parity.base.storage import write_atomically
from parity.compare.expectations import missed_expectations
from parity.compare.facets.shared import Role
from parity.compare.judgement import Reason
from parity.config.project import ProjectFolder
from parity.model.dialects import DIALECTS
from parity.run.recording import Recording
from parity.run.services.route_learner import RouteLearner
from parity.run.upstream.client import UpstreamClient, UpstreamError
from parity.run.upstream.real_services import RealServices
from parity.store.cassettes.folder import CassetteFolder
from parity.store.cassettes.format import CassetteEntry
from parity.store.cassettes.record import UpstreamRecorder
from parity.store.cassettes.reply_shape import parse_reply, shape_changes, shape_of
from parity.suite.execute import run_info
from parity.suite.plan import Entry
from parity.suite.pool import Pool
from parity.suite.results import Outcome
from parity.suite.sides import Sides
from parity.suite.trial import Trial


def cassette_status(outcomes: list[Outcome]) -> int:
    """Return the exit status of `parity cassette record` or `drift`."""
    states = {outcome.state for outcome in outcomes}
    if "drifted" in states:
        return 1
    return 0 if states and states <= {"recorded", "unchanged"} else 3


class CassetteRecorder:
    def __init__(self, project: ProjectFolder, pool: Pool) -> None:
        self.client = UpstreamClient(project.upstream)
        self.services = RealServices(project.config.services)
        self._project = project
        self._pool = pool
        self._cassettes = CassetteFolder(project)

    async def record(self, entry: Entry) -> Outcome:
        """Run the reference against the real model, and store the cassette if a replay of it holds."""
        name = entry.name
        config = self._project.config
        runner = self._pool.runner(self._project, config.reference)
        reason = self.client.why_absent or self.services.why_absent or runner.why_not(entry.scenario)
        if reason:
            return Outcome(name, "skipped", [reason])
        forwarding = UpstreamRecorder(self.client, entry.scenario)
        async with self.services.visit() as visit:
            if visit.trouble:
                return Outcome(name, "refused", [visit.trouble])
            learner = RouteLearner(visit.ask)
            sources = dict.fromkeys(self.services.clients, learner.ask)
            asking = replace(runner, sources=sources, hide=self.services.redact)
            recording = await self._pool.run(*forwarding.of(asking))
        reason = visit.why_incomplete or _why_not_kept(forwarding, recording)
        if reason:
            return Outcome(name, "refused", [reason], run=run_info(recording, entry.scenario))

        path = self._cassettes.path(name)
        cassette = forwarding.cassette(learner.routes)
        is_first = not path.exists()
        if is_first:
            # A first cassette is stored even if it does not replay: it was paid for, and a mask can fix that.
            write_atomically(path, cassette.to_json())
        sides = Sides(self._pool, config, runner, cassettes=self._cassettes)
        trial = Trial(sides, name, entry.scenario, cassette)
        [replay] = await trial.run(Role.REFERENCE)
        if replay.misses:
            kept = "it is stored" if is_first else "the old cassette stays"
            miss = trial.judgement()
            return Outcome(name, "unsteady", [f"{kept}. In a replay, {miss.reason}"], miss.findings)
        write_atomically(path, cassette.to_json())
        return Outcome(name, "recorded", [counted(len(cassette.entries), "request")])

    async def check_drift(self, entry: Entry) -> Outcome:
        """Send the cassette's requests to the real model again, and report replies of another shape."""
        if self.client.why_absent:
            return Outcome(entry.name, "skipped", [self.client.why_absent])
        cassette = self._cassettes.load(entry.name)
        if isinstance(cassette, Reason):
            return Outcome(entry.name, "unchecked", [cassette.text])
        # An error that was retried says nothing of how the model replies.
        replies = [(index, each) for index, each in enumerate(cassette.entries) if not each.reply.status]
        found: list[str] = []
        try:
            for index, each in replies:
                found += [f"requests[{index}]: {change}" for change in await self._changes(each)]
        except UpstreamError as reason:
            return Outcome(entry.name, "drifted" if found else "unchecked", [*found, str(reason)])
        if found:
            return Outcome(entry.name, "drifted", found)
        if not replies:
            return Outcome(entry.name, "unchecked", ["it holds no reply"])
        return Outcome(entry.name, "unchanged", [counted(len(replies), "request")])

    async def _changes(self, entry: CassetteEntry) -> list[str]:
        sent = entry.sent
        dialects = {dialect.name: dialect for dialect in DIALECTS}
        if sent.dialect not in dialects:
            raise UpstreamError(f'there is no dialect "{sent.dialect}". {suggestion(sent.dialect, dialects)}')
        dialect = dialects[sent.dialect]
        body = sent.body.encode(errors="replace")
        response = await self.client.post(dialect, sent.path, sent.headers, body, stream=sent.stream)
        if response.trouble:
            raise UpstreamError(response.trouble)
        return shape_changes(entry.shape, shape_of(response, parse_reply(dialect(), response)))


def _why_not_kept(forwarding: UpstreamRecorder, recording: Recording) -> str | None:
    """Return why the run is no good as a cassette, if it is not."""
    scenario = forwarding.scenario
    trace = recording.trace
    last = forwarding.entries[-1].reply if forwarding.entries else None
    said = f": {str(last.body)[:300].strip()}" if last and last.status else ""
    if forwarding.trouble:
        return forwarding.trouble + said
    if last is None:
        return "the reference never reached the model"
    if last.status and not scenario.may_fail:
        return f"the upstream answered {last.status}{said}"
    phases = [ending.settle_phase for ending in trace.endings if ending.settle_phase != "completed"]
    if phases and not scenario.may_fail:
        return f'the run settled as {phases[0]}. Add "may_fail: true" if that is meant'
    misses = missed_expectations(scenario, trace)
    return f"the reference misses {misses[0]}" if misses else None
