"""Finding where two runs first diverge, and putting the later differences down to that.

Findings are ordered by the request in which they show. One that changes the structure of the run, such as a
missing call or another ending, is the root of the later ones within its reach. A changed value in a call that
both sides made stays a cause of its own.
"""

import posixpath
import re
from enum import Enum, auto
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.compare.edits import EditContext, failed_side, holds_texts
from parity.compare.facets.shared import Edit, Finding
from parity.compare.facets.shared.pair import call_of
from parity.compare.text_changes import words_of
from parity.compare.text_edits import quoted
from parity.compare.timeline import Timeline
from parity.config.policy import edit_id
from parity.trace.model import ToolCall, Trace

_CALL_FACETS = ("tool_calls", "tool_results")
_FILE_FACETS = ("files", "outside_files", "modes")
# How many parts of a path name one entry of these facets. A longer path is within an entry of both sides.
_ENTRY_DEPTHS = {"service_calls": 3, "databases": 4, "permissions": 2, "tool_updates": 2}
_SETTINGS_FACETS = ("instructions", "tool_schemas", "request_params")
# Past this many findings, looking for roots takes longer than it is worth.
_MAX_FINDINGS = 500
# Each finding is held against this many roots at most.
_MAX_ROOTS = 50


class _Reach(Enum):
    """What a structural difference can explain."""

    # The runs went different ways, which explains all that comes later.
    RUN = auto()
    # One call went differently, which explains the rest of that call and the files that it names.
    CALL = auto()
    # The model was sent another history. It answers from its script, so that explains only more history.
    HISTORY = auto()
    # A call has another result, which explains only what its arguments show it to have added to a file.
    OUTPUT = auto()
    # A file took the place of a link, and got what was meant for the link's target.
    LINK = auto()


class _Root(NamedTuple):
    finding: Finding
    reach: _Reach
    # Its own cause, or the one that it follows from itself.
    cause: str


def with_root_causes(findings: list[Finding], context: EditContext) -> list[Finding]:
    """Return the findings, with `follows` set on each edit that an earlier difference explains."""
    failing = [finding for finding in findings if finding.edits and not finding.flaky]
    if not 0 < len(failing) <= _MAX_FINDINGS:
        return findings
    timeline = Timeline(context.traces)
    misplaced = _misplaced_results(failing)
    roots: list[_Root] = []
    # By a pair of values, the facet and the cause of the first finding that has them.
    firsts: dict[str, tuple[str, str]] = {}
    linked: dict[int, Finding] = {}
    for finding in sorted(failing, key=timeline.position):
        reach = _reach(finding)
        explaining = [root for root in roots if _explains(root, finding, timeline)]
        values = _telling_values(finding)
        edits = finding.edits
        if id(finding) in misplaced:
            edits = [_as_out_of_order(edit, "results changed places: ") for edit in edits]
        elif explaining:
            root = explaining[0]
            edits = [edit if _stays_apart(edit, root) else _following(edit, root.cause) for edit in edits]
        elif timeline.has_parallel_calls and _is_reordered(finding):
            edits = [_as_out_of_order(edit) for edit in edits]
        elif _is_lost_between_turns(finding, timeline):
            edits = [edit.model_copy(update={"cause": edit_id("lost between turns")}) for edit in edits]
        elif values in firsts and firsts[values][0] != finding.facet:
            # A wrong value goes from a call into a row, a response and the answer.
            edits = [_following(edit, firsts[values][1]) for edit in edits]
        elif reach is _Reach.RUN:
            edits = [_as_divergence(edit, finding, timeline, context) for edit in edits]
        linked[id(finding)] = finding.model_copy(update={"edits": edits})
        cause = edits[0].follows or edits[0].cause
        if values and len(edits) == 1:
            firsts.setdefault(values, (finding.facet, cause))
        if reach and len(roots) < _MAX_ROOTS:
            roots.append(_Root(finding, reach, cause))
    return [linked.get(id(finding), finding) for finding in findings]


def _following(edit: Edit, cause: str) -> Edit:
    return edit.model_copy(update={"follows": cause})


