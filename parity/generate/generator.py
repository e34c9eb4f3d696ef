"""The moves that apply to a set of tools, and Hypothesis strategies that play them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice, zip_longest

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from parity.generate.draft import USUAL_STEPS, Channel, Draft, Example, Move
from parity.generate.model_moves import model_moves
from parity.generate.tool_moves import tool_moves
from parity.generate.toolbox import Toolbox
from parity.scenario.enums import Family
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step


@dataclass(frozen=True)
class Generator:
    toolbox: Toolbox
    without: Collection[Family] = ()
    # Each example starts from one of these, if there are any.
    bases: Sequence[Scenario] = ()
    # The ways in which the drivers can answer an agent's question.
    channels: Collection[Channel] = ()
    fit_answers: bool = False
    # The tools that the user has allowed for these examples, which each carries with it.
    allow: Collection[str] = ()

    @cached_property
    def moves(self) -> list[Move]:
        """The moves that apply: the first of every group, then the second of every group, and so on."""
        groups = []
        for group in (*tool_moves(self.toolbox), *model_moves()):
            groups.append([move for move in group if self._applies(move)])
        moves = []
        for row in zip_longest(*groups):
            moves += [move for move in row if move]
        return moves

    def scenario_with_every_tool(self) -> Scenario:
        """Return a scenario for the safety checks, which calls each tool that an example may call."""
        tools = [tool.name for tool in self.toolbox.tools]
        allow = list(self.allow)
        for base in self.bases:
            allow += base.allow
            if base.origin != "user":
                tools += base.tools
        steps = [Step(calls=[Call(tool=tool)]) for tool in tools]
        return Scenario(prompt="", model=steps, origin="generated", allow=allow)

    def plain_calls(self, count: int) -> Scenario:
        """Return a scenario with so many rounds of valid calls, to one tool after another."""

        def play(draft: Draft) -> None:
            for tool in islice(cycle(self.toolbox.tools), count):
                draft.step(draft.valid_call(tool))
            draft.settings["may_fail"] = True

        return self.draw([Move("plain calls", play)], 0).scenario

    def any_example(self) -> st.SearchStrategy[Example]:
        return st.lists(st.sampled_from(self.moves), min_size=1, max_size=8).flatmap(self._examples_of)

    def _examples_of(self, moves: list[Move], most_steps: int = USUAL_STEPS) -> st.SearchStrategy[Example]:
        @st.composite
        def build(draw: st.DrawFn) -> Example:
            base = draw(st.sampled_from(self.bases)) if self.bases else None
            draft = Draft(draw, self.toolbox, self.without, base, self.allow)
            if self.fit_answers:
                draft.settings["fit_answers"] = True
            return draft.play(moves, most_steps)

        return build()

    def draw(self, moves: list[Move], number: int, most_steps: int = USUAL_STEPS) -> Example:
        """Return one example of these moves, which is the same for the same `number`."""
        drawn: list[Example] = []
        seed(number)(_draw_at_random)(self._examples_of(moves, most_steps), drawn)
        return drawn[-1]

    def _applies(self, move: Move) -> bool:
        if any(family in self.without for family in move.families):
            return False
        if move.answers_by and move.answers_by not in self.channels:
            return False
        return all(self._has_tool(need) for need in move.needs)

    def _has_tool(self, need: str) -> bool:
        if need == "any":
            return bool(self.toolbox.tools)
        return self.toolbox.with_role(need) is not None


@settings(
    max_examples=2,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,
    verbosity=Verbosity.quiet,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def _draw_at_random(strategy: st.SearchStrategy[Example], drawn: list[Example], data: st.DataObject) -> None:
    # Hypothesis starts with the simplest values, and only then draws at random.
    if data.draw(st.booleans()):
        drawn.append(data.draw(strategy))
