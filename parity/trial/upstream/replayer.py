"""A player that answers from a cassette. It has no client, so a miss cannot go live."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq

from parity.base import Json, jsontext
from parity.base.userfile import plain
from parity.model.conversation import ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.player import Answered, Player, Posted
from parity.model.script import Miss
from parity.run.runner import Runner
from parity.run.stage import Setting
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.trial.upstream.cassette import Cassette
from parity.trial.upstream.content import ContentReader, Matcher, digest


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
        # A retry has the digest of its first try, and gets the next reply.
        self._waiting: defaultdict[str, deque[Step]] = defaultdict(deque)
        for view, entry in zip(self._views, replaying.cassette.entries, strict=True):
            self._waiting[digest(view)].append(entry.reply)

    def _respond(self, dialect: Dialect, request: ModelRequest, posted: Posted) -> Answered:
        content = self._reader.read(self._in_scenario_terms(request), self.turn)
        view = self._run.matcher.view(content)
        if replies := self._waiting[key := digest(view)]:
            self.script.next()
            return self._serve(dialect, request, placed(replies.popleft(), self._paths))
        nearest = max(self._views, key=lambda recorded: _nearness(recorded, view), default=None)
        self.misses.append(Miss(len(self.exchanges), view, nearest))
        self.script.overruns += 1
        return self._overrun(dialect, request, f"the cassette has no request with the digest {key}.")


def _nearness(recorded: dict[str, Json], sent: dict[str, Json]) -> tuple[bool, int, int]:
    """In the same turn, with the longest start in common, and then closest in length."""
    ours, theirs = ([*map(jsontext.canonical, view["messages"])] for view in (recorded, sent))
    shared = sum(takewhile(bool, map(eq, ours, theirs)))
    return recorded["turn"] == sent["turn"], shared, -abs(len(ours) - len(theirs))
