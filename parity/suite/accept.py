"""`parity accept`: the waivers for some causes, and rewriting waivers by id."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from parity.base import Json
from parity.base.errors import ParityError, suggestion
from parity.base.locks import locked
from parity.base.storage import display_path
from parity.compare.causes import Cause, Occurrence, group_into_causes
from parity.compare.judgement import ReasonCode
from parity.compare.waivers import covered
from parity.config.editing import ConfigEditor, waiver_lines
from parity.config.policy import Waiver
from parity.suite.plan import Plan
from parity.suite.results import Results

_SHORTEST_ID = 4
Rejudge = Callable[[Plan], Results]


@dataclass
class Acceptance:
    cause: Cause
    reason: str
    # Edits that were left out for restating the cause, and that show once it is waived.
    uncovered: list[Occurrence] = field(default_factory=list)

    @property
    def entries(self) -> dict[str, Json]:
        """The keys of its waiver."""
        entries: dict[str, Json] = {"reason": self.reason}
        # Only a live run would use it, so for any other it must not count as unused.
        if self.cause.example.finding.path.parts[0] == "live" and len(self.cause.scenarios) == 1:
            entries["scenario"] = self.cause.scenarios[0]
        return entries | _edit_lists(self.cause.own, [*self.cause.consequences, *self.uncovered])

    @property
    def lines(self) -> list[str]:
        """Its waiver as TOML."""
        return waiver_lines(self.entries, self.cause.title)


def find_cause(causes: Sequence[Cause], word: str, results: Results) -> Cause:
    """Return the cause with this id, or with an id that starts so."""
    found = [cause for cause in causes if len(word) >= _SHORTEST_ID and cause.id.startswith(word.lower())]
    if len(found) > 1:
        raise ParityError(f'More than one cause starts with "{word}". Give more of its id.')
    if not found:
        if any(word in waiver.causes and waiver.state == "used" for waiver in results.waivers):
            raise ParityError(f"The cause {word} is already accepted. To see what is left: parity judge")
        hint = suggestion(word, [cause.id for cause in causes]) if causes else ""
        sentences = [f'The stored runs show no cause "{word}".', hint, "To list them: parity judge"]
        raise ParityError(" ".join(filter(None, sentences)))
    if not found[0].can_be_accepted:
        raise ParityError(
            f'The cause {word} cannot be accepted: it goes against the scenario\'s own "expect" or cassette. '
            "Change the scenario, or record the cassette again."
        )
    return found[0]


def accept(
    plan: Plan, results: Results, acceptances: list[Acceptance], rejudge: Rejudge
) -> tuple[Plan, Results]:
    """Add a waiver for each cause to the config, and return the plan and the results with those waivers."""
    known = {(each.scenario, each.edit.id) for each in _open_edits(results)}
    owners = {
        (each.scenario, link): acceptance
        for acceptance in acceptances
        for each in acceptance.cause.occurrences
        for link in (each.edit.cause, _subject(each))
    }
    is_growing = True
    while is_growing:
        waivers = [Waiver(**acceptance.entries) for acceptance in acceptances]
        new_plan = _with_waivers(plan, [*plan.project.config.waivers, *waivers])
        results = rejudge(new_plan)
        is_growing = False
        for each in _open_edits(results):
            links = [(each.scenario, link) for link in (each.edit.cause, each.edit.follows, _subject(each))]
            found = [owners[link] for link in owners.keys() & links]
            if found and (each.scenario, each.edit.id) not in known:
                known.add((each.scenario, each.edit.id))
                min(found, key=lambda owner: owner.cause.id).uncovered.append(each)
                is_growing = True
    with locked(plan.project.root, wait=True):
        editor = ConfigEditor(plan.project)
        lines = [line for each in acceptances for line in ["", *each.lines]]
        if not editor.extend("waivers", [each.entries for each in acceptances], lines[1:]):
            problem = (
                f"{display_path(plan.project.path)}: parity could not add to this file. Add this by hand:"
            )
            raise ParityError("\n".join([problem, *lines]))
        editor.save()
    return new_plan, results


def rewrite_waivers_by_id(plan: Plan, results: Results) -> tuple[Plan, list[Waiver]]:
    """Give each waiver by id the edits that it covers in the results, and return those that were rewritten.

    Only results of the whole suite show all that a waiver covers, so with others nothing changes.
    """
    waivers = list(plan.project.config.waivers)
    is_judged = all(result.reason_code != ReasonCode.OUT_OF_DATE for result in results.results)
    if not (any(waiver.cause for waiver in waivers) and plan.usual.isdisjoint(results.not_run) and is_judged):
        return plan, []
    rewritten = []
    with locked(plan.project.root, wait=True):
        editor = ConfigEditor(plan.project)
        for index, waiver in enumerate(waivers):
            if not waiver.cause:
                continue
            found = [
                each
                for result in results.results
                for each in covered(waiver, result.scenario, result.findings)
            ]
            if found:
                causes = group_into_causes(found)
                own = [each for cause in causes for each in cause.own]
                lists = _edit_lists(own, [each for cause in causes for each in cause.consequences])
                if not editor.replace_keys("waivers", index, ("cause", "edits"), lists):
                    continue
                kept = {key: getattr(waiver, key) for key in waiver.model_fields_set - {"cause", "edits"}}
                waivers[index] = Waiver(**kept, **lists)
                rewritten.append(waiver)
        editor.save()
    return _with_waivers(plan, waivers), rewritten


def _subject(occurrence: Occurrence) -> str:
    """Return the file, call or request that an edit is in. What it hid there only restates it."""
    return str(occurrence.edit.exact.get("file") or occurrence.finding.path.parts[:2])


def _edit_lists(own: list[Occurrence], consequences: list[Occurrence]) -> dict[str, Json]:
    """Return the `covers` and `consequences` of a waiver, with each edit once and in a fixed order."""
    covers = {each.edit.id: each.edit.exact for each in own}
    following = {
        each.edit.id: each.edit.exact for each in _waivable(consequences) if each.edit.id not in covers
    }
    lists = {"covers": covers, "consequences": following}
    return {key: sorted(edits.values(), key=repr) for key, edits in lists.items() if edits}


def _with_waivers(plan: Plan, waivers: list[Waiver]) -> Plan:
    config = plan.project.config.model_copy(update={"waivers": waivers})
    return replace(plan, project=replace(plan.project, config=config))


def _open_edits(results: Results) -> list[Occurrence]:
    return _waivable([each for cause in results.causes for each in cause.occurrences])


def _waivable(occurrences: list[Occurrence]) -> list[Occurrence]:
    return [each for each in occurrences if each.finding.path.parts[0] != "expect"]
