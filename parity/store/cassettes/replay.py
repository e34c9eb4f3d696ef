"""A player that answers from a cassette. It has no client, so a miss cannot go live."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq

from parity.base import Json, jsontext
from parity.base.patterns import as_texts
from parity.base.userfile import plain
from parity.model.conversation import ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.filling import filled
from parity.model.infer_bindings import pattern_of
from parity.model.player import Answered, Player, Posted
from parity.model.script import Miss
from parity.run.runner import Runner
from parity.run.stage import Setting
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.store.cassettes.format import Cassette
from parity.store.cassettes.request_matching import ContentReader, Matcher, digest


@dataclass(frozen=True)
class Replaying:
    """A cassette, ready to be played to any agent."""

    cassette: Cassette
    scenario: Scenario
    matcher: Matcher

    def of(self, runner: Runner) -> tuple[Runner, Scenario]:
        return replace(runner, model=self._player), self.cassette.script(self.scenario)

    def _player(self, setting: Setting) -> Player:
        return _Replayer(self, setting)


def placed(step: Step, paths: dict[str, str]) -> Step:
    """The step with each placeholder in `paths` replaced."""
    text = jsontext.dumps(plain(step))
    for placeholder, path in paths.items():
        text = text.replace(placeholder, jsontext.dumps(path)[1:-1])
    return Step.model_validate(jsontext.loads(text, jsontext.MAX_DEPTH + 10))


class _Replayer(Player):
    def __init__(self, replaying: Replaying, setting: Setting) -> None:
        super().__init__(setting.tools, setting.agent.side_calls, setting.agent.pace)
        self._run = replaying
        self._reader = ContentReader(setting, replaying.scenario)
        self._paths = {f"<{name}>": str(path) for name, path in setting.folders.items() if name != "RUN"}
        self._views = [replaying.matcher.view(entry.request) for entry in replaying.cassette.entries]
        self._digests = [*map(digest, self._views)]
        self._waiting = list(range(len(self._views)))

    def _respond(self, dialect: Dialect, request: ModelRequest, posted: Posted) -> Answered:
        content = self._reader.read(self._in_scenario_terms(request), self.turn)
        key, cassette = digest(view := self._run.matcher.view(content)), self._run.cassette
        # A retry has the digest of its first try, and gets the next reply.
        for at in sorted(self._waiting, key=lambda at: self._digests[at] != key):
            if len(self._views[at]["messages"]) != len(view["messages"]):
                continue
            step = cassette.entries[at].reply
            found = {name: self._take(where, request) for name, where in step.take.items()}
            taken = self._taken | {name: value for name, value in found.items() if value is not None}
            if self._digests[at] == key or self._alike_but_for(taken, self._views[at], view):
                self._waiting.remove(at)
                self._taken = taken
                self.script.next()
                return self._serve(
                    dialect, request, filled(placed(step, self._paths), cassette.taken | taken)
                )
        nearest = max(self._views, key=lambda recorded: _nearness(recorded, view), default=None)
        self.misses.append(Miss(len(self.exchanges), view, nearest))
        self.script.overruns += 1
        return self._overrun(dialect, request, f"the cassette has no request with the digest {key}.")

    def _alike_but_for(self, taken: dict[str, Json], *views: dict[str, Json]) -> bool:
        """Whether two requests differ only in values that are fresh in this run."""
        now, then = as_texts(taken), as_texts(self._run.cassette.taken)
        fresh = [(name, (text, then[name])) for name, text in now.items() if then.get(name, text) != text]

        def unbound(message: dict[str, Json]) -> dict[str, Json]:
            text = message["text"]
            for name, spellings in fresh:
                text = re.sub("|".join(map(pattern_of, spellings)), f"{{{name}}}", text)
            return message | {"text": text}

        digests = (digest(view | {"messages": [*map(unbound, view["messages"])]}) for view in views)
        return bool(fresh) and len(set(digests)) == 1


def _nearness(recorded: dict[str, Json], sent: dict[str, Json]) -> tuple[bool, int, int]:
    """In the same turn, with the longest start in common, and then closest in length."""
    ours, theirs = ([*map(jsontext.canonical, view["messages"])] for view in (recorded, sent))
    shared = sum(takewhile(bool, map(eq, ours, theirs)))
    return recorded["turn"] == sent["turn"], shared, -abs(len(ours) - len(theirs))
