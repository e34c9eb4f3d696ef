"""How each turn ended: completed, failed, crashed, timed out, ran away or was interrupted."""

from parity.compare.facets.shared import Facet, FindingPath, TracePair
from parity.compare.facets.shared.facet import Harm
from parity.compare.facets.shared.pair import TurnPair


class SettlePhaseFacet(Facet):
    harm = Harm.ENDING
    is_effect, is_occasional, is_masked = True, False, False

    def compare(self, pair: TracePair) -> None:
        ours, theirs = (len(trace.endings) for trace in pair.traces)
        if ours != theirs and all(trace.earlier_turns is not None for trace in pair.traces):
            pair.findings.add(
                self.name, FindingPath.of("turns"), ours, theirs, "the number of turns", kind="count"
            )
        for turn in pair.turns:
            phases = turn.ours.settle_phase, turn.theirs.settle_phase
            if turn.ends_apart:
                summary = _summary(turn) or _statuses(pair, turn)
                pair.findings.add(
                    self.name, turn.path.below(self.name), *phases, summary, context=turn.served
                )


def _summary(turn: TurnPair) -> str:
    if "runaway" in (turn.ours.settle_phase, turn.theirs.settle_phase):
        return "one side asked for more replies than the script has, and was refused"
    return f"exit status {turn.ours.exit_code} against {turn.theirs.exit_code}" if turn.exits_apart else ""


def _statuses(pair: TracePair, turn: TurnPair) -> str:
    """For agents that are services."""
    number = turn.path.item("turns")
    replies = [
        (trace.http_replies or [])[number if isinstance(number, int) else -1 :][:1] for trace in pair.traces
    ]
    words = []
    for ending, found in zip((turn.ours, turn.theirs), replies, strict=True):
        if not found or not isinstance(reply := found[0], dict):
            return ""
        said = f"HTTP {reply['status']}" if reply.get("status") else "no response"
        said += f" ({reply['unfinished']})" if "unfinished" in reply else ""
        words.append(said + ("" if ending.exit_code is None else f" and exit status {ending.exit_code}"))
    return " against ".join(words)
