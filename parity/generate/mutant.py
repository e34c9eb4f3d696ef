"""A scenario as plain data, which mutators change in place."""

from collections.abc import Sequence
from itertools import pairwise

from pydantic import ValidationError

from parity.base import Json
from parity.base.validation import to_plain_data
from parity.generate.material import NoPlace
from parity.generate.toolbox import Toolbox
from parity.scenario.model import Scenario
from parity.scenario.step import SHORT_KEYS, Step

PlainStep = dict[str, Json]
PROMPT = "Go."
NEXT_PROMPT = "Again."
ANSWER = "Done."
# Agents that obey this header retry at once, which saves the seconds of their own back-off.
RETRY_SOON = {"retry-after-ms": "10"}
# A step that is repeated for ever answers at most so many requests.
_MAX_REQUESTS = 30
# A step with one of these depends on its place, or on what came before it.
_FIXED_KEYS = frozenset(("interrupt", "repeat", "take", "raw"))
_FAILING_KEYS = frozenset(("status", "blocked"))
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


class Mutant:
    def __init__(
        self, scenario: Scenario, served: Sequence[int] = (), toolboxes: Sequence[Sequence[Toolbox]] = ()
    ) -> None:
        """With `served`, each turn keeps only so many steps, since a change to a later one would not show.

        `toolboxes` has, by turn and step, the tools that were offered when the scenario was played.
        """
        self.turns = turns_of(scenario)
        self.files: dict[str, Json] = to_plain_data(scenario.files)
        self.settings: dict[str, Json] = settings_of(scenario) | {"may_fail": True}
        self.paths_made = len(scenario.calls)
        is_endless = any(step.repeat == "forever" for step in scenario.steps)
        self._max_requests = scenario.max_requests if is_endless else _MAX_REQUESTS
        self._settled: list[PlainStep] = []
        for turn, count in zip(self.turns, served, strict=False):
            del turn["model"][max(count, 1) :]
        self._toolboxes = [
            pair
            for turn, offered in zip(self.turns, toolboxes, strict=False)
            for pair in zip(turn["model"], offered, strict=False)
        ]
        # Every later mutant would have to wait too. Beside a conversation, a delay decides a race.
        for step in [] if scenario.conversations else self.steps:
            step.pop("delay", None)

    @property
    def steps(self) -> list[PlainStep]:
        return [step for turn in self.turns for step in turn["model"]]

    @property
    def open_steps(self) -> list[PlainStep]:
        """The steps at which a mutator may make its change."""
        settled = set(map(id, self._settled))
        return [step for step in self.steps if id(step) not in settled]

    @property
    def replies(self) -> list[PlainStep]:
        """The steps that are replies of the model, and may be changed."""
        return [step for step in self.open_steps if not step.keys() & (_FIXED_KEYS | _FAILING_KEYS)]

    @property
    def rounds(self) -> list[PlainStep]:
        """The steps after which an agent asks again, and which may stand anywhere."""
        movable = [step for step in self.open_steps if not step.keys() & _FIXED_KEYS]
        return [step for step in movable if calls_of(step) or "status" in step]

    def settle(self) -> None:
        """Keep the steps so far as they are."""
        self._settled = self.steps

    def has_grown_past(self, steps: int, turns: int) -> bool:
        open_ids = set(map(id, self.open_steps))
        open_turns = [turn for turn in self.turns if open_ids.intersection(map(id, turn["model"]))]
        return len(open_ids) > steps or len(open_turns) > turns

    def toolbox_at(self, step: PlainStep) -> Toolbox | None:
        """Return the tools of the agent that the step answers, where an app has several."""
        return next((toolbox for each, toolbox in self._toolboxes if each is step), None)

    def turn_of(self, step: PlainStep) -> dict[str, Json]:
        for turn in self.turns:
            if any(each is step for each in turn["model"]):
                return turn
        raise NoPlace

    def place_of(self, step: PlainStep) -> tuple[list[PlainStep], int]:
        """Return the steps of the step's turn, and its index among them."""
        steps = self.turn_of(step)["model"]
        return steps, [*map(id, steps)].index(id(step))

    def end_turn_after(self, step: PlainStep) -> None:
        """Move the later steps of the step's turn to a new turn."""
        turn = self.turn_of(step)
        steps, index = self.place_of(step)
        later = {"prompt": NEXT_PROMPT, "model": steps[index + 1 :] or [{"text": ANSWER}]}
        if "session" in turn:
            later["session"] = turn["session"]
        del steps[index + 1 :]
        self.turns.insert([*map(id, self.turns)].index(id(turn)) + 1, later)

    def insert_before(self, step: PlainStep, new: Sequence[PlainStep]) -> None:
        steps, index = self.place_of(step)
        steps[index:index] = new

    def scenario(self) -> Scenario | None:
        """Return None if the changes do not go together."""
        settings = self.settings | {"files": self.files}
        for earlier, step in pairwise(self.open_steps):
            # By a second try, an agent's own random back-off is about as long, so chance would decide.
            if earlier.keys() & {"status", "cut"} and "retry-after" in step.get("headers", {}):
                step["headers"] = RETRY_SOON
        if any(step.get("repeat") == "forever" for step in self.steps):
            settings["max_requests"] = self._max_requests
        try:
            turns = [turn | {"model": _with_ending([*map(_shortened, turn["model"])])} for turn in self.turns]
            return build_scenario(turns, settings)
        except ValidationError:
            return None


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
