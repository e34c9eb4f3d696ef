"""Plays an imported scenario on the reference, to fill in its services' replies and see if it replays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from parity.base import jsontext
from parity.base.patterns import as_texts
from parity.base.printable_text import counted, short_list
from parity.base.value_extraction import parsed_if_json
from parity.compare.evidence import Evidence, tools_not_offered
from parity.compare.verdict import Judge
from parity.config.project import Config
from parity.importers.api_replies import ApiReplyGuesser
from parity.importers.scenario_builder import ScenarioDraft, TargetProject, build_scenario
from parity.importers.session import LoggedCall, LoggedSession
from parity.importers.starting_files import LINE_NUMBER
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.run.services.route_learner import RouteLearner, with_routes
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.suite.pool import Pool
from parity.suite.sides import Sides
from parity.suite.trial import Trial
from parity.trace.masking import Masker, scalars
from parity.trace.model import Trace
from parity.trace.placeholders import strip_placeholder_details, unnumbered

# Each `take` that finds nothing costs one more launch of the reference.
_MAX_REBUILDS = 4


@dataclass
class ReplayResult:
    draft: ScenarioDraft
    # The word that `parity import` prints for the scenario, such as "replays", "differs" or "fails".
    state: str
    remark: str | None = None


@dataclass(frozen=True)
class ReplayChecker:
    config: Config
    pool: Pool
    reference: Runner
    target: TargetProject

    async def check(self, session: LoggedSession, draft: ScenarioDraft) -> ReplayResult:
        """Play the draft, correct it by what the run shows, and compare the run with the session."""
        trial = Trial(Sides(self.pool, self.config, self.reference), "", draft.scenario)
        await trial.take_precautions()
        if trial.obstacle:
            return ReplayResult(draft, "unchecked", trial.obstacle.text)

        draft, recording = await self._play_until_takes_succeed(session, draft)
        different_calls = _calls_with_different_results(session, draft, recording)
        if not different_calls:
            draft.scenario = _mark_unoffered_calls(draft.scenario, recording.trace)

        judge = Judge(self.config, "", draft.scenario, [self.reference.agent])
        judgement = judge.why_no_baseline([Evidence(recording.trace)])
        if judgement:
            remark = str(judgement.reason)
            last_error_line = recording.stderr_tail.rpartition("\n")[2][:200]
            if recording.trace.exit_code and last_error_line:
                remark += f" ({last_error_line})"
            return ReplayResult(draft, "fails", remark)
        if different_calls:
            calls = counted(len(different_calls), "call")
            names = short_list(list(dict.fromkeys(call.name for call in different_calls)))
            remark = f"it plays to its end, but {calls} gave another result: {names}"
            return ReplayResult(draft, "differs", remark)
        return ReplayResult(draft, "replays")

    async def _play_until_takes_succeed(
        self, session: LoggedSession, draft: ScenarioDraft
    ) -> tuple[ScenarioDraft, Recording]:
        """Play the draft. Whenever a `take` finds nothing, use the logged value instead and play again."""
        literal_values: list[str] = []
        recording = await self._play(draft)
        for _ in range(_MAX_REBUILDS):
            name = _first_failed_take(recording)
            if name not in draft.bindings:
                break
            literal_values.append(as_texts(draft.bindings)[name])
            draft = build_scenario(session, self.target, literal_values)
            recording = await self._play(draft)
        if literal_values:
            values = short_list(literal_values)
            draft.gaps.append(f"No tool gives {values} in a replay, so the script has the old value.")
        return draft, recording

    async def _play(self, draft: ScenarioDraft) -> Recording:
        """Run the draft with guessed API replies. If any were needed, add them to it and run it again."""
        guesser = ApiReplyGuesser(draft)
        learner = RouteLearner(guesser.reply)
        http_services = [name for name, service in self.config.services.items() if service.kind == "http"]
        guessing_runner = replace(
            self.reference,
            model=guesser.make_player,
            sources=dict.fromkeys(http_services, learner.ask),
            is_repeatable=not http_services,
        )
        recording = await self.pool.run(guessing_runner, draft.scenario)
        if not learner.routes:
            return recording
        draft.scenario = with_routes(draft.scenario, learner.routes)
        services = short_list(list(learner.routes))
        draft.gaps.append(f"The replies of {services} are worked out from the tools' results.")
        return await self.pool.run(self.reference, draft.scenario)


def _first_failed_take(recording: Recording) -> str:
    """Return the name of the first `take` that found nothing in the run, or "" if all succeeded."""
    for exchange in recording.exchanges:
        if exchange.served.lacked:
            return exchange.served.lacked
    return ""


def _mark_unoffered_calls(scenario: Scenario, trace: Trace) -> Scenario:
    """Mark the calls of tools that the reference does not offer as intended.

    A real model may call such a tool. Use this only if the replay gave the same results as the session.
    """
    called = {call.name for call in trace.tool_calls or []}
    unoffered = called.intersection(tools_not_offered(scenario, trace))

    def mark(step: Step) -> Step:
        return step.with_calls(lambda call: [call.model_copy(update={"offered": call.tool not in unoffered})])

    steps_by_turn = []
    for turn in scenario.all_turns:
        steps_by_turn.append([mark(step) for step in turn.model])
    return scenario.with_steps(steps_by_turn)


def _calls_with_different_results(
    session: LoggedSession, draft: ScenarioDraft, recording: Recording
) -> list[LoggedCall]:
    """Return the logged calls whose result is in none of the replay's results.

    Values that are new in each run, such as ids and times, are not compared.
    """
    replayed_texts = []
    for trace in recording.trace.with_conversations:
        for replayed_call in trace.tool_calls or []:
            replayed_texts += [
                unnumbered(strip_placeholder_details(text))
                for text in _result_variants(replayed_call.result or "")
            ]
    masker = Masker()
    fresh_values = [re.escape(text) for text in as_texts(draft.bindings).values()]
    fresh_pattern = "|".join([*fresh_values, "<MASKED>"])

    def was_replayed(call: LoggedCall) -> bool:
        text = (call.tool_output or "").strip()
        if session.folder:
            text = text.replace(session.folder, "<WORKSPACE>")
        text = masker.text(jsontext.canonical_text(text), None)
        stable_pieces = re.split(fresh_pattern, unnumbered(strip_placeholder_details(text)))
        return any(all(piece in replayed for piece in stable_pieces) for replayed in replayed_texts)

    return [call for call in _calls_shown_to_the_model(session) if not was_replayed(call)]


def _calls_shown_to_the_model(session: LoggedSession) -> Iterator[LoggedCall]:
    for turn in session.all_turns:
        # The model is never shown the result of a call that ends its turn.
        replies = turn.replies if turn.is_cut_off else turn.replies[:-1]
        for reply in replies:
            yield from (call for call in reply.calls if call.result is not None)


def _result_variants(result: str) -> list[str]:
    """Return the texts that a tool may have returned. An agent may number the lines, or wrap them in JSON."""
    variants = [result, LINE_NUMBER.sub("", result)]
    document = parsed_if_json(result)
    if not isinstance(document, str):
        for text in [jsontext.canonical(document), *scalars(document, "")]:
            variants.append(jsontext.canonical_text(text))
    return variants
