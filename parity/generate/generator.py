"""The moves that apply to a set of tools, and Hypothesis strategies that play them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from parity.generate.callable_tools import Toolbox
from parity.generate.draft import Channel, Draft, Example, Move
from parity.generate.model_moves import model_moves
from parity.generate.tool_moves import tool_moves
from parity.scenario.kinds import Family
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step

# Hypothesis starts with the simplest values, and only then draws at random.
_DRAWS = 3


@dataclass(frozen=True)
class Generator:
    toolbox: Toolbox
    off: Collection[Family] = ()
    bases: Sequence[Scenario] = ()
    channels: Collection[Channel] = ()
    fit_answers: bool = False
    # The tools that the user has allowed for these examples, which each carries with it.
    allow: Collection[str] = ()

    @cached_property
    def moves(self) -> list[Move]:
        """The first of every group, then the second of every group, and so on."""
        groups = [
            [move for move in group if self._applies(move)]
            for group in (*tool_moves(self.toolbox), *model_moves())
        ]
        return [move for row in zip_longest(*groups) for move in row if move]

    def plain_example(self) -> Scenario:
        """Names each tool that the examples will call, and is never played."""
        tools = [tool.name for tool in self.toolbox.tools]
        tools += [tool for base in self.bases if base.origin != "user" for tool in base.tools]
        steps = [Step(calls=[Call(tool=tool)]) for tool in tools]
        allow = [*self.allow, *(tool for base in self.bases for tool in base.allow)]
        return Scenario(prompt="", model=steps, origin="generated", allow=allow)

    def any_example(self) -> st.SearchStrategy[Example]:
        return st.lists(st.sampled_from(self.moves), min_size=1, max_size=8).flatmap(self.playing)

    def playing(self, moves: list[Move]) -> st.SearchStrategy[Example]:
        @st.composite
        def build(draw: st.DrawFn) -> Example:
            base = draw(st.sampled_from(self.bases)) if self.bases else None
            draft = Draft(draw, self.toolbox, self.off, base, self.allow)
            if self.fit_answers:
                draft.settings["fit_answers"] = True
            return draft.play(moves)

        return build()

    def draw(self, moves: list[Move], number: int) -> Example:
        """One example, the same for the same `number`."""
        drawn = []

        @seed(number)
        @settings(
            max_examples=_DRAWS,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            derandomize=False,
            verbosity=Verbosity.quiet,
            suppress_health_check=list(HealthCheck),
        )
        @given(self.playing(moves))
        def collect(example: Example) -> None:
            drawn.append(example)

        collect()
        return drawn[-1]

    def _applies(self, move: Move) -> bool:
        has_tools = all(
            self.toolbox.tools if need == "any" else self.toolbox.with_role(need) for need in move.needs
        )
        return (
            has_tools and move.answers_by in (None, *self.channels) and not set(move.families) & set(self.off)
        )
