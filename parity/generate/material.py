"""All that mutators may put into a scenario, and the ways to choose from it."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Literal, Self

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from parity.base import Json
from parity.base.json_schema import Schema, properties
from parity.generate import dictionary
from parity.generate.argument_purposes import WORDS
from parity.generate.arguments import arguments
from parity.generate.code_words import CodeWords
from parity.generate.offered_tools import CallableTool
from parity.generate.toolbox import Toolbox
from parity.model.output_schema import OutputSchema
from parity.scenario.enums import Family

Channel = Literal["stdin", "permissions"]
# Hypothesis takes longer to start than to draw, so it draws this many values at a time.
_VALUES_AT_ONCE = 20


class NoPlace(Exception):
    """The scenario has nothing that a mutator could change."""


@dataclass(frozen=True)
class Material:
    chance: Random
    toolbox: Toolbox
    without: Collection[Family] = ()
    # None where it is not known, or the agents speak two.
    dialect: str | None = None
    # Then they get only what every dialect carries alike.
    has_two_dialects: bool = False
    streams: bool = False
    # None where a call may have a lasting effect. Then only new calls get values, and only fixed ones.
    words: CodeWords | None = None
    # The ways in which the drivers can answer an agent's question.
    channels: Collection[Channel] = ()
    # The form in which the reference asks for its answer.
    output: OutputSchema | None = None
    # Within a test of Hypothesis's, the function that draws its values.
    draw: Callable[[st.SearchStrategy[Json]], Json] | None = None
    _decks: dict[Hashable, list[Json]] = field(default_factory=dict)

    def reseeded(self, number: int) -> Self:
        """Return the same material with a chance of its own, and whole decks."""
        return replace(self, chance=Random(number), _decks={})

    def pick(self, options: Sequence[Json]) -> Json:
        if not options:
            raise NoPlace
        return self.chance.choice(options)

    def deal(self, deck: Hashable, options: Callable[[], Sequence[Json]]) -> Json:
        """Return the options in a random order, one for each call, and all before any comes again."""
        if not self._decks.get(deck):
            self._decks[deck] = list(options())
            self.chance.shuffle(self._decks[deck])
        if not self._decks[deck]:
            raise NoPlace
        return self._decks[deck].pop()

    def allows(self, *families: Family) -> bool:
        return not any(family in self.without for family in families)

    def arguments(self, tool: CallableTool, schema: Schema) -> dict[str, Json]:
        """Return arguments that fit one of the tool's schemas, with `ANY_PATH` wherever it takes a path."""

        def strategy() -> st.SearchStrategy[dict[str, Json]]:
            texts = dictionary.awkward_texts if self.allows("text") else dictionary.plain_texts
            return arguments(schema, dictionary.words if tool.plain_only else texts)

        def draw_some() -> list[Json]:
            drawn: list[Json] = []
            seed(self.chance.getrandbits(32))(_collect)(strategy(), drawn)
            return drawn

        values: dict[str, Json] = (
            self.draw(strategy()) if self.draw else self.deal((tool.name, *properties(schema)), draw_some)
        )
        return values

    def text(self) -> str:
        """Return a text for the model to say."""
        from_code = self.words and self.chance.random() < 0.7 and self.words.text(self.chance)
        return from_code or self.fixed_text()

    def fixed_text(self) -> str:
        texts = [*dictionary.AWKWARD.values(), " ", "\n"] if self.allows("text") else WORDS
        return str(self.deal("texts", lambda: texts))

    def whole_number(self, least: int, most: int, usual: Sequence[int]) -> int:
        """Return a number of the code's that lies in the range, or a usual one."""
        from_code = self.words and self.words.whole_number(self.chance, least, most)
        return from_code if from_code and self.chance.random() < 0.5 else int(self.pick(usual))


@settings(
    max_examples=_VALUES_AT_ONCE,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,
    verbosity=Verbosity.quiet,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def _collect(strategy: st.SearchStrategy[Json], drawn: list[Json], data: st.DataObject) -> None:
    drawn.append(data.draw(strategy))
