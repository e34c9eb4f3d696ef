"""Reducing an ATIF log, and a run that was seen on the wire, to what both can show."""

from parity.compare.facets.shared.pair import message_text
from parity.trace.atif import UNREAD_MEDIA
from parity.trace.model import Message, Request, ToolCall, Trace
from parity.trace.placeholders import unnumbered
from parity.trace.reply_labels import LOGGED


def comparable_parts(reference: Trace, candidate: Trace) -> tuple[Trace, Trace, dict[str, str]]:
    """Return the traces without what only one can show, and by path, why that is not compared."""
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
        gaps["requests[*].served"] = "ATIF shows no retries or HTTP errors"
        return reference, candidate, gaps
    gaps["requests[*]"] = "ATIF does not show what each request held, so only the messages' text is compared"
    ours = _reduce_to_shared(reference, candidate)
    theirs = _reduce_to_shared(candidate, reference)
    if ours.tool_calls != reference.tool_calls or theirs.tool_calls != candidate.tool_calls:
        gaps["tool_calls[-1]"] = "a run does not show a last call that was never sent back"
    return ours, theirs, gaps


def _is_log(trace: Trace) -> bool:
    return any(request.served == LOGGED for request in trace.requests or [])


def _messages(trace: Trace) -> list[Message]:
    return [message for request in trace.requests or [] for message in request.added]


def _all_texts(trace: Trace) -> list[str]:
    texts = [message_text(message, trace.tool_calls or []) for message in _messages(trace)]
    texts += trace.instructions or []
    texts += [setting.value for setting in trace.later_settings if isinstance(setting.value, str)]
    texts += [ending.final_text or "" for ending in trace.endings]
    return texts


def _distinct_messages(trace: Trace) -> list[Message]:
    """Return what the user and the model said, each text once, since a run may send a text again."""
    said = []
    for message in _messages(trace):
        if not message.text or message.role in ("call", "reasoning"):
            continue
        if message.call is not None and not _is_log(trace):
            continue
        # A result for no call goes out as a user message.
        role = "assistant" if message.role == "assistant" else "user"
        said.append((role, message.text))
    return [Message.model_validate({"role": role, "text": text}) for role, text in dict.fromkeys(said)]


def _reduce_to_shared(trace: Trace, other: Trace) -> Trace:
    """Return the trace with all its messages in one request, and without what `other` cannot show."""
    other_messages = {unnumbered(message.text or "") for message in _distinct_messages(other)}
    # What is a message to one side can be an instruction, or a turn's final text, to the other.
    elsewhere = {unnumbered(text) for text in _all_texts(other)} - other_messages
    messages = [each for each in _distinct_messages(trace) if unnumbered(each.text or "") not in elsewhere]
    if _is_log(trace):
        trace = trace.model_copy(update={"tool_calls": _calls_sent(trace, other)})
    else:
        trace = _with_logged_settings(trace, other, other_messages)
    return trace.model_copy(update={"requests": [Request(added=messages)]})


def _calls_sent(log: Trace, run: Trace) -> list[ToolCall]:
    """Return the log's calls, without those that it ends on with no result and that the run lacks."""
    calls = list(log.tool_calls or [])
    for message in reversed(_messages(log)):
        if message.role != "call" or message.call is None or len(calls) <= len(run.tool_calls or []):
            break
        calls.pop()
    return calls


def _with_logged_settings(run: Trace, log: Trace, logged_messages: set[str]) -> Trace:
    """Return the run without parameters that the log never states, and context that it has as messages."""
    stated = log.request_params or {}
    params = run.request_params
    if params:
        params = {key: value for key, value in params.items() if key in stated}
    instructions = run.instructions
    if instructions:
        instructions = [text for text in instructions if unnumbered(text) not in logged_messages]
    later = [each for each in run.later_settings if each.facet != "request_params" or each.name in stated]
    return run.model_copy(
        update={"request_params": params, "instructions": instructions, "later_settings": later}
    )