def _stays_apart(edit: Edit, root: _Root) -> bool:
    """A word or a number that changed within a text follows only from a missing call that holds it."""
    replaces_a_part = edit.is_partial and ("removed" in edit.exact) == ("added" in edit.exact)
    if not (replaces_a_part and _is_lone_call(root.finding)):
        return replaces_a_part
    call = jsontext.dumps(root.finding.reference or root.finding.candidate)
    return not all(key in edit.exact and edit.exact[key] in call for key in ("file", "removed", "added"))


def _is_reordered(finding: Finding) -> bool:
    """Whether results came in another order, or the lines of a file did."""
    if finding.facet == "files":
        lines = [sorted(str(text).splitlines()) for text in (finding.reference, finding.candidate)]
        return lines[0] == lines[1] and len(finding.edits) > 1
    return finding.facet == "tool_results" and finding.kind == "order"


def _is_lost_between_turns(finding: Finding, timeline: Timeline) -> bool:
    """Whether the candidate began a turn without a message with which the reference began it."""
    is_dropped = finding.path.parts[-1] == "dropped" and finding.context == "the candidate"
    ours, theirs = timeline.request_counts
    is_lost_call = _is_lone_call(finding) and finding.kind == "missing" and ours == theirs
    return (is_dropped or is_lost_call) and timeline.begins_a_later_turn(finding)


def _telling_values(finding: Finding) -> str:
    """Return a finding's two values as one text. Flags and digits are alike by chance, so they give none."""
    values = [finding.reference, finding.candidate]
    if finding.kind != "changed" or isinstance(values[0], bool) or len(str(values[0])) < 2:
        return ""
    return jsontext.canonical(values)


def _misplaced_results(findings: list[Finding]) -> set[int]:
    """Return the `id` of each finding on a result that one side gave to another of the calls."""
    results = [each for each in findings if each.facet == "tool_results" and holds_texts(each)]
    ours = {each.reference for each in results}
    theirs = {each.candidate for each in results}
    return {id(each) for each in results if each.reference in theirs and each.candidate in ours}


def _as_out_of_order(edit: Edit, preface: str = "") -> Edit:
    """Give one cause to all that shows the calls of a reply to be taken in another order."""
    update = {"cause": edit_id("out of order"), "words": preface + edit.words, "follows": None}
    return edit.model_copy(update=update)


def _reach(finding: Finding) -> _Reach | None:
    """Return how far a finding reaches, or None for one that is not structural."""
    parts = finding.path.parts
    if parts[0] in ("checks", "expect"):
        return None
    if finding.facet in ("settle_phase", "conversations") or _is_lone_call(finding):
        return _Reach.RUN
    if parts == ("requests",) or (finding.facet == "requests" and parts[-1] == "served"):
        return _Reach.RUN
    if finding.facet == "requests" or finding.kind == "order" or parts[0] == "requests":
        return _Reach.HISTORY
    if finding.facet == "tool_calls" and (parts[-1] == "name" or not _is_partial(finding)):
        return _Reach.CALL
    if finding.facet == "tool_results" and (finding.kind != "changed" or failed_side(finding)):
        return _Reach.CALL
    if finding.facet == "tool_results" and not _is_partial(finding):
        return _Reach.OUTPUT
    if finding.facet == "files" and finding.kind == "changed" and _link_targets(finding):
        return _Reach.LINK
    return None


def _explains(root: _Root, finding: Finding, timeline: Timeline) -> bool:
    """Whether a later finding is within the reach of a root."""
    if finding.facet in _SETTINGS_FACETS:
        return False
    if root.reach is _Reach.OUTPUT:
        call = call_of(root.finding, timeline.traces)
        return call is not None and all(_was_added_by(call, edit) for edit in finding.edits)
    if root.reach is _Reach.LINK:
        return finding.facet == "files" and finding.path.parts[1] in _link_targets(root.finding)
    if finding.path.parts[0] in ("checks", "expect"):
        return True
    if root.reach is _Reach.HISTORY and _is_partial(root.finding):
        return False
    if _is_value_of_its_own(finding):
        return False
    if root.reach is _Reach.RUN or finding.facet == "session_node_count":
        return True
    is_same_request = timeline.position(finding)[0] == timeline.position(root.finding)[0]
    is_structural = _reach(finding) not in (None, _Reach.OUTPUT)
    if is_same_request and (is_structural or root.finding.path.parts[-1] == "flaw"):
        return True
    if root.reach is _Reach.HISTORY:
        return finding.facet == "requests"
    if finding.facet in _FILE_FACETS:
        call = call_of(root.finding, timeline.traces)
        names = set(str(finding.path.parts[1]).split("/")) - {"~", ".."}
        return call is not None and any(name in call.args for name in names)
    return finding.path.parts[:2] == root.finding.path.parts[:2]


