"""What an agent has already changed when it asks for permission."""

import re
from dataclasses import dataclass, field

from parity.base import Json, jsontext
from parity.run.observe.file_effects import FilesSnapshot
from parity.run.stage import Stage


@dataclass
class _Round:
    """From one reply of the model, or the start of a turn, to the next."""

    start: FilesSnapshot
    calls: int = 0
    questions: int = 0
    # What the requests that were allowed say of their calls. Those may be running by now.
    allowed: str = ""
    # What changed before anything was allowed, and what changed before the request that names it.
    unallowed: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)

    def ask(self, question: dict[str, Json], now: FilesSnapshot) -> None:
        changed = now.changed_since(self.start)
        words = jsontext.dumps([question[key] for key in ("title", "input", "locations", "content")])
        self.questions += 1
        self.named |= {path for path in changed if _names(words, path) and not _names(self.allowed, path)}
        if not self.allowed:
            self.unallowed |= changed
        if question["answer"].startswith("allow"):
            self.allowed += words

    @property
    def early(self) -> set[str]:
        """A call that needs no permission may run before or after the others ask, and either is right."""
        return self.named | self.unallowed if self.questions >= self.calls else self.named


class EarlyWrites:
    """Watches only a scenario that answers requests, since each look reads the workspace."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._is_on = any(turn.permissions for turn in stage.scenario.all_turns)
        self._round: _Round | None = None
        self._earlier: set[str] = set()
        self._exchanges = 0
        # As of the latest request, which may yet turn out to be a side call.
        self._at_request: FilesSnapshot | None = None
        stage.on_request = self._note_request

    def begin_turn(self) -> None:
        if self._is_on:
            self._begin(_Round(self._stage.effects.snapshot()))

    def note_question(self, question: dict[str, Json]) -> None:
        self._catch_up()
        if self._round:
            self._round.ask(question, self._stage.effects.snapshot())

    def paths(self) -> list[str] | None:
        """Masked as the names in `files` are."""
        if self._round is None:
            return None
        return sorted(self._stage.masker.text(path, "files") for path in self._earlier | self._round.early)

    def _note_request(self) -> None:
        if self._is_on:
            self._catch_up()
            self._at_request = self._stage.effects.snapshot()

    def _catch_up(self) -> None:
        exchanges = self._stage.player.exchanges
        if self._at_request and len(exchanges) > self._exchanges:
            step = exchanges[-1].step
            self._begin(_Round(self._at_request, len(step.calls) if step else 0))

    def _begin(self, new: _Round) -> None:
        if self._round:
            self._earlier |= self._round.early
        self._round, self._exchanges = new, len(self._stage.player.exchanges)


def _names(words: str, path: str) -> bool:
    name = jsontext.dumps(path.removeprefix("~/").removeprefix("../"))[1:-1]
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", words))
