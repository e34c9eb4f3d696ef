"""Shrinking and confirming an example that diverged, and saving a scenario for each new cause."""

import math
import time
from itertools import islice
from pathlib import Path

from parity.base.event_loops import gather_or_cancel
from parity.compare.judgement import Judgement, Reason, ReasonCode
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.erratic_tools import erratic_tools, without_tools
from parity.fuzz.scenario_files import Saved, file_stem, save
from parity.fuzz.symptoms import DIVERGENCE, KnownCauses, Symptom
from parity.generate.shrinking import size, smaller
from parity.scenario.model import Scenario
from parity.suite.trial import Trial
from parity.suite.warm_starts import may_race

# Tries for one cause. The finding mostly points at its step, and then a few are enough.
_SHRINK_BUDGET = 40
# Once a try has failed, the next ones probably will too. Cold runs cost too much to make them on a guess.
_MOST_TRIES_AT_ONCE = 4
# A pair that differs in everything should not fill a folder, or spend all its time on one kind.
_MAX_AT_ONE_PLACE = 12
# A race in the candidate can fall the same way twice.
_RACE_CONFIRMATIONS = 4
_NOT_REPEATED = "this did not show the same way when it was run again"
_STOPPED = "the campaign was stopped before this was shrunk and confirmed"
_HANG_DESCRIPTION = "Found by parity fuzz. Only one agent came to an end."


