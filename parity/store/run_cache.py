"""Looking runs up in the store in the place of making them, and checking that this is sound."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.event_loops import gather_or_cancel
from parity.base.printable_text import counted, print_notice, short_list
from parity.base.validation import to_plain_data
from parity.compare.evidence import Evidence
from parity.compare.verdict import Judge
from parity.config.project import ProjectFolder, Rules
from parity.run.recording import Recording
from parity.run.runner import Run, Runner
from parity.run.stage import scripted_model
from parity.scenario.model import Scenario
from parity.store.runs import RunFolder, run_folders
from parity.store.snapshot import Snapshot

_LABELS = ("description", "tags", "milestone")
# The condition for reusing the runs of a command that saw, as it ended, that the agent had not been edited.
# Until then the condition is the files' edit times, since a killed command gets no chance to look.
_VERIFIED = "verified"
_collected: ContextVar[list[Recording]] = ContextVar("collected")


@dataclass
class _Agent:
    runner: Runner
    key: str
    edit_times: str
    # The runs of any other agent serve only to continue a stopped command.
    is_fully_known: bool
    # The folders whose runs may be reused, newest first.
    sources: list[RunFolder]


class _ReusedRun(NamedTuple):
    scenario: Scenario
    slot: str
    seconds: float


class RunCache:
    """Serves one command. Its n-th run of a scenario is the n-th stored one, so a rerun can tell noise."""

    def __init__(
        self, project: ProjectFolder, folder: RunFolder, runners: Iterable[Runner], snapshot: Snapshot
    ) -> None:
        self._root = project.root
        self._rules = Rules(compare=project.config.compare, masks=project.config.masks)
        self._folder = folder
        self._snapshot = snapshot
        self._times_asked = Counter[str]()
        self._reused = defaultdict[str, list[_ReusedRun]](list)
        self._agents: dict[str, _Agent] = {}
        for runner in runners:
            edit_times = snapshot.edit_times(runner.name, snapshot.fingerprint)
            is_fully_known = snapshot.is_fully_known(runner.name)
            agent = _Agent(runner, snapshot.reuse_key(runner), edit_times, is_fully_known, sources=[])
            self._agents[runner.name] = agent
            folder.allow_reuse(agent.key, edit_times)

    def find_stored_runs(self, scenarios: Iterable[str]) -> None:
        """Choose the folders to reuse runs from, and say what becomes of a command that was stopped."""
        folders = self._other_folders()
        for agent in self._agents.values():
            agent.sources = [folder for folder in folders if self._may_reuse(folder, agent)]
        stopped = self._stopped_command(folders)
        finished = set(scenarios).intersection(stopped.scenario_names if stopped else [])
        if stopped and finished:
            self._announce(stopped, len(finished))

    def discard_stored_runs(self) -> None:
        """Stop all reuse of these agents' earlier runs, or an old rerun could pass for a new run's noise."""
        for folder in self._other_folders():
            for agent in self._agents.values():
                folder.forbid_reuse(agent.key)
        for agent in self._agents.values():
            agent.sources = []
        self._times_asked.clear()

    @contextmanager
    def collect(self) -> Iterator[list[Recording]]:
        """Yield a list that gains each reusable run which the current task asks for."""
        runs: list[Recording] = []
        token = _collected.set(runs)
        try:
            yield runs
        finally:
            _collected.reset(token)

    async def run(self, runner: Runner, scenario: Scenario, run_anew: Run) -> Recording:
        """Return a stored run if one may stand in, and otherwise a new one."""
        agent = self._agents.get(runner.name)
        # The `version` command and a cassette each have a runner of their own under the same name.
        if agent is None or runner.model is not scripted_model or runner.agent is not agent.runner.agent:
            return await run_anew(runner, scenario)
        slot = self._next_slot(agent, scenario, is_warm=runner.may_be_warm)
        recording = _look_up(agent, slot)
        if recording:
            self._reused[runner.name].append(_ReusedRun(scenario, slot, recording.seconds))
        else:
            start = time.monotonic()
            recording = await run_anew(runner, scenario)
            # A busy machine can cause a timeout, and the next run should have its chance.
            if recording.void or recording.misses or recording.has_timed_out:
                return recording
            recording = replace(recording, slot=slot, seconds=round(time.monotonic() - start, 3))
        _collected.get([]).append(recording)
        return recording

    async def spot_check(self, run_anew: Run) -> str | None:
        """Make one reused run of each agent again. If one differs, stop all reuse and return what differs."""
        problems = await gather_or_cancel(*(self._spot_check(name, run_anew) for name in self._reused))
        for problem in problems:
            if problem:
                self.discard_stored_runs()
                return problem
        return None

    def close(self, now: Snapshot | None, *, is_finished: bool) -> None:
        """Decide whether later commands may reuse this one's runs. `now` is None if it could not be taken."""
        for agent in self._agents.values():
            if is_finished and not agent.is_fully_known:
                # Nothing is left to continue.
                for folder in run_folders(self._root):
                    folder.forbid_reuse(agent.key)
            elif now is None or not self._is_unedited(agent, now):
                self._folder.forbid_reuse(agent.key)
            elif self._folder.reuse_condition(agent.key) is not None:
                # On a full disk the edit times stay the condition, which is stricter.
                with suppress(ParityError):
                    self._folder.allow_reuse(agent.key, _VERIFIED)

    def _stopped_command(self, folders: list[RunFolder]) -> RunFolder | None:
        """Return the stopped command that this one continues, or else the last one if that was stopped."""
        for agent in self._agents.values():
            if agent.sources and not agent.is_fully_known:
                return agent.sources[0]
        last = next((folder for folder in folders if folder.manifest), None)
        return last if last and last.is_stopped else None

    def _announce(self, stopped: RunFolder, finished: int) -> None:
        continued = [name for name, agent in self._agents.items() if stopped in agent.sources]
        recorded = stopped.fingerprint
        if continued:
            only = "" if len(continued) == len(self._agents) else f", for {continued[0]} only"
            print_notice(
                f"Continuing the run that was stopped after {counted(finished, 'scenario')}{only}."
                " To start over, use --fresh."
            )
        elif recorded and recorded.agents.keys() == self._agents.keys():
            changed = short_list(recorded.changes(self._snapshot.fingerprint))
            reason = changed or "a file's time, the config or the environment"
            print_notice(f"The run that was stopped starts over, since {reason} changed.")

    def _is_unedited(self, agent: _Agent, now: Snapshot) -> bool:
        edit_times = now.edit_times(agent.runner.name, self._snapshot.fingerprint)
        return edit_times == agent.edit_times and now.reuse_key(agent.runner) == agent.key

    def _other_folders(self) -> list[RunFolder]:
        return [folder for folder in run_folders(self._root) if folder != self._folder]

    def _may_reuse(self, folder: RunFolder, agent: _Agent) -> bool:
        condition = folder.reuse_condition(agent.key)
        if agent.is_fully_known or condition is None:
            return condition in (_VERIFIED, agent.edit_times)
        name = agent.runner.name
        recorded = folder.fingerprint
        if not folder.is_stopped or recorded is None or recorded.changes(self._snapshot.fingerprint, name):
            return False
        return condition in (_VERIFIED, self._snapshot.edit_times(name, recorded))

    def _next_slot(self, agent: _Agent, scenario: Scenario, *, is_warm: bool) -> str:
        behaviour = {key: value for key, value in to_plain_data(scenario).items() if key not in _LABELS}
        request = f"{agent.key}-{jsontext.digest(behaviour)}-{'warm' if is_warm else 'cold'}"
        self._times_asked[request] += 1
        return f"{request}-{self._times_asked[request]}"

    async def _spot_check(self, name: str, run_anew: Run) -> str | None:
        agent = self._agents[name]
        reused = self._reused[name]
        # Any of the quicker half, so that in time all of those are checked.
        usual_seconds = median(run.seconds for run in reused)
        scenario = random.choice([run.scenario for run in reused if run.seconds <= usual_seconds])
        recordings = [_look_up(agent, run.slot) for run in reused if run.scenario == scenario]
        stored = [Evidence(recording.trace) for recording in recordings if recording]
        if not stored:
            return f"a stored run of {name} has gone"
        fresh = await run_anew(replace(agent.runner, may_be_warm=False), scenario)
        findings = Judge(self._rules).judge(stored, [Evidence(fresh.trace)]).findings
        return f"a stored run of {name} differs from a new one, at {findings[0].path}" if findings else None


def _look_up(agent: _Agent, slot: str) -> Recording | None:
    for folder in agent.sources:
        recording = folder.find_run(slot)
        if recording:
            return recording
    return None
