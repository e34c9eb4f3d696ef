"""Playing a rebuilt scenario on the reference, to learn what its services said and whether it replays."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from parity.base import Json, jsontext
from parity.base.documents import parsed_if_json
from parity.base.patterns import as_texts
from parity.base.safe_text import counted, some
from parity.compare.evidence import Evidence, tools_not_offered
from parity.compare.verdict import Judge
from parity.config.project import Config
from parity.importers.drafting import Rebuilt, Target, rebuild
from parity.importers.files import LINE_NUMBER
from parity.importers.session import LoggedCall, LoggedSession, status_in
from parity.model.player import Player
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.run.services.calls import Inquiry
from parity.run.services.learning import RouteLearner, with_routes
from parity.run.stage import Setting, scripted
from parity.scenario.model import Scenario
from parity.scenario.services import ServiceReply
from parity.scenario.step import Step
from parity.suite.pool import Pool
from parity.suite.trial import Sides, Trial
from parity.trace.masking import Masker, scalars
from parity.trace.model import Trace
from parity.trace.placeholders import coarse, unnumbered

# Each take that finds nothing costs a launch.
_MOST_TRIES = 4


@dataclass
class Checked:
    rebuilt: Rebuilt
    state: str
    remark: str | None = None


@dataclass(frozen=True)
class Checker:
    config: Config
    pool: Pool
    runner: Runner
    target: Target

    async def check(self, session: LoggedSession, rebuilt: Rebuilt) -> Checked:
        trial = Trial(Sides(self.pool, self.config, self.runner), "", rebuilt.scenario)
        await trial.take_precautions()
        if trial.obstacle:
            return Checked(rebuilt, "unchecked", trial.obstacle.text)
        left_alone: list[str] = []
        recording = await self._play(rebuilt)
        while (name := _lacked(recording)) in rebuilt.taken and len(left_alone) < _MOST_TRIES:
            left_alone.append(as_texts(rebuilt.taken)[name])
            rebuilt = rebuild(session, self.target, left_alone)
            recording = await self._play(rebuilt)
        if left_alone:
            rebuilt.gaps.append(
                f"No tool gives {some(left_alone)} in a replay, so the script has the old value."
            )
        if not (unlike := _unlike(session, rebuilt, recording)):
            rebuilt.scenario = _with_unoffered_calls(rebuilt.scenario, recording.trace)
        judge = Judge(self.config, "", rebuilt.scenario, [self.runner.agent])
        if judgement := judge.why_no_baseline([Evidence(recording.trace)]):
            said = recording.stderr_tail.rpartition("\n")[2][:200] if recording.trace.exit_code else ""
            return Checked(rebuilt, "fails", f"{judgement.reason}{f' ({said})' if said else ''}")
        if unlike:
            names = some([*dict.fromkeys(call.name for call in unlike)])
            how = f"it plays to its end, but {counted(len(unlike), 'call')} gave another result: {names}"
            return Checked(rebuilt, "differs", how)
        return Checked(rebuilt, "replays")

    async def _play(self, rebuilt: Rebuilt) -> Recording:
        """Adds the routes that it learns to the scenario, and then plays that as it will be written."""
        guesser = _Guesser(rebuilt)
        learner = RouteLearner(guesser.reply)
        apis = [name for name, service in self.config.services.items() if service.kind == "http"]
        guessing = replace(
            self.runner,
            model=guesser.player,
            sources=dict.fromkeys(apis, learner.ask),
            is_repeatable=not apis,
        )
        recording = await self.pool.run(guessing, rebuilt.scenario)
        if not learner.routes:
            return recording
        rebuilt.scenario = with_routes(rebuilt.scenario, learner.routes)
        rebuilt.gaps.append(
            f"The replies of {some([*learner.routes])} are worked out from the tools' results."
        )
        return await self.pool.run(self.runner, rebuilt.scenario)


class _Guesser:
    """Logs hold what a tool returned, and not what its API said. Most tools pass that on as it is."""

    def __init__(self, rebuilt: Rebuilt) -> None:
        self._replies = rebuilt.replies

    def player(self, setting: Setting) -> Player:
        self._player = scripted(setting)
        return self._player

    async def reply(self, asked: Inquiry) -> ServiceReply | None:
        sent = unquote(jsontext.dumps({key: value for key, value in asked.sent.items() if key != "headers"}))
        call = max(self._under_way(), key=lambda call: _overlap(call, sent), default=None)
        if call is None or (call.gave is None and not call.failed):
            return None
        if call.failed:
            return ServiceReply(status=status_in(call.gave or ""), text=call.gave)
        body = _part_for(parsed_if_json(call.gave or ""), asked.sent, call)
        return ServiceReply.model_validate({"text" if isinstance(body, str) else "json": body})

    def _under_way(self) -> list[LoggedCall]:
        """The calls of the latest reply in each conversation, the innermost first."""
        player = self._player
        scripts = {name: script for name, (_, script) in player.conversations.items()}
        places: list[tuple[int | str, int]] = [
            (name, script.steps_served) for name, script in scripts.items()
        ]
        places += [(player.turn, player.script.steps_served)] if player.scripts else []
        return [
            call
            for key, at in places
            if at
            for reply in self._replies[key][at - 1 : at]
            for call in reply.calls
        ]


def _words(value: Json) -> set[str]:
    return {each.rpartition(":")[2] for each in scalars(value, "")}


def _overlap(call: LoggedCall, sent: str) -> int:
    own = _words([*call.arguments.values()]) | set(re.findall("[a-z]{3,}", call.name))
    return sum(len(word) for word in own if word in sent)


def _part_for(result: Json, sent: dict[str, Json], call: LoggedCall) -> Json:
    """A tool that was given several ids may ask for each by itself, and put the answers together."""
    named = {*unquote(sent["path"]).split("/"), *_words([*sent["query"].values()])}
    for ids in (each for each in call.arguments.values() if isinstance(each, list)):
        if len(places := [at for at, each in enumerate(ids) if str(each) in named]) == 1:
            if isinstance(result, dict) and str(ids[places[0]]) in result:
                return result[str(ids[places[0]])]
            if isinstance(result, list) and len(result) == len(ids):
                return result[places[0]]
    return result


def _with_unoffered_calls(scenario: Scenario, trace: Trace) -> Scenario:
    """A real model may call a tool that is not on offer. That is meant, if the same came of it."""
    tools = {call.name for call in trace.tool_calls or []}.intersection(tools_not_offered(scenario, trace))

    def marked(step: Step) -> Step:
        calls = [call.model_copy(update={"offered": call.tool not in tools}) for call in step.calls]
        return step.model_copy(update={"calls": calls}) if calls else step

    return scenario.with_steps([[*map(marked, turn.model)] for turn in scenario.all_turns])


def _lacked(recording: Recording) -> str:
    return next(filter(None, (exchange.served.lacked for exchange in recording.exchanges)), "")


def _unlike(session: LoggedSession, rebuilt: Rebuilt, recording: Recording) -> list[LoggedCall]:
    """The calls whose logged result is in none of the replay's, apart from what is fresh in each run."""
    results = [
        call.result or "" for trace in recording.trace.with_conversations for call in trace.tool_calls or []
    ]
    given = [unnumbered(coarse(text)) for result in results for text in _spellings(result)]
    masker, fresh = Masker(), [re.escape(text) for text in as_texts(rebuilt.taken).values()]

    def is_given(call: LoggedCall) -> bool:
        text = (call.gave or "").strip()
        text = text.replace(session.folder, "<WORKSPACE>") if session.folder else text
        text = unnumbered(coarse(masker.text(jsontext.canonical_text(text), None)))
        pieces = re.split("|".join([*fresh, "<MASKED>"]), text)
        return any(all(piece in each for piece in pieces) for each in given)

    # The model is never shown what came of a call that ends its turn.
    shown = [
        call
        for turn in session.all_turns
        for reply in turn.replies[: None if turn.is_open else -1]
        for call in reply.calls
    ]
    return [call for call in shown if call.result is not None and not is_given(call)]


def _spellings(result: str) -> list[str]:
    """An agent may put what a tool gave into JSON of its own, or number its lines."""
    document = parsed_if_json(result)
    within = [] if isinstance(document, str) else [jsontext.canonical(document), *scalars(document, "")]
    return [result, LINE_NUMBER.sub("", result), *map(jsontext.canonical_text, within)]
