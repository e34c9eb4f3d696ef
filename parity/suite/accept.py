"""`parity accept`: the waiver for exactly one cause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from parity.base import Json
from parity.base.errors import ParityError, suggestion
from parity.base.locks import locked
from parity.compare.causes import Cause, Sighting
from parity.config.editing import add_waiver
from parity.config.policy import Waiver
from parity.suite.plan import Plan
from parity.suite.results import Results

_SHORTEST_ID = 4
Rejudge = Callable[[Plan], Results]


@dataclass(frozen=True)
class Acceptance:
    cause: Cause
    reason: str
    # Findings that were left out for restating the cause, and that show once it is waived.
    restating: Sequence[Sighting] = ()

    @property
    def entries(self) -> dict[str, Json]:
        edits = sorted(self.cause.ids | {each.edit.id for each in self.restating})
        # Only a live run would use it, so for any other it must not count as unused.
        is_live = self.cause.example.finding.path.parts[0] == "live" and len(self.cause.scenarios) == 1
        scope = {"scenario": self.cause.scenarios[0]} if is_live else {}
        return scope | {"cause": self.cause.id, "edits": edits, "reason": self.reason}

    @property
    def comment(self) -> str:
        return f"{self.cause.example.finding.facet}: {self.cause.title}"

    def added_to(self, plan: Plan) -> Plan:
        config = plan.project.config
        config = config.model_copy(update={"waivers": [*config.waivers, Waiver(**self.entries)]})
        return replace(plan, project=replace(plan.project, config=config))


def find_cause(causes: Sequence[Cause], word: str, results: Results) -> Cause:
    """By its id, or a start of it."""
    found = [cause for cause in causes if len(word) >= _SHORTEST_ID and cause.id.startswith(word.lower())]
    if len(found) > 1:
        raise ParityError(f'More than one cause starts with "{word}". Give more of its id.')
    if not found and any(waiver.cause == word and waiver.state == "used" for waiver in results.waivers):
        raise ParityError(f"The cause {word} is already accepted. To see what is left: parity judge")
    if not found:
        hint = suggestion(word, [cause.id for cause in causes]) if causes else ""
        raise ParityError(
            f'The stored runs show no cause "{word}". {hint}{" " * bool(hint)}To list them: parity judge'
        )
    if not found[0].can_be_accepted:
        raise ParityError(
            f'The cause {word} cannot be accepted: it goes against the scenario\'s own "expect" or cassette. '
            "Change the scenario, or record the cassette again."
        )
    return found[0]


def accept(plan: Plan, cause: Cause, reason: str, rejudge: Rejudge) -> Acceptance:
    """Adds the waiver to the config."""
    own = replace(plan, entries=[entry for entry in plan.entries if entry.name in cause.scenarios])
    listed = {(each.scenario, each.edit.id) for each in _failing(rejudge(own))}
    acceptance, leads = Acceptance(cause, reason), {each.edit.cause for each in cause.sightings}
    while back := [
        each
        for each in _failing(rejudge(acceptance.added_to(own)))
        if (each.scenario, each.edit.id) not in listed and {each.edit.cause, each.edit.follows} & leads
    ]:
        listed |= {(each.scenario, each.edit.id) for each in back}
        acceptance = replace(acceptance, restating=[*acceptance.restating, *back])
    with locked(plan.project.root, wait=True):
        add_waiver(plan.project, acceptance.entries, acceptance.comment)
    return acceptance


def _failing(results: Results) -> list[Sighting]:
    sightings = [each for cause in results.causes for each in cause.sightings]
    return [each for each in sightings if each.finding.path.parts[0] != "expect"]
