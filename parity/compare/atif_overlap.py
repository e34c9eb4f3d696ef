"""A logged conversation, as ATIF holds it, and what it has in common with a run seen on the wire."""

from parity.base import Json
from parity.compare.facets.shared.pair import message_text
from parity.trace.atif import UNREAD_MEDIA
from parity.trace.model import Message, Request, ToolCall, Trace
from parity.trace.placeholders import unnumbered
from parity.trace.served import LOGGED


def common_ground(reference: Trace, candidate: Trace) -> tuple[Trace, Trace, dict[str, str]]:
    """The traces less what only one of them can show, and why that is not compared, by path."""
    logs = [trace for trace in (reference, candidate) if _is_log(trace)]
    if not logs:
        return reference, candidate, {}
    gaps = {"extra, llm_call_count": "each writer of ATIF fills these in its own way"}
    if any(log.tool_calls for log in logs):
        gaps["tool_calls[*].is_error"] = "ATIF has no error flag"
    if any(UNREAD_MEDIA in text for log in logs for text in _all_texts(log)):
        gaps["images and audio"] = "the files are not beside the trajectory, so only their paths are compared"
    if reference.requests is None or candidate.requests is None:
        return reference, candidate, gaps
    if len(logs) == 2:
        return reference, candidate, gaps | {"requests[*].served": "ATIF shows no retries or HTTP errors"}
    gaps["requests[*]"] = "ATIF does not show what each request held, so only the messages' text is compared"
    ours, theirs = _shared(reference, candidate), _shared(candidate, reference)
    if (ours.tool_calls, theirs.tool_calls) != (reference.tool_calls, candidate.tool_calls):
        gaps["tool_calls[-1]"] = "a run does not show a last call that was never sent back"
    return ours, theirs, gaps


def _is_log(trace: Trace) -> bool:
    return any(request.served == LOGGED for request in trace.requests or [])


def _messages(trace: Trace) -> list[Message]:
    return [message for request in trace.requests or [] for message in request.added]


def _all_texts(trace: Trace) -> list[str]:
    return [
        *(message_text(message, trace.tool_calls or []) for message in _messages(trace)),
        *(trace.instructions or []),
        *(each.value for each in trace.later_settings if isinstance(each.value, str)),
        *(ending.final_text or "" for ending in trace.endings),
    ]


def _said(trace: Trace) -> list[Message]:
    """Each text once, since a run may send it again. A result for no call goes out as a user message."""
    said = (
        ("assistant" if message.role == "assistant" else "user", message.text)
        for message in _messages(trace)
        if message.text
        and message.role not in ("call", "reasoning")
        and (message.call is None or _is_log(trace))
    )
    return [Message.model_validate({"role": role, "text": text}) for role, text in dict.fromkeys(said)]


def _shared(trace: Trace, other: Trace) -> Trace:
    # What is a message to one side can be an instruction, or a turn's final text, to the other.
    theirs = {unnumbered(message.text or "") for message in _said(other)}
    elsewhere = {*map(unnumbered, _all_texts(other))} - theirs
    said = [message for message in _said(trace) if unnumbered(message.text or "") not in elsewhere]
    fields = {"tool_calls": _calls_sent(trace, other)} if _is_log(trace) else _settings(trace, other, theirs)
    return trace.model_copy(update={"requests": [Request(added=said)], **fields})


def _calls_sent(log: Trace, run: Trace) -> list[ToolCall]:
    """The log's calls, less those that it ends on with no result, where the run lacks them."""
    calls = list(log.tool_calls or [])
    for message in reversed(_messages(log)):
        if message.role != "call" or message.call is None or len(calls) <= len(run.tool_calls or []):
            break
        calls.pop()
    return calls


def _settings(run: Trace, log: Trace, logged_messages: set[str]) -> dict[str, Json]:
    """The run's settings, less parameters that the log never states and context that it has as messages."""
    stated = log.request_params or {}
    params = run.request_params and {key: value for key, value in run.request_params.items() if key in stated}
    texts = run.instructions and [
        text for text in run.instructions if unnumbered(text) not in logged_messages
    ]
    later = [each for each in run.later_settings if each.facet != "request_params" or each.name in stated]
    return {"request_params": params, "instructions": texts, "later_settings": later}
