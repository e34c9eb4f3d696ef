"""How each turn ended: completed, failed, crashed, timed out, ran away or was interrupted."""

from parity.compare.facets.shared import Facet, FindingPath, TracePair
from parity.compare.facets.shared.facet import Harm
from parity.compare.facets.shared.fields import value_at
from parity.compare.facets.shared.pair import TurnPair
from parity.trace.model import Ending, Trace


class SettlePhaseFacet(Facet):
    harm = Harm.ENDING
    is_effect = True
    is_occasional = False
    is_masked = False

    def compare(self, pair: TracePair) -> None:
        our_turns = len(pair.reference.endings)
        their_turns = len(pair.candidate.endings)
        if our_turns != their_turns and all(trace.earlier_turns is not None for trace in pair.traces):
            path = FindingPath.of("turns")
            pair.findings.add(self.name, path, our_turns, their_turns, "the number of turns", kind="count")
        for turn in pair.turns:
            if turn.phases_differ:
                pair.findings.add(
                    self.name,
                    turn.path.below(self.name),
                    turn.ours.settle_phase,
                    turn.theirs.settle_phase,
                    _summary(pair, turn),
                    context=turn.served,
                )


def _summary(pair: TracePair, turn: TurnPair) -> str:
    if "runaway" in (turn.ours.settle_phase, turn.theirs.settle_phase):
        return "one side asked for more replies than the script has, and was refused"
    if turn.exit_codes_differ:
        return f"exit status {turn.ours.exit_code} against {turn.theirs.exit_code}"
    ours = _describe_response(pair.reference, turn, turn.ours)
    theirs = _describe_response(pair.candidate, turn, turn.theirs)
    if ours and theirs:
        return f"{ours} against {theirs}"
    return ""


def _describe_response(trace: Trace, turn: TurnPair, ending: Ending) -> str | None:
    """Return how an agent that is a service answered a turn, or None for any other agent."""
    number = turn.path.item("turns")
    index = number if isinstance(number, int) else -1
    reply = value_at(trace.http_replies, [index])
    if not isinstance(reply, dict):
        return None
    words = f"HTTP {reply['status']}" if reply.get("status") else "no response"
    if "unfinished" in reply:
        words += f" ({reply['unfinished']})"
    if ending.exit_code is not None:
        words += f" and exit status {ending.exit_code}"
    return words