class Causes:
    def __init__(self, attempts: Attempts, out: Path, flaky_folder: Path) -> None:
        self.found: list[Saved] = []
        self.flaky: list[Saved] = []
        # Findings that were not followed up, because their place already had its share of causes.
        self.passed_over = 0
        self.deadline = math.inf
        # No example that calls one of these is examined.
        self.erratic_tools: set[str] = set()
        self._attempts = attempts
        self._out, self._flaky_folder = out, flaky_folder
        self._known = KnownCauses()
        self._places: list[tuple[str, ...]] = []
        self._flaky_places: set[tuple[str, ...]] = set()
        self._waived: set[str] = set()

    def learn(self, attempt: Attempt, path: Path, scenario: Scenario) -> None:
        """Take a scenario that the user already has as accounting for what it shows."""
        if attempt.judgement.verdict in ("diverged", "waived"):
            self._known.add_shrunk(attempt.symptoms)
            self._waived.update(each.cause for each in attempt.symptoms if not each.is_open)
            judgement = attempt.judgement.model_copy(update={"reason": "this was known before the campaign"})
            self.found.append(Saved(path, scenario, judgement, attempt.trial))

    def reopens_a_waived_cause(self, attempt: Attempt) -> bool:
        """Return whether the attempt diverges by a cause that is waived, but only in another scenario."""
        return any(each.cause in self._waived for each in _open_symptoms(attempt))

    def has_news(self, attempt: Attempt) -> bool:
        return bool(self._unknown_symptoms(attempt))

    def repeated_cause(self, attempt: Attempt) -> str | None:
        """Return a cause's id if the attempt's only news is that more sets off causes which are known."""
        causes = [symptom.cause for symptom in self._unknown_symptoms(attempt)]
        return causes[0] if causes and all(map(self._known.has_cause, causes)) else None

    async def examine(self, attempt: Attempt) -> None:
        if not self.has_news(attempt):
            return
        attempt = await self._attempts.with_noise_marked(attempt)
        noise = _noise(attempt)
        if attempt.is_cold and noise:
            self._report_flaky(attempt, noise)
            await self._note_erratic_tools(attempt)
        elif any(symptom.place not in self._flaky_places for symptom in noise):
            # What the quick runs showed may come from their shortcuts.
            await self.examine(await self._attempts.run_cold(attempt.scenario))
            return
        while new := self._unknown_symptoms(attempt):
            if self._places.count(new[0].place) >= _MAX_AT_ONE_PLACE:
                self.passed_over += 1
            elif not await self._shrink_and_confirm(attempt, new[0]):
                await self._examine_cold(attempt)
                return
            self._known.add_examined(new[0])

    def keep_as_it_is(self, attempt: Attempt) -> None:
        new = self._unknown_symptoms(attempt)
        if self.repeated_cause(attempt):
            self.passed_over += 1
        elif new:
            self._keep_unconfirmed(attempt, new[0])

    def report_hang(self, trial: Trial, why: str) -> None:
        """Report a scenario that only one agent has ended, although the other's timeout has not come."""
        judgement = Judgement.of(Reason(ReasonCode.NOT_REPEATED, why))
        path, scenario = save(Attempt(trial, judgement), _HANG_DESCRIPTION, self._flaky_folder, "hang")
        self.flaky.append(Saved(path, scenario, judgement, None))

    async def _note_erratic_tools(self, attempt: Attempt) -> None:
        """Try each suspect without the others, so that a sound tool stays in the search."""
        suspects = _suspected_tools(attempt)
        for tool in sorted(suspects):
            if alone := without_tools(attempt.scenario, suspects - {tool}):
                tried = await self._attempts.with_noise_marked(await self._attempts.run_cold(alone))
                self.erratic_tools |= _suspected_tools(tried)

    async def _examine_cold(self, attempt: Attempt) -> None:
        """Start over with cold runs, since quick ones have twice shown what a cold one has not."""
        cold = await self._attempts.run_cold(attempt.scenario)
        if not self.has_news(cold):
            self._attempts.false_leads += 1
        await self.examine(cold)

    def _keep_unconfirmed(self, attempt: Attempt, symptom: Symptom) -> None:
        if attempt.is_cold:
            self._save(attempt, symptom, _STOPPED)
        elif self._known.has_cause(symptom.cause):
            self.passed_over += 1
        else:
            self._report_flaky(attempt, [symptom], _STOPPED)

    def _unknown_symptoms(self, attempt: Attempt) -> list[Symptom]:
        if any(call.tool in self.erratic_tools for call in attempt.scenario.calls):
            return []
        return [symptom for symptom in _open_symptoms(attempt) if symptom not in self._known]

    def _same_symptom(self, attempt: Attempt, symptom: Symptom) -> Symptom | None:
        """Return the symptom as another run shows it, if that run does."""
        # A divergence shows that it is a known one only once it is small. Others must not shrink into one.
        shown = _open_symptoms(attempt) if symptom.place == DIVERGENCE else self._unknown_symptoms(attempt)
        return next((each for each in shown if each.place == symptom.place), None)

    async def _shrink_and_confirm(self, attempt: Attempt, symptom: Symptom) -> bool:
        """Report the symptom as a cause or as flaky. Return False instead if no cold run has shown it."""
        tried: set[str] = set()
        is_cold = attempt.is_cold
        try:
            while better := await self._shrink_once(attempt, symptom, tried, is_cold=is_cold):
                attempt, symptom = better
            if self._is_repeat(attempt, symptom):
                self._known.add_shrunk(attempt.symptoms)
                return True
            for _ in range(_RACE_CONFIRMATIONS if may_race(attempt.scenario) else 1):
                confirmed = await self._attempts.repeat_cold(attempt)
                steady = self._same_symptom(confirmed, symptom)
                if not steady:
                    break
                attempt, symptom = confirmed, steady
        except BaseException:
            # Ctrl-C keeps the smallest version so far.
            self._keep_unconfirmed(attempt, symptom)
            raise
        if steady:
            self._save(attempt, symptom, None)
        elif confirmed.judgement.verdict == "flaky":
            self._report_flaky(confirmed, [symptom])
        elif attempt.is_cold:
            self._report_flaky(attempt, [symptom])
        else:
            return False
        return True

    async def _shrink_once(
        self, attempt: Attempt, symptom: Symptom, tried: set[str], *, is_cold: bool
    ) -> tuple[Attempt, Symptom] | None:
        """Return the first smaller scenario's attempt that still shows the symptom."""
        by_text = (
            (scenario.to_yaml(), scenario)
            for scenario in smaller(attempt.scenario, symptom.finding, attempt.served)
            if size(scenario) < size(attempt.scenario)
        )
        untried = (each for each in by_text if each[0] not in tried)
        at_once = 1
        while len(tried) < _SHRINK_BUDGET and time.monotonic() < self.deadline:
            batch = dict(islice(untried, at_once))
            if not batch:
                break
            runs = (self._attempts.run_once(scenario, is_cold=is_cold) for scenario in batch.values())
            for text, outcome in zip(batch, await gather_or_cancel(*runs), strict=True):
                tried.add(text)
                if still_shown := self._same_symptom(outcome, symptom):
                    return outcome, still_shown
            at_once = 1 if is_cold else min(2 * at_once, _MOST_TRIES_AT_ONCE)
        return None

    def _is_repeat(self, attempt: Attempt, symptom: Symptom) -> bool:
        return symptom in self._known or self._known.has_trigger_of(attempt.symptoms)

    def _save(self, attempt: Attempt, symptom: Symptom, reason: str | None) -> None:
        is_repeat = self._is_repeat(attempt, symptom)
        # All that so small a scenario shows is taken as one cause, and is in the one file.
        self._known.add_shrunk(attempt.symptoms)
        if is_repeat:
            return
        self._places.append(symptom.place)
        # Its own finding first, since another cause may be in every scenario.
        findings = sorted(attempt.judgement.findings, key=lambda finding: finding is not symptom.finding)
        judgement = attempt.judgement.model_copy(update={"findings": findings, "reason": reason})
        path, scenario = save(attempt, _description(symptom), self._out, _stem_of(attempt.scenario, symptom))
        self.found.append(Saved(path, scenario, judgement, attempt.trial))

    def _report_flaky(self, attempt: Attempt, symptoms: list[Symptom], why: str = _NOT_REPEATED) -> None:
        """Report the attempt once, for those of the symptoms whose places have not been reported."""
        new = {each.place: each for each in symptoms if each.place not in self._flaky_places}
        if new:
            self._flaky_places.update(new)
            first = next(iter(new.values()))
            stem = f"flaky-{_stem_of(attempt.scenario, first)}"
            path, scenario = save(attempt, _description(first), self._flaky_folder, stem)
            findings = [each.finding.model_copy(update={"flaky": True}) for each in new.values()]
            reason = Reason(ReasonCode.NOT_REPEATED, why)
            judgement = Judgement.of(reason, findings, proposed_masks=attempt.judgement.proposed_masks)
            self.flaky.append(Saved(path, scenario, judgement, None))


def _stem_of(scenario: Scenario, symptom: Symptom) -> str:
    """Name a scenario by the facet that differs, by what is unusual in it, and by its last tool."""
    features = sorted(each.removeprefix("stream ") for each in symptom.features)
    return file_stem([symptom.finding.facet, *features[:2], *(call.tool for call in scenario.calls[-1:])])


def _noise(attempt: Attempt) -> list[Symptom]:
    return [each for each in attempt.symptoms if each.finding.blocks and each.finding.flaky]


def _suspected_tools(attempt: Attempt) -> set[str]:
    return erratic_tools(attempt.scenario, [each.finding for each in _noise(attempt)])


def _open_symptoms(attempt: Attempt) -> list[Symptom]:
    if attempt.judgement.verdict != "diverged":
        return []
    return [each for each in attempt.symptoms if each.is_open]


def _description(symptom: Symptom) -> str:
    return f"Found by parity fuzz. The agents differed at {symptom.finding.path}."
