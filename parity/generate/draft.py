"""A scenario under construction, and the moves that add to it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hypothesis import strategies as st

from parity.base import Json
from parity.base.validation import to_plain_data
from parity.generate import dictionary
from parity.generate.arguments import arguments
from parity.generate.offered_tools import CallableTool
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.toolbox import Toolbox
from parity.scenario.enums import Family
from parity.scenario.model import Scenario

Channel = Literal["stdin", "permissions"]
PROMPT = "Go."
ANSWER = "Done."
# Agents commonly stop at 10 rounds, and what lies past that is never tried.
USUAL_STEPS = 7
_INHERITED_KEYS = (
    "probes",
    "may_fail",
    "setup",
    "services",
    "conversations",
    "embeddings",
    "moderations",
    "other_permissions",
    "fit_answers",
    "needs_sandbox",
    "origin",
    "allow",
)


@dataclass(frozen=True)
class Move:
    """One thing to try, such as an edit of a CRLF file or a 429."""

    name: str
    play: Callable[["Draft"], object]
    # The move is left out if any of these is switched off.
    families: tuple[Family, ...] = ()
    # The pack's tools that the move calls, or "any" for a call to whichever tool there is.
    needs: tuple[str, ...] = ()
    # "steps" adds steps, "manner" changes how the next step is sent, and "ending" is the scenario's last.
    kind: Literal["steps", "manner", "ending"] = "steps"
    # The key of a turn in which the move answers the agent. Only some drivers have each.
    answers_by: Channel | None = None


class Position(NamedTuple):
    """The place of a step in a scenario."""

    turn: int
    step: int


@dataclass(frozen=True)
class Example:
    scenario: Scenario
    # The first and the last step of each move where it is first played, by the move's name.
    moves: dict[str, tuple[Position, Position]]


def turns_of(scenario: Scenario) -> list[dict[str, Json]]:
    """Return a scenario's turns as plain data, each with a list under `model`."""
    return [{"model": []} | to_plain_data(turn) for turn in scenario.all_turns]


def settings_of(scenario: Scenario) -> dict[str, Json]:
    """Return the keys, beside turns and files, that a scenario passes on to one that is made from it."""
    given = to_plain_data(scenario)
    return {key: given[key] for key in _INHERITED_KEYS if given.get(key)}


def build_scenario(turns: list[Json], settings: dict[str, Json]) -> Scenario:
    """Return the scenario, in the short form where that can hold its only turn."""
    if len(turns) == 1 and turns[0].keys() <= Scenario.model_fields.keys():
        return Scenario.model_validate(turns[0] | settings)
    return Scenario.model_validate({"turns": turns} | settings)


