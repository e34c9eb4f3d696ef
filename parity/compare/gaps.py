"""What a set of verdicts leaves untested, and so whether parity holds. Every front end asks here."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from parity.base.printable_text import short_list
from parity.compare.judgement import PASSING, UNPLAYED_REST, Judgement
from parity.config.policy import Gate, matches

_AnyJudgement = TypeVar("_AnyJudgement", bound=Judgement)


def exit_status(judgements: Mapping[str, Judgement], *, is_part: bool = False) -> int:
    """Return 0 if parity holds, 1 if a scenario diverged, and 3 if something is unknown.

    `judgements` are by scenario. With `is_part` they are one shard's, and other shards may try the tools.
    """
    verdicts = {judgement.verdict for judgement in judgements.values()}
    if "diverged" in verdicts:
        return 1
    if "flaky" in verdicts or "inconclusive" in verdicts or verdicts.isdisjoint(PASSING):
        return 3
    return 3 if gaps(judgements, is_part=is_part) else 0


def gaps(judgements: Mapping[str, Judgement], *, is_part: bool = False) -> list[str]:
    """Return a sentence for each reason that parity does not hold, although no verdict speaks against it."""
    found = [why_skips_block(judgements)]
    if not is_part:
        found += [why_no_tool_was_tried(judgements), _why_no_run_worked(judgements)]
    return [sentence for sentence in found if sentence]


def _why_no_run_worked(judgements: Mapping[str, Judgement]) -> str | None:
    """Return a sentence if both agents failed wherever they were compared, and somewhere for no reason."""
    if any(each.verdict in PASSING and not each.both_failed for each in judgements.values()):
        return None
    for name, each in judgements.items():
        if each.both_failed and UNPLAYED_REST in each.not_compared:
            how = each.not_compared[UNPLAYED_REST]
            return f"both agents failed in every scenario. In {name}, {how}. To see why: parity doctor"
    return None


def why_skips_block(judgements: Mapping[str, Judgement]) -> str | None:
    skipped = [name for name, judgement in judgements.items() if judgement.is_blocking_skip]
    if not skipped:
        return None
    return f"skipped: {short_list(skipped, 5)} (allow_skips under [gate] can allow that)"


def why_no_tool_was_tried(judgements: Mapping[str, Judgement]) -> str | None:
    """Return a sentence if tools were called, and all of them failed on both sides where none was meant to.

    A tool may rightly refuse arguments that `parity` made up, so one such scenario alone shows nothing.
    """
    # A call that was skipped for not having its effect has not worked, whatever its result says.
    if any(each.tools == "worked" and each.verdict != "skipped" for each in judgements.values()):
        return None
    failed = [name for name, each in judgements.items() if each.tools not in (None, "worked")]
    outcomes = [judgements[name].tools for name in failed]
    if "failed" not in outcomes and len(failed) < 2:
        return None
    return (
        f"no tool worked: every call failed on both sides, in {short_list(failed, 5)}."
        ' Give the tools what they need, or give a scenario in which they are meant to fail the tag "failure"'
    )


def with_skip_allowed(judgement: _AnyJudgement, name: str, policy: Gate) -> _AnyJudgement:
    """Return the judgement, with a note of whether `allow_skips` lets its scenario be skipped."""
    if judgement.verdict != "skipped" or judgement.does_not_apply:
        return judgement
    is_listed = _is_listed(name, policy.allow_skips)
    return judgement.model_copy(update={"skip": "allowed" if is_listed else None})


def _is_listed(name: str, patterns: Collection[str]) -> bool:
    return any(matches(pattern, name) for pattern in patterns)
