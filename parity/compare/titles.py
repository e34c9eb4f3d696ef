"""The title of a cause: one sentence on what the candidate does differently."""

import re

from parity.base import jsontext
from parity.base.printable_text import capitalized, counted, shortened
from parity.compare.edits import ERROR_WORDING, REASONING_AS_TEXT, failed_side, within_conversation
from parity.compare.facets.shared import Edit, Finding, Role
from parity.compare.text_edits import quoted
from parity.compare.value_edits import arrow, count_differences, fault_class
from parity.trace.reply_labels import ReplyLabel

_LONGEST_DETAIL = 140
_ENDINGS = {
    "completed": "completes",
    "failed": "fails",
    "crashed": "crashes",
    "timeout": "times out",
    "runaway": "keeps asking the model",
    "interrupted": "is interrupted",
}
# What each facet's values are. The names in braces are those of an edit's place.
_SUBJECTS = {
    "databases": "{key} in the database {service}",
    "files": "the file {file}",
    "final_text": "its answer",
    "http_replies": "its response",
    "instructions": "its instructions",
    "modes": "the mode of {file}",
    "outside_files": "the file {file}",
    "pages": "the page {file}",
    "permissions": "a request for permission",
    "probes": "the state that the probe {key} reads",
    "request_params": "the setting {key}",
    "requests": "the history that it sends",
    "screens": "the screen {file}",
    "service_calls": "its call {tool} to {service}",
    "session_node_count": "how many messages its session holds",
    "session_updates": "an update to its client",
    "stop_reason": "the reason for which it stops",
    "tool_calls": "its call to {tool}",
    "tool_results": "the result of {tool}",
    "tool_schemas": "the tool {tool}",
    "tool_updates": "what it tells its client of a call",
    "usage": "the usage that it reports",
}
_VERBS = {"missing": "leaves out", "extra": "adds", "order": "reorders"}


def title_of(finding: Finding, edit: Edit, detail: str) -> str:
    """Return the sentence for an edit. `detail` gives the edit in a few words."""
    conversation, finding, _ = within_conversation(finding, [])
    sentence = _on_a_rule(finding) or _on_an_ending(finding, edit) or _on_the_loop(finding, edit)
    sentence = sentence or _on_one_side(finding, edit) or _on_a_value(finding, edit, detail)
    if conversation:
        sentence = f"in the conversation {conversation}, {sentence}"
    return capitalized(sentence if sentence.endswith(".") else f"{sentence}.")


def _on_a_rule(finding: Finding) -> str | None:
    kind, *names = map(str, finding.path.parts)
    message = shortened(str(finding.candidate), _LONGEST_DETAIL)
    if kind == "checks" and names[0] == "provider_refuses":
        return f"the provider would refuse a request of the candidate's: {message}"
    if kind == "checks":
        return f"the candidate fails the check {names[0]}: {message}"
    if kind == "expect":
        return f"the candidate does not meet the scenario's {finding.path}"
    if kind == "live":
        return f"the candidate passes the check {'.'.join(names)} at another rate: {arrow(finding)}"
    if kind == "cassette":
        return "the candidate sends a request that the cassette does not hold"
    return None


def _on_an_ending(finding: Finding, edit: Edit) -> str | None:
    ours, theirs = finding.reference, finding.candidate
    if finding.facet == "settle_phase" and finding.kind == "count":
        return f"the candidate plays {counted(theirs, 'turn')}, where the reference plays {ours}"
    if finding.facet == "settle_phase":
        old, new = (_ENDINGS.get(phase, f"ends as {phase}") for phase in (ours, theirs))
        error = f": {quoted(edit.error)}" if edit.error else ""
        return f"{_after_fault(finding)}the candidate {new}, where the reference {old}{error}"
    if finding.facet == "exit_code":
        statuses = f"exits with status {theirs}, where the reference exits with {ours}"
        return f"{_after_fault(finding)}the candidate {statuses}"
    if finding.facet == "tracebacks":
        return f"{finding.summary}: {quoted(str(theirs or ours))}"
    return None


