"""From each scenario's result to the results of a suite, whether one run or several shards made them."""

from datetime import UTC, datetime

from parity.compare.causes import find_causes
from parity.compare.waivers import WaiverUse, covered
from parity.config.policy import Waiver, matches
from parity.config.profiles import profile_masks, profile_names
from parity.store.baselines import Baselines
from parity.suite.plan import Plan
from parity.suite.results import Result, Results, Used


def tally(results: Results, plan: Plan, usage: Used) -> Results:
    """`results`, with all that can be said of them only as a whole."""
    config = plan.project.config
    # A mask may be there for a scenario that was left out, or for a reference that did not run.
    judges_masks = not plan.not_run and not results.from_baseline
    unused = [mask for mask in config.masks if judges_masks and mask not in usage.masks]
    # The user cannot delete those of a profile.
    shipped = profile_masks(*profile_names()) if unused else []
    return results.model_copy(
        update={
            "not_run": plan.not_run,
            "milestones": plan.milestones,
            "waivers": [_use(waiver, results.results, plan) for waiver in config.waivers],
            "unused_masks": [mask for mask in unused if mask not in shipped],
            "orphan_baselines": Baselines(plan.project).orphans(set(plan.suite)),
            "tools_never_called": sorted(set(usage.offered) - set(usage.called)),
        }
    )


def _use(waiver: Waiver, results: list[Result], plan: Plan) -> WaiverUse:
    own = [result for result in results if matches(waiver.scenario, result.scenario)]
    edits = {each.scenario: found for each in own if (found := covered(waiver, each.scenario, each.findings))}
    ids = {edit.id for found in edits.values() for _, edit in found}
    findings = {name: {id(each): each for each, _ in found}.values() for name, found in edits.items()}
    causes = find_causes(findings, lambda _, edit: edit.id in ids or not edit.id)
    compared = any(result.verdict not in ("skipped", "inconclusive") for result in own)
    # A cause may show in any scenario.
    compared &= waiver.cause is None or plan.is_whole
    # One that names no scenario of the project can never cover anything.
    is_stray = not own and not any(matches(waiver.scenario, name) for name in plan.suite)
    in_force = waiver.in_force(datetime.now(UTC).date())
    idle = "unused" if compared or is_stray else "not run"
    state = ("used" if in_force else "expired") if edits else idle
    own_words = {key: getattr(waiver, key) for key in ("scenario", "path", "cause", "reason", "owner")}
    expires = waiver.expires.isoformat() if waiver.expires else None
    return WaiverUse(
        **own_words, expires=expires, state=state, covered=[*edits], causes=[each.id for each in causes]
    )
