"""What a campaign tried, which is the `fuzz` key of its JSON."""

from collections import Counter
from dataclasses import dataclass, field

from parity.fuzz.attempts import Attempt

# A campaign that ran out of time with fewer examples has hardly looked.
FEWEST_EXAMPLES = 20
_LEAST_SHARE_PAST_CALLS = 0.1


@dataclass
class Tally:
    seed: int
    examples: int = 0
    # How many of them came from the suite, the pack, the map of the app or an earlier campaign.
    seeds: int = 0
    # How many were made from others, by a mutator or a sweep.
    mutated: int = 0
    # The size of the corpus that it went on from.
    earlier_examples: int = 0
    # The user's scenarios that were not taken as seeds, since their calls may have a lasting effect.
    unsafe_seeds: int = 0
    agent_runs: int = 0
    # The model's replies in all examples, to both agents.
    replies: int = 0
    # By the agent's name: how it was started while searching, and why not in a quicker way.
    starts: dict[str, dict[str, str | None]] = field(default_factory=dict)
    interrupted: bool = False
    out_of_time: bool = False
    found_nothing_new: bool = False
    hangs_at_interrupts: bool = False
    # They were not called again, once the reference had differed from itself in many places.
    erratic_tools: list[str] = field(default_factory=list)
    # Examples that proved nothing, by the reason code.
    set_aside: Counter[str] = field(default_factory=Counter)
    passed_over: int = 0
    tools: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    # What the sandbox kept a tool from, and the way out.
    refused: dict[str, str] = field(default_factory=dict)
    # In how many examples both agents were served a call, and in how many they asked again after it.
    with_calls: int = 0
    past_calls: int = 0
    # The files of the examples that were played cold at the end, for their coverage.
    cover: list[str] = field(default_factory=list)
    is_cover_whole: bool = True

    @property
    def is_too_short(self) -> bool:
        return self.out_of_time and self.examples < FEWEST_EXAMPLES

    @property
    def stops_at_calls(self) -> bool:
        """An example lets the agents fail, so two that fail at every call would match in all of them."""
        return self.past_calls < self.with_calls * _LEAST_SHARE_PAST_CALLS

    @property
    def proved_little(self) -> bool:
        is_mostly_set_aside = self.set_aside.total() > self.examples / 2
        return not self.examples or is_mostly_set_aside or self.is_too_short or self.stops_at_calls

    def count(self, attempt: Attempt) -> None:
        self.examples += 1
        self.replies += sum(len(run.trace.requests or []) for run in attempt.runs)
        turns = zip(attempt.trial.scenario.all_turns, attempt.served, strict=True)
        served = [turn.model[:count] for turn, count in turns]
        self.with_calls += any(step.calls for steps in served for step in steps)
        self.past_calls += any(step.calls for steps in served for step in steps[:-1])
        for run in attempt.runs:
            for refusal in run.trace.sandbox_refusals:
                self.refused.setdefault(str(refusal.tool), f"{refusal}. {refusal.remedy}")
        if attempt.judgement.verdict == "inconclusive":
            self.set_aside[str(attempt.judgement.reason_code)] += 1
