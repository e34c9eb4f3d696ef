"""What an agent has already changed when it asks for permission."""

import re
from dataclasses import dataclass, field

from parity.base import Json, jsontext
from parity.run.observe.file_effects import FilesSnapshot
from parity.run.stage import Stage


@dataclass
class _Round:
    """The time from one reply of the model, or the start of a turn, to the next reply."""

    start: FilesSnapshot
    calls: int = 0
    questions: int = 0
    # What the allowed requests say of their calls, which may be running by now.
    allowed: str = ""
    # The paths that changed before anything was allowed.
    unallowed: set[str] = field(default_factory=set)
    # The paths that changed before the request that names them.
    named: set[str] = field(default_factory=set)

    def ask(self, question: dict[str, Json], now: FilesSnapshot) -> None:
        changed = now.changed_since(self.start)
        request_text = jsontext.dumps([question[key] for key in ("title", "input", "locations", "content")])
        self.questions += 1
        self.named |= {
            path for path in changed if _mentions(request_text, path) and not _mentions(self.allowed, path)
        }
        if not self.allowed:
            self.unallowed |= changed
        if question["answer"].startswith("allow"):
            self.allowed += request_text

    @property
    def early(self) -> set[str]:
        """The paths that were written before permission was asked."""
        if self.questions < self.calls:
            # A call that needs no permission may run before or after the others ask, and either is right.
            return self.named
        return self.named | self.unallowed


class EarlyWrites:
    """Finds the files that an agent changed before it asked for permission.

    It is enabled only for a scenario that answers such requests, since each check reads the workspace.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._is_enabled = any(turn.permissions for turn in stage.scenario.all_turns)
        self._round: _Round | None = None
        self._earlier: set[str] = set()
        self._exchange_count = 0
        # The files as of the latest request to the model, which may yet turn out to be a side call.
        self._at_request: FilesSnapshot | None = None
        stage.on_request = self._note_request

    def begin_turn(self) -> None:
        if self._is_enabled:
            self._begin_round(_Round(self._stage.effects.snapshot()))

    def note_question(self, question: dict[str, Json]) -> None:
        self._begin_round_if_model_replied()
        if self._round:
            self._round.ask(question, self._stage.effects.snapshot())

    def paths(self) -> list[str] | None:
        """Return the paths that were written early, masked as the names in `files` are."""
        if self._round is None:
            return None
        return sorted(self._stage.masker.text(path, "files") for path in self._earlier | self._round.early)

    def _note_request(self) -> None:
        if self._is_enabled:
            self._begin_round_if_model_replied()
            self._at_request = self._stage.effects.snapshot()

    def _begin_round_if_model_replied(self) -> None:
        exchanges = self._stage.player.exchanges
        if self._at_request and len(exchanges) > self._exchange_count:
            step = exchanges[-1].step
            self._begin_round(_Round(self._at_request, len(step.calls) if step else 0))

    def _begin_round(self, new_round: _Round) -> None:
        if self._round:
            self._earlier |= self._round.early
        self._round = new_round
        self._exchange_count = len(self._stage.player.exchanges)


def _mentions(request_text: str, path: str) -> bool:
    name = jsontext.dumps(path.removeprefix("~/").removeprefix("../"))[1:-1]
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", request_text))
