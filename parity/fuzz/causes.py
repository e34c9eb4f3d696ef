"""Shrinking and confirming an example that diverged, and saving a scenario for each new cause."""

import math
import re
import time
from pathlib import Path
from typing import Any

from parity.base.printable_text import visible
from parity.base.storage import display_path, write_atomically
from parity.compare.evidence import why_incomplete
from parity.compare.facets.shared import Finding
from parity.compare.judgement import Judgement, Reason, ReasonCode
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.symptoms import DIVERGENCE, KnownCauses, Symptom
from parity.generate.shrinking import size, smaller
from parity.scenario.model import Scenario
from parity.suite.results import Result
from parity.suite.warm_starts import may_race

# Tries for one cause. The finding mostly points at its step, and then a few are enough.
_SHRINK_BUDGET = 40
# A pair that differs in everything should not fill a folder, or spend all its time on one kind.
_MAX_AT_ONE_PLACE = 12
# A race in the candidate can fall the same way twice.
_RACE_CONFIRMATIONS = 4
_NOT_REPEATED = "this did not show the same way when it was run again"
_STOPPED = "the campaign was stopped before this was shrunk and confirmed"


class Causes:
    def __init__(self, attempts: Attempts, out: Path, flaky_folder: Path) -> None:
        self.found: list[Result] = []
        self.flaky: list[Result] = []
        # Findings that were not followed up, because their place already had its share of causes.
        self.passed_over = 0
        self.deadline = math.inf
        self._attempts = attempts
        self._out, self._flaky_folder = out, flaky_folder
        self._known = KnownCauses()
        self._places: list[tuple[str, ...]] = []
        self._flaky_places: set[tuple[str, ...]] = set()

    def learn(self, attempt: Attempt, name: str, file: str | None) -> None:
        """Take a scenario that the user already has as accounting for what it shows."""
        if attempt.judgement.verdict in ("diverged", "waived"):
            self._known.add_shrunk(attempt.symptoms)
            reason = "this was known before the campaign"
            self.found.append(
                Result.judged(attempt.judgement, name, attempt.scenario, file=file, reason=reason)
            )

    def has_news(self, attempt: Attempt) -> bool:
        return bool(self._unknown_symptoms(attempt))

    async def examine(self, attempt: Attempt) -> None:
        if not self.has_news(attempt):
            return
        attempt = await self._attempts.with_noise_marked(attempt)
        noise = [each for each in attempt.symptoms if each.finding.blocks and each.finding.flaky]
        if attempt.is_cold:
            for symptom in noise:
                self._report_flaky(attempt, symptom)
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
        if new:
            self._keep_unconfirmed(attempt, new[0])

    async def _examine_cold(self, attempt: Attempt) -> None:
        """Start over with cold runs, since quick ones have twice shown what a cold one has not."""
        cold = await self._attempts.run_cold(attempt.scenario)
        if not self.has_news(cold):
            self._attempts.false_leads += 1
        await self.examine(cold)

    def _keep_unconfirmed(self, attempt: Attempt, symptom: Symptom) -> None:
        if attempt.is_cold:
            self._save(attempt, symptom, _STOPPED)
        else:
            self._report_flaky(attempt, symptom, _STOPPED)

    def _unknown_symptoms(self, attempt: Attempt) -> list[Symptom]:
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
            self._report_flaky(confirmed, symptom)
        elif attempt.is_cold:
            self._report_flaky(attempt, symptom)
        else:
            return False
        return True

    async def _shrink_once(
        self, attempt: Attempt, symptom: Symptom, tried: set[str], *, is_cold: bool
    ) -> tuple[Attempt, Symptom] | None:
        for scenario in smaller(attempt.scenario, symptom.finding, attempt.served):
            if len(tried) >= _SHRINK_BUDGET or time.monotonic() > self.deadline:
                break
            if size(scenario) >= size(attempt.scenario):
                continue
            text = scenario.to_yaml()
            if text not in tried:
                tried.add(text)
                outcome = await self._attempts.run_once(scenario, is_cold=is_cold)
                still_shown = self._same_symptom(outcome, symptom)
                if still_shown:
                    return outcome, still_shown
        return None

    def _save(self, attempt: Attempt, symptom: Symptom, reason: str | None) -> None:
        is_repeat = symptom in self._known or self._known.has_trigger_of(attempt.symptoms)
        # All that so small a scenario shows is taken as one cause, and is in the one file.
        self._known.add_shrunk(attempt.symptoms)
        if is_repeat:
            return
        self._places.append(symptom.place)
        path = self._write(attempt, symptom, self._out)
        # Its own finding first, since another cause may be in every scenario.
        findings = sorted(attempt.judgement.findings, key=lambda finding: finding is not symptom.finding)
        self.found.append(_result(attempt.judgement, symptom, path, findings=findings, reason=reason))

    def _report_flaky(self, attempt: Attempt, symptom: Symptom, why: str = _NOT_REPEATED) -> None:
        if symptom.place not in self._flaky_places:
            self._flaky_places.add(symptom.place)
            path = self._write(attempt, symptom, self._flaky_folder)
            findings = [symptom.finding.model_copy(update={"flaky": True})]
            reason = Reason(ReasonCode.NOT_REPEATED, why)
            judgement = Judgement.of(reason, findings, proposed_masks=attempt.judgement.proposed_masks)
            self.flaky.append(_result(judgement, symptom, path))

    def _write(self, attempt: Attempt, symptom: Symptom, folder: Path) -> Path:
        strict = attempt.scenario.model_copy(update={"may_fail": False})
        # Once the candidate is fixed, the scenario must match, also where the reference stops early.
        stops_early = (
            why_incomplete(strict.adapted(attempt.trial.adaptation), attempt.runs[0].trace) is not None
        )
        labels = {"description": _description(symptom.finding), "tags": ["fuzz"], "may_fail": stops_early}
        scenario = strict.model_copy(update=labels)
        path = _unused_path(folder, _file_stem(scenario, symptom))
        write_atomically(path, scenario.to_yaml())
        return path


def _file_stem(scenario: Scenario, symptom: Symptom) -> str:
    """Name a scenario by the facet that differs, by what is unusual in it, and by its last tool."""
    features = sorted(each.removeprefix("stream ") for each in symptom.features)
    hints = [symptom.finding.facet, *features[:2], *(call.tool for call in scenario.calls[-1:])]
    words = re.findall("[a-z0-9]+", " ".join(hints).lower().replace("true", ""))
    return "-".join(words)[:80]


def _unused_path(folder: Path, stem: str) -> Path:
    path = folder / f"{stem}.yaml"
    number = 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}.yaml"
    return path


def _open_symptoms(attempt: Attempt) -> list[Symptom]:
    if attempt.judgement.verdict != "diverged":
        return []
    return [each for each in attempt.symptoms if each.is_open]


def _description(finding: Finding) -> str:
    return visible(f"Found by parity fuzz. The agents differed at {finding.path}.")


def _result(judgement: Judgement, symptom: Symptom, path: Path, **more: Any) -> Result:
    return Result.judged(
        judgement, path.stem, file=display_path(path), description=_description(symptom.finding), **more
    )
