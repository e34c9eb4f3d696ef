"""Answering a pool's runs from the shelves, and checking that this is sound."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from parity.base import jsontext
from parity.base.event_loops import together
from parity.base.userfile import plain
from parity.compare.evidence import Evidence
from parity.compare.verdict import Judge
from parity.config.project import Rules
from parity.run.folders import remove_tree
from parity.run.recording import Recording
from parity.run.runner import Run, Runner
from parity.run.stage import scripted
from parity.scenario.model import Scenario
from parity.store.identity import identity_of
from parity.store.shelf import Shelf

_LABELS = ("description", "tags", "milestone")


class _Reuse(NamedTuple):
    scenario: Scenario
    slot: str
    seconds: float


class RunCache:
    """For one command. Its n-th run of a scenario is the n-th stored one, so that a rerun can tell noise."""

    def __init__(self, folder: Path, runners: Iterable[Runner], rules: Rules, *, fresh: bool) -> None:
        """With `fresh` all that is stored goes, or an old rerun could later pass for a new run's noise."""
        known = {runner.name: (runner, identity_of(runner)) for runner in runners}
        self._known = {name: (runner, identity) for name, (runner, identity) in known.items() if identity}
        self._shelves = {name: Shelf(folder / each.digest) for name, (_, each) in self._known.items()}
        self._rules = Rules(compare=rules.compare, masks=rules.masks)
        self._asked = Counter[tuple[Path, str]]()
        self._reused = defaultdict[str, list[_Reuse]](list)
        if fresh:
            self._forget()

    async def run(self, runner: Runner, scenario: Scenario, anew: Run) -> Recording:
        shelf = self._shelves.get(runner.name)
        # The `version` command and a cassette each have a runner of their own under the same name.
        if not shelf or runner.model is not scripted or runner.agent is not self._known[runner.name][0].agent:
            return await anew(runner, scenario)
        key = jsontext.digest({name: each for name, each in plain(scenario).items() if name not in _LABELS})
        key += "-warm" if runner.may_be_warm else ""
        self._asked[shelf.folder, key] += 1
        slot = f"{key}-{self._asked[shelf.folder, key]}"
        if stored := shelf.take(slot):
            self._reused[runner.name].append(_Reuse(scenario, slot, stored[1]))
            return stored[0]
        start = time.monotonic()
        recording = await anew(runner, scenario)
        # A busy machine can cause a timeout, and the next run should have its chance.
        if not (recording.void or recording.misses or recording.has_timed_out):
            shelf.put(slot, recording, time.monotonic() - start)
        return recording

    async def mismatch(self, anew: Run) -> str | None:
        """Makes one reused run of each agent again. If it differs, nothing stored is used from then on."""
        problems = await together(*(self._check(name, anew) for name in self._reused))
        if problem := next(filter(None, problems), None):
            self._forget()
        return problem

    def close(self) -> None:
        for name, (runner, identity) in self._known.items():
            try:
                is_same = identity_of(runner) == identity
            except (OSError, ValueError):
                is_same = False
            self._shelves[name].close(keeps_new=is_same)

    def _forget(self) -> None:
        for shelf in self._shelves.values():
            remove_tree(shelf.folder)
        self._asked.clear()

    async def _check(self, name: str, anew: Run) -> str | None:
        # Any of the quicker half, so that in time all of those are checked.
        usual = median(each.seconds for each in self._reused[name])
        chosen = random.choice([each for each in self._reused[name] if each.seconds <= usual])
        slots = [each.slot for each in self._reused[name] if each.scenario == chosen.scenario]
        stored = [Evidence(run[0].trace) for slot in slots if (run := self._shelves[name].take(slot))]
        fresh = await anew(replace(self._known[name][0], may_be_warm=False), chosen.scenario)
        if not stored:
            return f"a stored run of {name} has gone"
        findings = Judge(self._rules).judge(stored, [Evidence(fresh.trace)]).findings
        return f"a stored run of {name} differs from a new one, at {findings[0].path}" if findings else None
