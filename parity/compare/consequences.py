"""Which findings of a scenario only follow from another, so that one slip is one cause.

A finding follows only where the traces show the link. It is still listed, under the cause that it follows.
"""

import posixpath
import re
from collections.abc import Callable, Iterable

from parity.compare.edits import LEAKED_REASONING
from parity.compare.facets.shared import Finding, Role
from parity.compare.text_changes import words_of
from parity.trace.model import Request, Trace
from parity.trace.served import OVERRUN, RAW, REPLY

# Past this, looking for links takes longer than it is worth.
_MOST_FINDINGS = 200
_OF_FILES = ("files", "outside_files", "modes")
_OF_AN_ENDING = ("exit_code", "stop_reason", "tracebacks", "http_replies")
_SPREAD = ("service_calls", "databases", "http_replies")
_OF_HISTORY = ("tool_calls", "tool_results", "requests")


def with_leads(findings: list[Finding], reference: Trace, candidate: Trace) -> list[Finding]:
    failing = [finding for finding in findings if finding.edits]
    if not 1 < len(failing) <= _MOST_FINDINGS:
        return findings
    links = _Links(failing, reference, candidate)
    linked = []
    for finding in findings:
        if finding.edits and (lead := links.lead(finding)):
            edits = [edit.model_copy(update={"follows": lead.edits[0].cause}) for edit in finding.edits]
            finding = finding.model_copy(update={"edits": edits})
        linked.append(finding)
    return linked


def _lacking(finding: Finding) -> Role | None:
    """The side that has less, where that is how the two differ."""
    if finding.kind in ("missing", "extra"):
        return Role.CANDIDATE if finding.kind == "missing" else Role.REFERENCE
    ours, theirs = finding.reference, finding.candidate
    if finding.kind == "count" and finding.path.parts in (("requests",), ("session_node_count",)):
        counts = [sum(each) if isinstance(each, list) else each or 0 for each in (ours, theirs)]
        return Role.CANDIDATE if counts[1] < counts[0] else Role.REFERENCE
    if finding.kind == "changed" and isinstance(ours, str) and isinstance(theirs, str):
        return (
            Role.CANDIDATE if ours.startswith(theirs) else Role.REFERENCE if theirs.startswith(ours) else None
        )
    return None


def _is_wholesale(finding: Finding) -> bool:
    """A word or a number that changed within a text is never put down to something else."""
    return all(edit.at is None or edit.is_whole for edit in finding.edits)


def _is_lone_call(finding: Finding) -> bool:
    return finding.facet == "tool_calls" and len(finding.path.parts) == 2 and finding.kind != "order"


def _is_dropped(finding: Finding) -> bool:
    return finding.path.parts[-1] == "dropped"


def _is_count(finding: Finding) -> bool:
    return finding.path.parts == ("requests",)


def _stopped(ending: Finding, side: Role | None) -> bool:
    """Whether the ending says why `side` did less: it ended badly, or the other never stopped."""
    own, other = (ending.reference, ending.candidate)[:: 1 if side is Role.REFERENCE else -1]
    return side is not None and (own != "completed" or other in ("runaway", "timeout"))


