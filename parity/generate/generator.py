"""New examples, which have no parent in the corpus: some rounds of calls, and an end for the mutators."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from hypothesis import reject
from hypothesis import strategies as st

from parity.generate.material import Material
from parity.generate.mutant import ANSWER, PROMPT, Mutant, PlainStep, calls_of
from parity.generate.mutators import Mutators
from parity.generate.new_calls import NewCalls
from parity.generate.pack_tools import PACK_TOOLS
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step

# Agents commonly stop at 10 rounds, and what lies past that is never tried. The mutators add more.
USUAL_ROUNDS = 4
# Mutators change only so many of the last rounds, since a change may end the run and hide all that follows.
_OPEN_ROUNDS = 2
_LEAST_CHANGES = 2
_MOST_CHANGES = 6


@dataclass(frozen=True)
class Generator:
    material: Material
    # Each example starts from one of these, if there are any.
    bases: Sequence[Scenario] = ()
    fit_answers: bool = False
    # The tools that the user has allowed for these examples, which each carries with it.
    allow: Collection[str] = ()

    def scenario_with_every_tool(self) -> Scenario:
        """Return a scenario for the safety checks, which calls each tool that an example may call."""
        tools = [tool.name for tool in self.material.toolbox.tools]
        allow = list(self.allow)
        for base in self.bases:
            allow += base.allow
            if base.origin != "user":
                tools += base.tools
        steps = [Step(calls=[Call(tool=tool)]) for tool in tools]
        return Scenario(prompt="", model=steps, origin="generated", allow=allow)

    def plain_calls(self, count: int) -> Scenario:
        """Return a scenario with so many rounds of valid calls, to one tool after another."""
        material = self.material.reseeded(0)
        mutant = self._start(material)
        calls = NewCalls(mutant, material)
        for tool in islice(cycle(material.toolbox.tools), count):
            mutant.turns[-1]["model"].append({"calls": [calls.valid(tool)]})
        scenario = mutant.scenario()
        assert scenario is not None
        return scenario

    def example(self, mutators: Mutators, rounds: int = USUAL_ROUNDS) -> Scenario | None:
        return mutators.mutate(self._with_rounds(self.material, rounds), _LEAST_CHANGES)

    def any_example(self) -> st.SearchStrategy[Scenario]:
        """Return a strategy whose examples shrink to fewer rounds and fewer changes."""
        seeds = st.integers(0, 2**16)

        @st.composite
        def examples(draw: st.DrawFn) -> Scenario:
            material = replace(self.material.reseeded(draw(seeds)), draw=draw)
            mutant = self._with_rounds(material, draw(st.integers(0, USUAL_ROUNDS)))
            mutators = Mutators(material)
            weighted = [each for each in mutators.all for _ in range(max(round(each.weight), 1))]
            changes = st.tuples(st.sampled_from(range(len(weighted))), seeds)
            for number, seed in draw(st.lists(changes, max_size=_MOST_CHANGES)):
                material.chance.seed(seed)
                mutators.apply(weighted[number], mutant)
            return mutant.scenario() or reject()

        return examples()

    def _with_rounds(self, material: Material, count: int) -> Mutant:
        mutant = self._start(material)
        steps = mutant.turns[-1]["model"]
        calls = NewCalls(mutant, material)
        most = count if material.allows("chains") else 1
        for left in range(min(count, most) if material.toolbox.tools else 0, 0, -1):
            if left == _OPEN_ROUNDS:
                mutant.settle()
            steps += calls.awkward_rounds(calls.any_tool())
        steps.append({"text": ANSWER})
        return mutant

    def _start(self, material: Material) -> Mutant:
        """Return a base without the end of its last turn, so that new rounds follow its last calls."""
        base = material.pick(self.bases) if self.bases else Scenario(prompt=PROMPT, model=[])
        mutant = Mutant(base)
        steps = mutant.turns[-1]["model"]
        while steps and not _can_be_followed(steps[-1]):
            steps.pop()
        mutant.settle()
        # The user has chosen the calls of a scenario of their own.
        allowed = {*self.allow, *(base.tools if base.origin == "user" else base.allow)}
        mutant.settings["allow"] = sorted(allowed - PACK_TOOLS.keys())
        mutant.settings["other_permissions"] = "allow"
        mutant.settings["origin"] = "generated"
        if self.fit_answers:
            mutant.settings["fit_answers"] = True
        return mutant


def _can_be_followed(step: PlainStep) -> bool:
    return bool(calls_of(step)) and "repeat" not in step and "interrupt" not in step
