"""A scenario under construction, and the moves that add to it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, TypeVar

from hypothesis import strategies as st

from parity.base import Json
from parity.base.userfile import plain
from parity.generate import dictionary
from parity.generate.arguments import arguments
from parity.generate.callable_tools import CallableTool, Toolbox
from parity.generate.pack_tools import PACK_TOOLS
from parity.scenario.kinds import Family
from parity.scenario.model import Scenario

T = TypeVar("T")
Channel = Literal["stdin", "permissions"]
PROMPT = "Go."
ANSWER = "Done."
# Agents commonly stop at 10 rounds, and what lies past that is never tried.
_MAX_STEPS = 7


@dataclass(frozen=True)
class Move:
    """One thing to try, such as an edit of a CRLF file or a 429."""

    name: str
    play: Callable[["Draft"], object]
    # It is left out if any of these is switched off.
    families: tuple[Family, ...] = ()
    # The pack's tools that it calls; "any" for a call to whichever tool there is.
    needs: tuple[str, ...] = ()
    # "steps" adds steps, "manner" changes how the next is sent, and "ending" is the scenario's last.
    kind: Literal["steps", "manner", "ending"] = "steps"
    # The key of a turn in which it answers the agent. Only some drivers have each.
    answers_by: Channel | None = None


@dataclass(frozen=True)
class Example:
    scenario: Scenario
    # For each move, its first and last step as (turn, index).
    moves: dict[str, tuple[tuple[int, int], tuple[int, int]]]


def turns_of(scenario: Scenario) -> list[dict[str, Json]]:
    return [{"model": []} | plain(turn) for turn in scenario.all_turns]


def stage_of(scenario: Scenario) -> dict[str, Json]:
    """What a scenario's turns are played among, which one that is made from it needs too."""
    keys = ["probes", "may_fail", "setup", "services", "conversations", "embeddings", "moderations"]
    keys += ["other_permissions", "fit_answers", "needs_sandbox", "origin", "allow"]
    given = plain(scenario)
    return {key: given[key] for key in keys if given.get(key)}


def scenario_of(turns: list[Json], settings: dict[str, Json]) -> Scenario:
    is_short = len(turns) == 1 and turns[0].keys() <= Scenario.model_fields.keys()
    return Scenario.model_validate((turns[0] if is_short else {"turns": turns}) | settings)


class Draft:
    def __init__(
        self,
        draw: st.DrawFn,
        toolbox: Toolbox,
        off: Collection[Family],
        base: Scenario | None,
        allow: Collection[str],
    ) -> None:
        self.draw: Callable[[st.SearchStrategy[Json]], Json] = draw
        self.toolbox = toolbox
        self.texts = dictionary.plain_texts if "text" in off else dictionary.awkward_texts
        self.files: dict[str, Json] = plain(base.files) if base else {}
        self.turns: list[Json] = [{"prompt": PROMPT, "model": []}]
        self.settings: dict[str, Json] = {}
        self.manner: dict[str, Json] = {}
        self._off = off
        self._names = 0
        if base:
            self._continue(base)
        # The user has chosen the calls of a scenario of their own.
        chosen = [] if base is None else base.tools if base.origin == "user" else base.allow
        allowed = sorted({*allow, *chosen} - PACK_TOOLS.keys())
        self.settings |= {"other_permissions": "allow", "origin": "generated", "allow": allowed}

    @property
    def steps(self) -> list[Json]:
        steps: list[Json] = self.turns[-1]["model"]
        return steps

    def play(self, moves: list[Move]) -> Example:
        """The moves in order, as far as there is room, and then the first ending among them."""
        placed, room = {}, 1 if "chains" in self._off else len(moves)
        ending = next((move for move in moves if move.kind == "ending"), None)
        for move in [*(each for each in moves if each.kind != "ending"), *([ending] if ending else [])]:
            if move.kind == "ending" or (room and len(self.steps) < _MAX_STEPS):
                if move.kind == "steps":
                    room -= 1
                first = len(self.turns) - 1, len(self.steps)
                move.play(self)
                placed[move.name] = first, max(first, (len(self.turns) - 1, len(self.steps) - 1))
        if ending is None:
            self.answer()
        return Example(scenario_of(self.turns, {"files": self.files} | self.settings), placed)

    def step(self, *calls: Json, **keys: Json) -> None:
        if "status" not in keys:
            stream = self.manner.pop("stream", {}) | keys.pop("stream", {})
            # Text beside calls would turn a reply that is meant to be empty into another.
            keys = {k: v for k, v in self.manner.items() if calls or keys.get("text")} | keys
            keys |= ({"stream": stream} if stream else {}) | ({"calls": list(calls)} if calls else {})
            self.manner = {}
        self.steps.append(keys)

    def answer(self, text: str = ANSWER, **keys: Json) -> None:
        self.step(text=text, **keys)

    def next_turn(self, prompt: str = "Again.") -> None:
        self.turns.append({"prompt": prompt, "model": []})

    def new_path(self) -> str:
        while True:
            self._names += 1
            path = str(self.draw(st.sampled_from(dictionary.FILE_NAMES))).format(self._names)
            if path not in self.files and path.partition("/")[0] not in self.files:
                return path

    def file(self, text: str | None = None, **keys: str) -> str:
        path = self.new_path()
        self.files[path] = (
            keys if "base64" in keys else {"text": self.draw(self.texts) if text is None else text, **keys}
        )
        return path

    def call(self, role: str, **args: Json) -> dict[str, Json]:
        """A call to the tool that is the pack's `role`, in that tool's own argument names."""
        tool = self.toolbox.with_role(role)
        assert tool is not None
        return self._call(tool, args)

    def valid_call(self, tool: CallableTool | None = None) -> dict[str, Json]:
        tool = tool or self.draw(st.sampled_from(self.toolbox.tools))
        if tool.role == "read":
            return self._call(tool, {"path": self.file()})
        if tool.role == "write":
            return self._call(tool, {"path": self.new_path(), "content": self.draw(self.texts)})
        if tool.role == "edit":
            path = self.file(f"{self.draw(self.texts)} old\n")
            return self._call(tool, {"path": path, "old": "old", "new": self.draw(self.texts)})
        if tool.role == "bash":
            return self._call(tool, {"command": self.draw(dictionary.quick_commands)})
        texts = dictionary.words if tool.plain_only else self.texts
        return self._call(tool, self.draw(arguments(tool.schema, texts, self.file)))

    def lasting_call(self) -> dict[str, Json]:
        """A call whose running twice, or not at all, leaves a mark, where there is a tool for that."""
        if self.toolbox.with_role("bash"):
            return self.call("bash", command=dictionary.APPEND)
        if self.toolbox.with_role("edit"):
            return self.call("edit", path=self.file("old\n"), old="old", new="an old")
        return self.valid_call()

    def _call(self, tool: CallableTool, args: dict[str, Json]) -> dict[str, Json]:
        args = tool.spelled(args)
        for key, pool in self.toolbox.pools.get(tool.name, {}).items():
            args[key] = self.draw(st.sampled_from(pool))
        return {"tool": tool.name, "args": args}

    def _continue(self, base: Scenario) -> None:
        """Take over a user's scenario, so that the moves come before its last answer."""
        self.turns, self.settings = turns_of(base), stage_of(base)
        while self.steps and (
            not self.steps[-1].get("calls") or self.steps[-1].keys() & {"repeat", "interrupt"}
        ):
            self.steps.pop()
