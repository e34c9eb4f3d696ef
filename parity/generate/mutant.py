"""A scenario as plain data that mutators change in place, and all that they may put into it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random

from pydantic import ValidationError

from parity.base import Json
from parity.base.validation import to_plain_data
from parity.generate import dictionary
from parity.generate.argument_purposes import WORDS
from parity.generate.code_words import CodeWords
from parity.generate.draft import ANSWER, Channel, build_scenario, settings_of, turns_of
from parity.generate.toolbox import Toolbox
from parity.model.output_schema import OutputSchema
from parity.scenario.enums import Family
from parity.scenario.model import Scenario
from parity.scenario.step import SHORT_KEYS, Step

PlainStep = dict[str, Json]
# A step with one of these depends on its place, or on what came before it.
_FIXED_KEYS = frozenset(("interrupt", "repeat", "take", "raw"))
_FAILING_KEYS = frozenset(("status", "blocked"))


class NoPlace(Exception):
    """The scenario has nothing that a mutator could change."""


@dataclass(frozen=True)
class Material:
    chance: Random
    toolbox: Toolbox
    without: Collection[Family] = ()
    # None where the agents speak two, and so get only what every dialect carries alike.
    dialect: str | None = None
    streams: bool = False
    # None where a call may have a lasting effect. Then no argument, file or prompt is changed.
    words: CodeWords | None = None
    # The ways in which the drivers can answer an agent's question.
    channels: Collection[Channel] = ()
    # The form in which the reference asks for its answer.
    output: OutputSchema | None = None

    def pick(self, options: Sequence[Json]) -> Json:
        if not options:
            raise NoPlace
        return self.chance.choice(options)

    def text(self) -> str:
        """Return a text for the model to say."""
        from_code = self.words and self.chance.random() < 0.7 and self.words.text(self.chance)
        return from_code or self.fixed_text()

    def fixed_text(self) -> str:
        texts = [*dictionary.AWKWARD.values(), " ", "\n"]
        return str(self.pick(WORDS if "text" in self.without else texts))

    def whole_number(self, least: int, most: int, usual: Sequence[int]) -> int:
        """Return a number of the code's that lies in the range, or a usual one."""
        from_code = self.words and self.words.whole_number(self.chance, least, most)
        return from_code if from_code and self.chance.random() < 0.5 else int(self.pick(usual))


class Mutant:
    def __init__(self, scenario: Scenario, served: Sequence[int] | None = None) -> None:
        """With `served`, each turn keeps only so many steps, since a change to a later one would not show."""
        self.turns = turns_of(scenario)
        self.files: dict[str, Json] = to_plain_data(scenario.files)
        self.settings: dict[str, Json] = settings_of(scenario) | {"may_fail": True}
        self._max_requests = scenario.max_requests
        for turn, count in zip(self.turns, served or [], strict=False):
            del turn["model"][max(count, 1) :]
        # Every later mutant would have to wait too. Beside a conversation, a delay decides a race.
        for step in [] if scenario.conversations else self.steps:
            step.pop("delay", None)

    @property
    def steps(self) -> list[PlainStep]:
        return [step for turn in self.turns for step in turn["model"]]

    @property
    def replies(self) -> list[PlainStep]:
        """The steps that are replies of the model, and may be changed."""
        return [step for step in self.steps if not step.keys() & (_FIXED_KEYS | _FAILING_KEYS)]

    @property
    def rounds(self) -> list[PlainStep]:
        """The steps after which an agent asks again, and which may stand anywhere."""
        movable = [step for step in self.steps if not step.keys() & _FIXED_KEYS]
        return [step for step in movable if calls_of(step) or "status" in step]

    def place_of(self, step: PlainStep) -> tuple[list[PlainStep], int]:
        """Return the steps of the step's turn, and its index among them."""
        for turn in self.turns:
            for index, each in enumerate(turn["model"]):
                if each is step:
                    return turn["model"], index
        raise NoPlace

    def insert_before(self, step: PlainStep, new: Sequence[PlainStep]) -> None:
        steps, index = self.place_of(step)
        steps[index:index] = new

    def scenario(self) -> Scenario | None:
        """Return None if the changes do not go together."""
        settings = self.settings | {"files": self.files}
        if any(step.get("repeat") == "forever" for step in self.steps):
            settings["max_requests"] = self._max_requests
        try:
            turns = [turn | {"model": _with_ending([*map(_shortened, turn["model"])])} for turn in self.turns]
            return build_scenario(turns, settings)
        except ValidationError:
            return None


def calls_of(step: PlainStep) -> list[Json]:
    return step.get("calls") or [part["call"] for part in step.get("parts", []) if "call" in part]


def parts_of(step: PlainStep) -> list[Json]:
    """Write the step with `parts`, and return those."""
    if "parts" not in step:
        short = {key: step.pop(key) for key in SHORT_KEYS if key in step}
        step["parts"] = to_plain_data(Step.model_validate(short).all_parts)
    parts: list[Json] = step["parts"]
    return parts


def _shortened(step: PlainStep) -> PlainStep:
    """Return the step without `parts`, if those stand in the usual order."""
    if "parts" not in step:
        return step
    short: PlainStep = {}
    for part in step["parts"]:
        if "call" in part:
            short.setdefault("calls", []).append(part["call"])
        else:
            short |= {key: value for key, value in part.items() if key in SHORT_KEYS}
    usual, given = (Step.model_validate(each).all_parts for each in (short, {"parts": step["parts"]}))
    if to_plain_data(usual) != to_plain_data(given):
        return step
    return short | {key: value for key, value in step.items() if key != "parts"}


def _with_ending(steps: list[PlainStep]) -> list[PlainStep]:
    """Add an answer wherever an agent may ask again after the last step."""
    last = steps[-1] if steps else {}
    is_answer = last.keys() <= {"text", "reasoning", "stream", "usage"} and str(last.get("text", "")).strip()
    if is_answer or "interrupt" in last or last.get("repeat") == "forever":
        return steps
    return [*steps, {"text": ANSWER}]
