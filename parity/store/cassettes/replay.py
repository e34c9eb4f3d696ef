"""Replays a cassette. The player here has no upstream client, so a miss cannot reach a real model."""

import re
from dataclasses import dataclass, replace

from parity.base import Json, jsontext
from parity.base.patterns import as_texts
from parity.base.validation import to_plain_data
from parity.model.bindings import fill_step
from parity.model.conversation import ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.http_request import HttpRequest
from parity.model.infer_bindings import standalone_pattern
from parity.model.player import HandledRequest, Player
from parity.model.script import CassetteMiss
from parity.run.runner import Runner
from parity.run.stage import ModelContext
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.store.cassettes.format import Cassette
from parity.store.cassettes.request_matching import ContentReader, RequestMatcher, RequestView, request_digest
from parity.trace.id_numbering import IdNumbering
from parity.trace.install_folders import InstallReplacer, paths_in_place_of_installs


@dataclass(frozen=True)
class CassetteReplay:
    """A cassette that is ready to be played to any agent."""

    cassette: Cassette
    scenario: Scenario
    matcher: RequestMatcher

    def of(self, runner: Runner) -> tuple[Runner, Scenario]:
        """Return the runner and the scenario for a run in which the cassette plays the model."""
        return replace(runner, model=self._new_player), self.cassette.script(self.scenario)

    def _new_player(self, setting: ModelContext) -> Player:
        return _ReplayingPlayer(self, setting)


def with_real_paths(step: Step, paths: dict[str, str]) -> Step:
    """Return the step with each placeholder in `paths`, such as `<WORKSPACE>`, replaced by its path."""
    text = jsontext.dumps(to_plain_data(step))
    for placeholder, path in paths.items():
        escaped_path = jsontext.dumps(path)[1:-1]
        text = text.replace(placeholder, escaped_path)
    return Step.model_validate(jsontext.loads(text, jsontext.MAX_DEPTH + 10))


class _ReplayingPlayer(Player):
    def __init__(self, replay: CassetteReplay, setting: ModelContext) -> None:
        super().__init__(setting.tools, setting.agent.side_calls, setting.agent.pace)
        self._cassette = replay.cassette
        self._matcher = replay.matcher
        self._reader = ContentReader(setting, replay.scenario)
        self._paths = {f"<{name}>": str(path) for name, path in setting.folders.items() if name != "RUN"}
        self._install = setting.install.as_masked(lambda path: setting.places.replace(path, lambda _: False))
        # These two are in the order of the cassette's entries, and `_unplayed` holds indexes into them.
        self._views = [self._matcher.view(entry.request) for entry in self._cassette.entries]
        self._digests = [request_digest(view) for view in self._views]
        self._unplayed = list(range(len(self._views)))
        if self._cassette.has_upstream_conversation:
            self.ignore_conversations()

    def _respond(self, dialect: Dialect, request: ModelRequest, http_request: HttpRequest) -> HandledRequest:
        content = self._reader.read(self._kept.keep(request), self.turn)
        view = self._matcher.view(content)
        digest = request_digest(view)
        # Entries with this digest are tried first. A retry has the digest of its first try, and so gets the
        # next of them.
        for index in sorted(self._unplayed, key=lambda index: self._digests[index] != digest):
            recorded = self._views[index]
            if len(recorded["messages"]) != len(view["messages"]):
                continue
            step = self._cassette.entries[index].reply
            bindings = self._bindings_after(step, request)
            is_same = self._digests[index] == digest or self._differ_only_in_install(recorded, view)
            if is_same or self._differ_only_in_bindings(recorded, view, bindings):
                self._unplayed.remove(index)
                self._bindings = bindings
                self.script.next()
                step = fill_step(with_real_paths(step, self._paths), self._cassette.taken | bindings)
                return self._serve(dialect, request, step)
        nearest = max(self._views, key=lambda recorded: _similarity(recorded, view), default=None)
        self.misses.append(CassetteMiss(len(self.exchanges), view, nearest))
        self.script.overruns += 1
        return self._refuse_overrun(
            dialect, request, f"the cassette has no request with the digest {digest}."
        )

    def _bindings_after(self, step: Step, request: ModelRequest) -> dict[str, Json]:
        """Return the run's bindings, with those added that the step's `take` finds in the request."""
        bindings = dict(self._bindings)
        for name, take in step.take.items():
            value = self._take_value(take, request)
            if value is not None:
                bindings[name] = value
        return bindings

    def _differ_only_in_install(self, recorded: RequestView, sent: RequestView) -> bool:
        """Return whether the recorded request only has other paths where this agent names its own install."""
        recorded_text, sent_text = (
            IdNumbering().adopt(jsontext.canonical(view)) for view in (recorded, sent)
        )
        masked = InstallReplacer(self._install.values()).replace(sent_text)
        return bool(paths_in_place_of_installs(masked, recorded_text))

    def _differ_only_in_bindings(
        self, recorded: RequestView, sent: RequestView, bindings: dict[str, Json]
    ) -> bool:
        """Return whether two requests differ only in bound values that have changed since recording."""
        recorded_texts = as_texts(self._cassette.taken)
        patterns = {}
        for name, text in as_texts(bindings).items():
            recorded_text = recorded_texts.get(name, text)
            if recorded_text != text:
                patterns[name] = f"{standalone_pattern(text)}|{standalone_pattern(recorded_text)}"
        if not patterns:
            return False
        return _digest_with_placeholders(recorded, patterns) == _digest_with_placeholders(sent, patterns)


def _digest_with_placeholders(view: RequestView, patterns: dict[str, str]) -> str:
    """Return the digest of a request in whose messages `{name}` replaces what that name's pattern finds."""
    messages = []
    for message in view["messages"]:
        text = message["text"]
        for name, pattern in patterns.items():
            text = re.sub(pattern, f"{{{name}}}", text)
        messages.append(message | {"text": text})
    return request_digest(view | {"messages": messages})


def _similarity(recorded: RequestView, sent: RequestView) -> tuple[bool, int, int]:
    """Rank a recorded request: by same turn, then by messages in common at the start, then by length."""
    shared = 0
    for recorded_message, sent_message in zip(recorded["messages"], sent["messages"], strict=False):
        if jsontext.canonical(recorded_message) != jsontext.canonical(sent_message):
            break
        shared += 1
    length_difference = abs(len(recorded["messages"]) - len(sent["messages"]))
    return recorded["turn"] == sent["turn"], shared, -length_difference
