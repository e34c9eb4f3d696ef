"""Written scenarios as examples of a search: adapted to the agents, and with nothing expected of them."""

from collections.abc import Collection, Iterator, Sequence

from parity.base.errors import ParityError
from parity.base.printable_text import short_list
from parity.generate.adaptation import DiscoveredApp
from parity.generate.material import Material
from parity.generate.mutant import Mutant
from parity.scenario.adaptation import ANY_TOOL
from parity.scenario.enums import Family
from parity.scenario.model import Scenario
from parity.scenario.step import Step, Stream, Usage

# The families that only a tag of the pack's shows.
_FAMILY_OF_TAG: dict[str, Family] = {
    "arguments": "near-misses",
    "unicode": "text",
    "escapes": "text",
    "line-ends": "text",
    "long-output": "text",
    "modes": "files",
    "overwrite": "files",
    "paths": "files",
    "empty": "loop",
    "ids": "loop",
}


def examples_from(
    seed: Scenario, discovered: DiscoveredApp, without: Collection[Family], allow: Collection[str]
) -> Iterator[Scenario]:
    """Yield the examples that a scenario gives for these agents. `allow` is the option of that name."""
    for played in _as_played(seed, discovered):
        if any(family in without for family in _families_of(played)):
            continue
        mutant = Mutant(played)
        mutant.settings["origin"] = "generated"
        mutant.settings["allow"] = sorted({*played.allow, *allow})
        if seed.origin != "built-in":
            # The search repeats and reorders its calls, which the user has chosen only as they stand.
            mutant.settings["needs_sandbox"] = True
        if seed.tour:
            for turn in mutant.turns:
                turn.pop("session", None)
        example = mutant.scenario()
        if example:
            yield example


def adapted_bases(bases: Sequence[Scenario], discovered: DiscoveredApp) -> list[Scenario]:
    """Return the scenarios of `--from` with the calls that `parity run` would make on these agents.

    Those that still need a tool that the reference lacks are left out, since no example from them could
    prove anything.
    """
    playable = []
    lacking: set[str] = set()
    for base in bases:
        # Answers are fitted when an example is played, after the mutators have added their own.
        adaptation = discovered.adapt(base.model_copy(update={"fit_answers": False}))
        adapted = base.adapted(adaptation)
        # A user's own calls may be to a tool that the agent offers only later in the run.
        is_as_the_user_wrote = adapted.origin == "user" and not adapted.own_tools
        missing = set() if is_as_the_user_wrote else discovered.lacking(adapted)
        if missing:
            lacking |= missing
        else:
            playable.append(adapted)
    if bases and not playable:
        names = sorted("one of its own" if name == ANY_TOOL else name for name in lacking)
        raise ParityError(
            f"fuzz: each scenario of --from needs a tool that the reference lacks or that may not be called:"
            f" {short_list(names)}. Name another scenario, map the tool in the config, or give --allow."
        )
    return playable


def suits(seed: Scenario, material: Material) -> bool:
    """Return whether the seed is not meant for another dialect, or for a stream that is not asked for."""
    premise = seed.only_if
    if premise is None:
        return True
    return premise.dialect in (None, material.dialect) and premise.streams in (None, material.streams)


def _as_played(seed: Scenario, discovered: DiscoveredApp) -> list[Scenario]:
    if seed.tour:
        sessions = [seed.adapted(each) for each in discovered.sessions_of_tour(seed)]
        return [each.model_copy(update={"fit_answers": False}) for each in sessions]
    # With one agent, answers are fitted as an example is played, so that those of mutators are fitted too.
    fits_later = seed.fit_answers and len(discovered.map.agents) < 2
    adaptation = discovered.adapt(
        seed.model_copy(update={"fit_answers": seed.fit_answers and not fits_later})
    )
    played = seed.adapted(adaptation)
    if discovered.lacking(played):
        return []
    return [played.model_copy(update={"fit_answers": fits_later and discovered.needs_fitted_answers})]


def _families_of(scenario: Scenario) -> Iterator[Family]:
    yield from (_FAMILY_OF_TAG[tag] for tag in scenario.tags if tag in _FAMILY_OF_TAG)
    if len(scenario.all_turns) > 1:
        yield "turns"
    if any(turn.stdin or turn.permissions for turn in scenario.all_turns):
        yield "approvals"
    if sum(bool(step.calls) for step in scenario.steps) > 1:
        yield "chains"
    for step in scenario.steps:
        yield from _families_of_step(step)


def _families_of_step(step: Step) -> Iterator[Family]:
    is_endless = step.repeat and not step.fit
    is_odd = step.finish or step.search or step.blocked or step.usage != Usage()
    shown: dict[Family, object] = {
        "interrupts": step.interrupt,
        "http": step.status,
        "cuts": step.cut,
        "framing": step.stream != Stream() or step.edits or step.raw,
        "parallel": len(step.calls) > 1,
        "reasoning": any(part.reasoning is not None for part in step.all_parts),
        "near-misses": any(call.raw_args is not None for call in step.calls),
        "loop": is_endless or is_odd or not all(call.offered for call in step.calls),
    }
    return (family for family, sign in shown.items() if sign)