class Draft:
    def __init__(
        self,
        draw: st.DrawFn,
        toolbox: Toolbox,
        without: Collection[Family],
        base: Scenario | None,
        allow: Collection[str],
    ) -> None:
        self.draw: Callable[[st.SearchStrategy[Json]], Json] = draw
        self.toolbox = toolbox
        self.texts = dictionary.plain_texts if "text" in without else dictionary.awkward_texts
        self.files: dict[str, Json] = {}
        self.turns: list[Json] = [{"prompt": PROMPT, "model": []}]
        self.settings: dict[str, Json] = {}
        # The keys that moves of the kind "manner" have set for the next reply.
        self.manner: dict[str, Json] = {}
        self._without = without
        self._paths_made = 0
        # By tool. A strategy takes longer to build than to draw from.
        self._arguments: dict[str, st.SearchStrategy[dict[str, Json]]] = {}

        allowed = set(allow)
        if base:
            self._start_from(base)
            # The user has chosen the calls of a scenario of their own.
            allowed.update(base.tools if base.origin == "user" else base.allow)
        self.settings["other_permissions"] = "allow"
        self.settings["origin"] = "generated"
        self.settings["allow"] = sorted(allowed - PACK_TOOLS.keys())

    @property
    def steps(self) -> list[Json]:
        """The steps of the last turn."""
        steps: list[Json] = self.turns[-1]["model"]
        return steps

    def play(self, moves: list[Move], most_steps: int = USUAL_STEPS) -> Example:
        """Play the moves in order, as far as there is room, and then the first ending among them."""
        positions: dict[str, tuple[Position, Position]] = {}
        step_moves_left = 1 if "chains" in self._without else len(moves)
        for move in moves:
            if move.kind == "ending" or not step_moves_left or len(self.steps) >= most_steps:
                continue
            if move.kind == "steps":
                step_moves_left -= 1
            positions.setdefault(move.name, self._play_move(move))

        endings = [move for move in moves if move.kind == "ending"]
        if endings:
            positions[endings[0].name] = self._play_move(endings[0])
        else:
            self.answer()
        return Example(build_scenario(self.turns, {"files": self.files} | self.settings), positions)

    def _play_move(self, move: Move) -> tuple[Position, Position]:
        """Return the move's first and last step. For a move that adds none, both are the next step."""
        first = Position(len(self.turns) - 1, len(self.steps))
        move.play(self)
        last = Position(len(self.turns) - 1, len(self.steps) - 1)
        return first, max(first, last)

    def step(self, *calls: Json, **keys: Json) -> None:
        """Add a step in the pending manner. An HTTP error leaves that manner to the next reply."""
        if "status" in keys:
            self.steps.append(keys)
            return
        stream = self.manner.pop("stream", {}) | keys.pop("stream", {})
        # The manner may hold text, which would turn a reply that is meant to be empty into another.
        step = self.manner | keys if calls or keys.get("text") else keys
        if stream:
            step["stream"] = stream
        if calls:
            step["calls"] = list(calls)
        self.manner = {}
        self.steps.append(step)

    def answer(self, text: str = ANSWER, **keys: Json) -> None:
        self.step(text=text, **keys)

    def next_turn(self, prompt: str = "Again.") -> None:
        self.turns.append({"prompt": prompt, "model": []})

    def new_path(self) -> str:
        """Return a path at which the workspace has nothing."""
        while True:
            self._paths_made += 1
            template: str = self.draw(st.sampled_from(dictionary.FILE_NAMES))
            path = template.format(self._paths_made)
            top_folder = path.partition("/")[0]
            if path not in self.files and top_folder not in self.files:
                return path

    def add_file(self, text: str | None = None, **keys: str) -> str:
        """Put a file into the workspace, and return its path. With no content given, a text is drawn."""
        path = self.new_path()
        if "base64" in keys:
            self.files[path] = keys
        else:
            self.files[path] = {"text": self.draw(self.texts) if text is None else text, **keys}
        return path

    def call(self, role: str, **args: Json) -> dict[str, Json]:
        """Return a call to the tool that is the pack's `role`, in that tool's own argument names."""
        tool = self.toolbox.with_role(role)
        assert tool is not None
        return self._call(tool, args)

    def valid_call(self, tool: CallableTool | None = None) -> dict[str, Json]:
        """Return a call with valid arguments to `tool`, or to any tool."""
        tool = tool or self.draw(st.sampled_from(self.toolbox.tools))
        match tool.role:
            case "read":
                args = {"path": self.add_file()}
            case "write":
                args = {"path": self.new_path(), "content": self.draw(self.texts)}
            case "edit":
                path = self.add_file(f"{self.draw(self.texts)} old\n")
                args = {"path": path, "old": "old", "new": self.draw(self.texts)}
            case "bash":
                args = {"command": self.draw(dictionary.quick_commands)}
            case _:
                texts = dictionary.words if tool.plain_only else self.texts
                if tool.name not in self._arguments:
                    self._arguments[tool.name] = arguments(tool.schema, texts, self.add_file)
                args = self.draw(self._arguments[tool.name])
        return self._call(tool, args)

    def call_with_effect(self) -> dict[str, Json]:
        """Return a call whose running twice, or not at all, shows in a file, if there is a tool for that."""
        if self.toolbox.with_role("bash"):
            return self.call("bash", command=dictionary.APPEND)
        if self.toolbox.with_role("edit"):
            return self.call("edit", path=self.add_file("old\n"), old="old", new="an old")
        return self.valid_call()

    def _call(self, tool: CallableTool, args: dict[str, Json]) -> dict[str, Json]:
        args = tool.own_arguments(args)
        for key, values in self.toolbox.values.get(tool.name, {}).items():
            args[key] = self.draw(st.sampled_from(values))
        return {"tool": tool.name, "args": args}

    def _start_from(self, base: Scenario) -> None:
        """Take over a scenario without the end of its last turn, so that the moves follow its last calls."""
        self.files = to_plain_data(base.files)
        self.turns = turns_of(base)
        self.settings = settings_of(base)
        while self.steps and not _can_be_followed(self.steps[-1]):
            self.steps.pop()


def _can_be_followed(step: dict[str, Json]) -> bool:
    has_calls = bool(step.get("calls")) or any("call" in part for part in step.get("parts", []))
    return has_calls and "repeat" not in step and "interrupt" not in step