def _was_added_by(call: ToolCall, edit: Edit) -> bool:
    added = edit.exact.get("added", "").strip()
    is_addition_to_file = bool(added) and "file" in edit.exact and "removed" not in edit.exact
    return is_addition_to_file and edit.exact["file"] in call.args and added in call.args


def _link_targets(finding: Finding) -> list[str]:
    folder = posixpath.dirname(str(finding.path.parts[1]))
    links = [re.fullmatch("<LINK TO (.*)>", str(value)) for value in (finding.reference, finding.candidate)]
    return [posixpath.normpath(posixpath.join(folder, link[1])) for link in links if link]


def _is_value_of_its_own(finding: Finding) -> bool:
    """Whether a value differs within a call, a row or a file that both sides have."""
    if finding.facet in _ENTRY_DEPTHS:
        return len(finding.path.parts) > _ENTRY_DEPTHS[finding.facet]
    if finding.facet in _CALL_FACETS:
        return _is_partial(finding)
    return finding.facet == "modes" or finding.path.parts[-1] == "executable"


def _is_partial(finding: Finding) -> bool:
    return any(edit.is_partial for edit in finding.edits)


def is_divergence(finding: Finding) -> bool:
    """Whether the two runs go different ways here: one ends otherwise, or goes on where the other stops."""
    return finding.facet == "settle_phase" or finding.path.parts == ("requests",) or _is_lone_call(finding)


def _is_lone_call(finding: Finding) -> bool:
    is_whole_call = finding.facet == "tool_calls" and len(finding.path.parts) == 2
    return is_whole_call and finding.kind in ("missing", "extra")


def _as_divergence(edit: Edit, root: Finding, timeline: Timeline, context: EditContext) -> Edit:
    """Give a root its cause by how the runs diverged, in whichever facet that shows first."""
    is_ending = root.facet == "settle_phase"
    if not is_divergence(root):
        return edit
    ours, theirs = timeline.request_counts
    our_error, their_error = context.errors
    fault = timeline.fault_before(root)
    pattern: Json
    if fault and ours != theirs:
        # One more layer of retries adds requests after every HTTP error.
        is_more_tries = theirs > ours and fault.startswith("status")
        pattern = ["after a fault", "status" if is_more_tries else fault, theirs > ours]
    elif not is_ending:
        our_calls, their_calls = (len(trace.tool_calls or []) for trace in context.traces)
        pattern = [
            "requests and calls",
            theirs > ours,
            theirs < ours,
            their_calls > our_calls,
            their_calls < our_calls,
        ]
    elif root.reference == "failed" and theirs > ours:
        # Only the script's length decides how a candidate ends that goes on where the reference gave up.
        pattern = ["went on", _error_class(our_error, context.traces[0])]
    else:
        pattern = [
            root.reference,
            root.candidate,
            "" if fault else _error_class(their_error, context.traces[0]),
        ]
    words = edit.words
    if is_ending and their_error:
        words += f", with {quoted(their_error)}"
    elif is_ending and our_error:
        words += f", where the reference had {quoted(our_error)}"
    error = (their_error or our_error) if is_ending else ""
    return edit.model_copy(update={"cause": edit_id(pattern), "words": words, "error": error or None})


def _error_class(line: str, reference: Trace) -> str:
    """Return an error less its particulars: its class, or else the start of its message."""
    name, _, message = line.partition(":")
    if name.strip().lower() not in ("", "error"):
        return name.strip()
    if message and any(message.strip() in (call.result or "") for call in reference.tool_calls or []):
        return "the error of a call"
    return re.sub(r"\d+", "0", " ".join(words_of(message)[:3]))
