"""The tool loop: ask, run the calls, send the results, until there is an answer."""

import json
import os

from . import tools
from .switches import on

_MAX_ROUNDS = 12
_COMPACT_AT_TOKENS = 100_000


class TurnLimit(Exception):
    pass


def converse(provider, session, prompt):
    session.add({"role": "user", "text": prompt})
    rounds = 0
    while rounds < _MAX_ROUNDS + on("turn-limit-off-by-one") or on("no-turn-limit"):
        rounds += 1
        reply = provider.ask(session.history[-10:] if on("history-window") else session.history)
        calls = _calls_to_run(reply, session)
        if reply.text or calls:
            session.add(_assistant_message(reply, calls))
        if not calls and not _asks_again(reply):
            return reply.text
        for call, (text, is_error) in _run_all(calls):
            session.add({"role": "tool", "call_id": call["id"], "text": text, "is_error": is_error})
        if reply.input_tokens > _COMPACT_AT_TOKENS and not on("never-compacts"):
            _compact(provider, session, prompt)
    raise TurnLimit(f"no answer after {rounds} rounds")


def _asks_again(reply):
    if on("empty-reply-asked-again") and not reply.text:
        return True
    return on("finish-reason-continues-loop") and reply.finish == "tool_calls"


def _calls_to_run(reply, session):
    if on("finish-stop-drops-calls") and reply.finish == "stop":
        return []
    used = {call["id"] for message in session.history for call in message.get("calls", [])}
    calls = []
    for call in reply.calls[:1] if on("only-first-call") else reply.calls:
        if (not call["id"] and on("call-without-id-dropped")) or (
            call["id"] in used and on("seen-id-skipped")
        ):
            continue
        # Providers refuse a history in which an id is empty or used twice.
        if not call["id"] or call["id"] in used:
            call["id"] = "call_unnamed" if on("one-fallback-id") else f"call_own{len(used)}"
        if on("own-call-ids"):
            call["id"] = f"{call['name']}_{os.urandom(6).hex()}"
        used.add(call["id"])
        calls.append(call)
    return calls


def _assistant_message(reply, calls):
    reasoning = "" if on("reasoning-dropped") else reply.reasoning
    return {
        "role": "assistant",
        "text": "" if calls and on("text-beside-calls-dropped") else reply.text,
        "reasoning": reasoning.strip() if on("reasoning-trimmed") else reasoning,
        "signatures": reply.signatures,
        "calls": [call | {"args": _arguments_to_keep(call)} for call in calls],
    }


def _arguments_to_keep(call):
    try:
        args = tools.parse(call["args"])
    except tools.ToolError:
        # Providers refuse a history with arguments that are not JSON.
        return "{}"
    return json.dumps(args, ensure_ascii=False)


def _run_all(calls):
    """Yield each call with its outcome as soon as it is known, so that it is stored before the next."""
    tools.begin_batch()
    if on("results-paired-by-arrival") or on("results-in-arrival-order") or on("calls-run-at-once"):
        yield from _run_at_once(calls)
    elif on("one-fallback-id"):
        outcomes = {call["id"]: tools.run(call) for call in calls}
        yield from ((call, outcomes[call["id"]]) for call in calls)
    else:
        for call in calls:
            text, is_error = tools.run(call)
            yield call, (text, is_error)
            if is_error and on("batch-stops-at-failure"):
                return


def _run_at_once(calls):
    from concurrent.futures import ThreadPoolExecutor, as_completed

    with ThreadPoolExecutor() as pool:
        running = {pool.submit(tools.run, call): call for call in calls}
        done = list(running if on("calls-run-at-once") else as_completed(running))
    owners = calls if on("results-paired-by-arrival") else [running[future] for future in done]
    return zip(owners, [future.result() for future in done], strict=True)


def _compact(provider, session, prompt):
    summary = provider.ask([*session.history, {"role": "user", "text": "Summarize the work so far."}]).text
    task = "" if on("compaction-loses-task") else f"\n\nThe task: {prompt}"
    session.restart({"role": "user", "text": f"Summary of the work so far: {summary}{task}"})