def _on_the_loop(finding: Finding, edit: Edit) -> str | None:
    last = finding.path.parts[-1]
    if edit.words == REASONING_AS_TEXT:
        return "the candidate takes the model's reasoning for its text"
    if edit.cause == ERROR_WORDING:
        return "the candidate words the errors of failed calls differently"
    if edit.is_whole and (side := failed_side(finding)):
        error = finding.reference if side is Role.REFERENCE else finding.candidate
        return f"only the {side} answers {_call(edit)} with an error: {quoted(error)}"
    if finding.path.parts == ("requests",):
        more = sum(count_differences(finding))
        if not more:
            return f"the candidate sends its requests in other turns: {arrow(finding)}"
        requests = f"{abs(more):,} {'more' if more > 0 else 'fewer'} request{'s' * (abs(more) != 1)}"
        return f"{_after_fault(finding)}the candidate sends {requests} to the model"
    if finding.facet == "requests" and last == "waited":
        if finding.candidate:
            return "the candidate waits as long as Retry-After asks, and the reference does not"
        return "the candidate retries before Retry-After has passed"
    if finding.facet == "requests" and last == "empty_replies":
        verb = "keeps" if finding.candidate > finding.reference else "drops"
        return f"the candidate {verb} an empty reply of the model in its history, unlike the reference"
    if finding.facet == "requests" and last == "dropped":
        return finding.summary
    if finding.facet == "tool_calls" and last == "is_error":
        outcome = "failed" if finding.candidate else "worked"
        return f"only the candidate tells the model that {edit.exact.get('tool', 'a call')} {outcome}"
    return None


def _call(edit: Edit) -> str:
    return f"a call to {edit.exact['tool']}" if "tool" in edit.exact else "a call"


def _after_fault(finding: Finding) -> str:
    return f"after {ReplyLabel(finding.context).in_words}, " if fault_class(finding.context) else ""


def _on_one_side(finding: Finding, edit: Edit) -> str | None:
    """Return the finding's summary where that is a sentence already, with the name of what it speaks of."""
    place, summary = edit.exact, finding.summary
    if not re.match(r'only the \w+ (?!has it)|the (reference|candidate) sent|in the session "', summary):
        return None
    if "file" in place and summary.endswith(" it"):
        return f"{summary.removesuffix(' it')} {place['file']}"
    if finding.facet == "tool_calls" and "tool" in place:
        return summary.replace("this call", f"a call to {place['tool']}").replace("these ", "")
    if finding.facet == "databases":
        rows = summary.replace("this row", "a row").replace("these ", "")
        return f"{rows} in the table {finding.path.parts[2]} of {place.get('service')}"
    if finding.facet == "service_calls":
        return f"{summary} (the service {place.get('service')})"
    value = finding.candidate if finding.kind == "extra" else finding.reference
    return f"{summary}: {quoted(value if isinstance(value, str) else jsontext.dumps(value))}"


def _on_a_value(finding: Finding, edit: Edit, detail: str) -> str:
    subject = _subject(finding, edit)
    if finding.kind in _VERBS:
        return f"the candidate {_VERBS[finding.kind]} {subject}"
    if finding.facet in ("tool_schemas", "usage") or (edit.at is None and " → " in detail):
        # The words of these edits only name the field again.
        conversion, has_conversion, _ = detail.partition(": ")
        is_converted = has_conversion and edit.exact.keys() & {"conversion", "factor"}
        detail = f"{conversion}, {arrow(finding)}" if is_converted else arrow(finding)
        if finding.facet == "tool_schemas" and isinstance(finding.reference, str):
            return f"the candidate changes {subject}"
    if subject.startswith(key := f"{edit.exact.get('key')} "):
        detail = detail.removeprefix(key)
    return f"the candidate changes {subject}: {shortened(detail, _LONGEST_DETAIL)}"


def _subject(finding: Finding, edit: Edit) -> str:
    """Return what an edit is in, such as "args.city in its call to weather"."""
    template = _SUBJECTS.get(finding.facet, str(finding.path))
    place = {name: edit.exact.get(name) for name in ("service", "tool", "file", "key")}
    if finding.facet == "tool_results" and not place["tool"]:
        template = "a tool's result"
    if any(f"{{{name}}}" in template for name, value in place.items() if not value):
        return str(finding.path)
    subject = template.format(**place) if finding.facet in _SUBJECTS else template
    is_key_told = "{key}" in template or finding.facet not in _SUBJECTS
    return f"{place['key']} in {subject}" if place["key"] and not is_key_told else subject