class _Links:
    def __init__(self, findings: list[Finding], reference: Trace, candidate: Trace) -> None:
        self._findings, self._requests = findings, reference.requests or []
        self._their_requests = candidate.requests or []
        self._calls = reference.tool_calls or [], candidate.tool_calls or []
        self._ending = self._first(
            lambda each: each.facet == "settle_phase" and each.path.parts[0] != "expect"
        )

    def lead(self, finding: Finding) -> Finding | None:
        lead = next(filter(None, self._leads(finding)), None)
        return None if lead is finding else lead

    def _first(self, fits: Callable[[Finding], object]) -> Finding | None:
        return next(filter(fits, self._findings), None)

    def _leads(self, finding: Finding) -> Iterable[Finding | None]:
        facet, side, ending = finding.facet, _lacking(finding), self._ending
        count = self._first(lambda each: _is_count(each) and _lacking(each) is side)
        lone = self._first(lambda each: _is_lone_call(each) and _lacking(each) is side)
        # How an agent takes a fault decides how many requests it sends, and that decides the rest.
        retry = self._first(lambda each: _is_count(each) and each.context not in ("", REPLY, RAW, OVERRUN))
        stop = ending if ending and (_stopped(ending, side) or "runaway" in _values(ending)) else None
        yield self._first(lambda each: _spreads_to(each, finding))
        if finding.path.parts[0] in ("checks", "expect"):
            yield self._first(lambda each: each.facet in _OF_HISTORY and _is_structural(each))
            if "signature" in finding.path:
                yield self._first(lambda each: "reasoning" in each.summary)
            yield ending if "provider_refuses" not in finding.path.parts else None
            yield self._first(lambda each: each.path.parts[:2] == finding.path.parts[:2])
        elif facet == "settle_phase":
            yield from (retry, ending)
        elif facet in _OF_AN_ENDING:
            yield ending if _is_wholesale(finding) else None
            if facet == "exit_code":
                # An agent that keeps asking past the end is stopped.
                yield self._first(lambda each: _is_count(each) and each.context == OVERRUN)
        elif facet == "usage":
            yield from (self._first(_is_count), self._first(_is_lone_call), ending)
        elif facet == "session_node_count":
            yield finding if self._first(self._is_stored_twice) else None
            yield self._first(lambda each: each.facet in _OF_HISTORY and _is_structural(each))
            yield ending
        elif facet == "final_text":
            yield self._first(lambda each: each.facet == "http_replies" and _values(each) == _values(finding))
            yield from (lone, count, stop) if side else ()
            yield from (
                (self._first(_is_count), self._first(_is_lone_call), ending) if _is_wholesale(finding) else ()
            )
        elif facet in _OF_FILES:
            yield self._first(lambda each: _is_mode_of(finding, each))
            yield self._first(lambda each: _was_link_to(each, finding))
            yield from self._writers(finding, side)
        elif facet in ("service_calls", "databases") and finding.kind in ("missing", "extra"):
            yield lone if lone and _may_have_sent(lone, finding) else None
        elif _is_count(finding):
            earlier = ending if ending and ending.path.parts[0] == "turns" else None
            yield from (stop, earlier, lone) if finding is not retry else ()
        elif _is_lone_call(finding):
            dropped = self._first(lambda each: _is_dropped(each) and each.context == f"the {side}")
            other = self._first(lambda each: _is_other_call(each) and not self._is_sooner(each, finding))
            yield from (retry, stop, other, dropped, lone)
        elif facet in _OF_HISTORY:
            yield from self._within_history(finding)

    def _is_sooner(self, other: Finding, lone: Finding) -> bool:
        """Whether the call that differs was in an earlier request, and threw neither side out of step."""
        in_step = len(self._requests) == len(self._their_requests)
        own = self._their_requests if lone.kind == "extra" else self._requests
        return in_step and _request_of(other, self._requests) < _request_of(lone, own)

    def _writers(self, finding: Finding, side: Role | None) -> Iterable[Finding | None]:
        """The calls that differ, and that name the file."""
        names = [name for name in str(finding.path.parts[1]).split("/") if name not in ("~", "..")]
        words = [{*words_of(str(value))} for value in _values(finding)]
        for each in self._findings:
            is_lone = _is_lone_call(each) or (
                each.facet == "tool_results" and each.kind in ("missing", "extra")
            )
            if not is_lone and not (each.facet in ("tool_calls", "tool_results") and _is_wholesale(each)):
                continue
            arguments = self._arguments(each)
            is_written = bool(changed := words[0] ^ words[1]) and changed <= {*words_of(arguments)}
            is_lacking = side is not None and (_lacking(each) is side or not is_lone)
            is_named = any(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", arguments) for name in names)
            if is_named and (is_written or is_lacking or (_is_wholesale(finding) and not is_lone)):
                yield each

    def _arguments(self, finding: Finding) -> str:
        index = finding.path.item("tool_calls")
        if _is_lone_call(finding) or not isinstance(index, int):
            return str(_values(finding)) if _is_lone_call(finding) else ""
        return " ".join(call.args for calls in self._calls for call in calls[index : index + 1])

    def _within_history(self, finding: Finding) -> Iterable[Finding | None]:
        same = [each for each in self._findings if each.path.parts[:2] == finding.path.parts[:2]]
        # A turn that ended otherwise leaves another history to the next.
        earlier = self._ending if self._ending and self._ending.path.parts[0] == "turns" else None
        if finding.path.parts[0] == "tool_calls" and _is_wholesale(finding):
            yield next((each for each in same if _is_other_call(each)), None)
            yield next((each for each in same if each.path.parts[-1] == "is_error"), None)
            yield self._first(lambda each: "repeated id" in _values(each))
            before = self._findings[: self._findings.index(finding)]
            yield next((each for each in before if _are_swapped(each, finding)), None)
            yield earlier
        elif _is_structural(finding):
            if self._is_stored_twice(finding):
                yield self._first(lambda each: each.facet == "session_node_count")
            if finding.candidate == "signature altered":
                yield next((each for each in same if each.path.parts == finding.path.parts[:-1]), None)
            yield next((each for each in same if each.edits[0].words == LEAKED_REASONING), None)
            yield self._first(
                lambda each: each.kind == finding.kind == "order" and each.facet == "tool_results"
            )
            yield earlier
            yield self._first(lambda each: _is_count(each) and _lacking(each) is _lacking(finding))
            if _is_dropped(finding):
                yield self._first(lambda each: _is_dropped(each) and each.context == finding.context)
            yield next(filter(_is_dropped, same), None)
            if finding.context in ("call", "result"):
                # Both sides made this call, and the one that made more sent it in another request.
                yield self._first(_is_lone_call)
            yield next(filter(_is_structural, same), None)
        elif finding.path.parts[-1] == "before":
            yield next(filter(_is_structural, same), None)
        else:
            # The answer of one turn is in the history of the next.
            answer = self._first(
                lambda each: each.facet == "final_text" and _values(each) == _values(finding)
            )
            yield answer and self.lead(answer)

    def _is_stored_twice(self, finding: Finding) -> bool:
        """Whether the candidate sends an earlier prompt again, out of a session that has more messages."""
        index = finding.path.item("requests")
        if (finding.kind, finding.context) != ("extra", "user message") or not isinstance(index, int):
            return False
        counts = (each for each in self._findings if each.facet == "session_node_count")
        earlier = (message.text for request in self._requests[:index] for message in request.added)
        return finding.candidate in earlier and any(_lacking(each) is Role.REFERENCE for each in counts)


def _values(finding: Finding) -> list[object]:
    return [finding.reference, finding.candidate]


def _request_of(finding: Finding, requests: list[Request]) -> int:
    """The one that first held the finding's call."""
    at = finding.path.parts[1]
    call = at.start if isinstance(at, range) else at
    return next((n for n, each in enumerate(requests) if any(m.call == call for m in each.added)), 0)


def _may_have_sent(lone: Finding, effect: Finding) -> bool:
    """Whether a lone call has no arguments, or some that show in what reached a service."""
    value = lone.reference or lone.candidate
    arguments = [
        call["args"] for call in (value if isinstance(value, list) else [value]) if isinstance(call, dict)
    ]
    sent = {*re.findall(r"\w+", str(_values(effect)).casefold())}
    given = ([*each.values()] for each in arguments if isinstance(each, dict))
    return any(not each or not sent.isdisjoint(re.findall(r"\w+", str(each).casefold())) for each in given)


def _spreads_to(source: Finding, finding: Finding) -> bool:
    """A field under a new name, or a wrong value that goes from a call into a row and a response."""
    if finding.kind == "extra" and source.kind == "missing":
        is_beside = source.path.parts[:-1] == finding.path.parts[:-1]
        return is_beside and f'calls it "{finding.path.parts[-1]}"' in source.summary
    order = [_SPREAD.index(each.facet) for each in (source, finding) if each.facet in _SPREAD]
    # Flags and small counts are alike by chance.
    is_telling = all(len(str(value)) > 1 and not isinstance(value, bool | None) for value in _values(source))
    return len(order) == 2 and order[0] < order[1] and is_telling and _values(source) == _values(finding)


def _are_swapped(one: Finding, other: Finding) -> bool:
    return one.facet == other.facet and _values(one) == _values(other)[::-1]


def _is_mode_of(mode: Finding, file: Finding) -> bool:
    """Whether the two modes differ in nothing but what makes the file executable."""
    if mode.facet != "modes" or file.path.parts[1:] != (*mode.path.parts[1:2], "executable"):
        return False
    return len({int(each, 8) & ~0o111 if isinstance(each, str) else each for each in _values(mode)}) == 1


def _was_link_to(link: Finding, target: Finding) -> bool:
    """A file that takes the place of a link gets what was meant for the link's target."""
    folder = posixpath.dirname(str(link.path.parts[1])) if link.facet == "files" else ""
    targets = (re.fullmatch("<LINK TO (.*)>", str(value)) for value in _values(link))
    return any(
        posixpath.normpath(posixpath.join(folder, to[1])) == target.path.parts[1] for to in targets if to
    )


def _is_other_call(finding: Finding) -> bool:
    return finding.facet == "tool_calls" and finding.path.parts[2:3] in (("name",), ("args",))


def _is_structural(finding: Finding) -> bool:
    """A message or a call that is missing, extra, out of place or malformed."""
    is_flaw = finding.path.parts[-1] in ("flaw", "served", "empty_replies")
    return finding.path.parts[0] in ("tool_calls", "requests") and (finding.kind != "changed" or is_flaw)
