"""Assembles sessions from spans. Spans come in any order, so all are held until every file is read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from parity.base import jsontext
from parity.base.value_extraction import parsed_if_json
from parity.importers.message_parser import as_text
from parity.importers.session import LoggedCall, LoggedSession, LoggedTurn, SubAgent
from parity.importers.spans import LoggedSpan
from parity.importers.turn_builder import TurnBuilder
from parity.model.conversation import Item

# A trace may continue an earlier session that ended on the same prompt. Only this many are tried.
_MAX_SESSIONS_TRIED = 200

# The model spans of one conversation, in order. Each request continues the one before.
_Thread = list[LoggedSpan]


@dataclass(slots=True)
class _SessionFragment:
    """What one trace holds: a whole session, or only some of its turns."""

    start: float
    session_id: str
    # The turns before this trace, as its first request repeats them.
    history: list[LoggedTurn]
    session: LoggedSession


class SpanStore:
    def __init__(self) -> None:
        # The number of traces that were left out for lack of content, by the advice for the user.
        self.empty: Counter[str] = Counter()
        # By trace id, and then by span id.
        self._traces: defaultdict[str, dict[str, LoggedSpan]] = defaultdict(dict)
        self._interned_items: dict[Item, Item] = {}

    def add(self, span: LoggedSpan) -> None:
        span.inputs = self._intern(span.inputs)
        span.outputs = self._intern(span.outputs)
        self._traces[span.trace_id][span.id] = span

    def sessions(self) -> Iterator[LoggedSession]:
        """Return the sessions that the spans make up, and empty the store."""
        self._interned_items.clear()
        fragments = []
        while self._traces:
            _, spans = self._traces.popitem()
            tree = _SpanTree(spans)
            advice = tree.missing_content_advice()
            if advice:
                self.empty[advice] += 1
                continue
            fragment = tree.to_fragment()
            if fragment:
                fragments.append(fragment)
        fragments.sort(key=lambda fragment: fragment.start)
        return _join_fragments(fragments)

    def _intern(self, items: tuple[Item, ...]) -> tuple[Item, ...]:
        """Keep one copy of equal items. Every request repeats the history, so this saves much memory."""
        return tuple(self._interned_items.setdefault(item, item) for item in items)


class _SpanTree:
    """The spans of one trace."""

    def __init__(self, spans: dict[str, LoggedSpan]) -> None:
        self._spans = spans
        ordered = sorted(spans.values(), key=lambda span: span.start)
        self._unmatched_tool_spans = [span for span in ordered if span.kind == "tool"]
        model_spans = [span for span in ordered if span.kind == "model"]
        self._fill_in_failed_requests(model_spans)
        self._model_spans = _without_duplicates(model_spans)

    def missing_content_advice(self) -> str | None:
        for span in self._model_spans:
            if span.lacks_content:
                return span.missing_content_advice
        return None

    def to_fragment(self) -> _SessionFragment | None:
        """Return the trace's turns and sub-agents, or None if it has no turn."""
        threads = self._threads()
        if not threads:
            return None
        main = max(threads, key=self._main_thread_rank)
        first_request = main[0]
        session = LoggedSession(first_request.source, self._turns_of(main), system=first_request.system)
        for thread in threads:
            if thread is not main:
                name = self._sub_agent_name(thread[0])
                for turn in self._turns_of(thread):
                    session.sub_agents.append(SubAgent(name, thread[0].system, turn))
        if not session.turns:
            return None
        session_ids = [span.session_id for span in (*main, *self._spans.values()) if span.session_id]
        session_id = session_ids[0] if session_ids else ""
        return _SessionFragment(first_request.start, session_id, _earlier_turns(first_request), session)

    def _fill_in_failed_requests(self, model_spans: list[LoggedSpan]) -> None:
        """Copy the messages of a failed request from the agent's span, where Pydantic AI logs them."""
        for span in model_spans:
            if span.error is None or not span.lacks_content:
                continue
            agent = self._ancestor(span, "agent")
            if agent:
                span.inputs = agent.inputs
            if span.prompts or any(not other.lacks_content for other in model_spans):
                span.missing_content_advice = None

    def _threads(self) -> list[_Thread]:
        threads: list[_Thread] = []
        for span in self._model_spans:
            for thread in reversed(threads):
                if _continues_thread(span, thread):
                    thread.append(span)
                    break
            else:
                if span.prompts:
                    threads.append([span])
        return threads

    def _main_thread_rank(self, thread: _Thread) -> tuple[bool, int, int, float]:
        """Return a key that is highest for the main agent. Guards and routers run beside it, and do less."""
        is_outside_tools = self._ancestor(thread[0], "tool") is None
        call_count = sum(len(_calls_in(span.outputs)) for span in thread)
        return is_outside_tools, call_count, len(thread[-1].inputs), thread[-1].start

    def _sub_agent_name(self, first_request: LoggedSpan) -> str:
        agent = self._ancestor(first_request, "agent") or first_request
        if agent.name:
            return agent.name
        tool = self._ancestor(first_request, "tool")
        return tool.name if tool else ""

    def _ancestor(self, span: LoggedSpan, kind: str) -> LoggedSpan | None:
        """Return the nearest span of that kind above `span`."""
        # The loop is bounded, since the parents in a broken file may form a cycle.
        for _ in range(len(self._spans)):
            parent = self._spans.get(span.parent_id)
            if parent is None or parent.kind == kind:
                return parent
            span = parent
        return None

    def _turns_of(self, thread: _Thread) -> list[LoggedTurn]:
        builder = TurnBuilder()
        builder.add([Item("user", thread[0].prompts[-1])])
        previous = None
        for span in thread:
            builder.add(_items_of_lost_spans(previous, span))
            if previous:
                new_items = _items_after_last_reply(span.inputs)
                builder.add(item for item in new_items if item.kind == "result")
                ends_on_prompt = bool(new_items) and new_items[-1].kind == "user"
                if ends_on_prompt and self._begins_a_turn(span, previous):
                    builder.add([new_items[-1]])
            builder.end_reply()
            if span.error is not None and not span.outputs:
                builder.add_error(span.error)
            else:
                builder.add(span.outputs)
                builder.current_reply().finish = span.finish
                for call in builder.current_reply().calls:
                    self._fill_in_outcome(call, span.start)
            previous = span

        turns = builder.answered_turns
        if turns and turns[-1].replies[-1].calls:
            # A parent is exported after its children, so a file that was cut off lacks the parent.
            parent_id = thread[-1].parent_id
            turns[-1].is_cut_off = bool(parent_id) and parent_id not in self._spans
        return turns

    def _begins_a_turn(self, span: LoggedSpan, previous: LoggedSpan) -> bool:
        """Return whether the request's last user message is a new prompt.

        Within one run of an agent, a user message was written by the agent itself.
        """
        agent = self._ancestor(span, "agent")
        is_same_run = agent is not None and agent is self._ancestor(previous, "agent")
        if is_same_run or _calls_in(previous.outputs):
            return False
        return span.prompts != previous.prompts

    def _fill_in_outcome(self, call: LoggedCall, requested_at: float) -> None:
        """Set the call's result and failure from its tool span, if it has one."""
        span = self._find_tool_span(call, requested_at)
        if span is None:
            return
        self._unmatched_tool_spans.remove(span)
        call.failed = span.error is not None
        text = span.outputs[0].text
        result = parsed_if_json(text)
        if isinstance(result, dict) and isinstance(result.get("content"), list) and "isError" in result:
            # This is the result of an MCP tool.
            call.failed = bool(result["isError"])
            call.unwrapped_result = as_text(result["content"])
        elif not span.error:
            # The next request, if there is one, replaces this with what the model was shown.
            call.result = text or None

    def _find_tool_span(self, call: LoggedCall, requested_at: float) -> LoggedSpan | None:
        """Return the later tool span with the call's id, or else the first with its name and no id."""
        later = [span for span in self._unmatched_tool_spans if span.start >= requested_at]
        for span in later:
            if call.id and span.outputs[0].call_id == call.id:
                return span
        for span in later:
            if span.name == call.name and not span.outputs[0].call_id:
                return span
        return None


def _without_duplicates(model_spans: list[LoggedSpan]) -> list[LoggedSpan]:
    """Keep one span of a request that both a framework and the provider's client traced.

    The outer span is enough, unless only the inner one has content.
    """
    ids_with_content = {span.id for span in model_spans if not span.lacks_content}
    parents_of_content = {span.parent_id for span in model_spans if not span.lacks_content}
    kept = []
    for span in model_spans:
        is_covered_by_parent = span.parent_id in ids_with_content
        is_covered_by_child = span.lacks_content and span.id in parents_of_content
        if not is_covered_by_parent and not is_covered_by_child:
            kept.append(span)
    return kept


def _calls_in(items: Iterable[Item]) -> list[Item]:
    return [item for item in items if item.kind == "call"]


def _continues_thread(span: LoggedSpan, thread: _Thread) -> bool:
    """Return whether the request answers the thread's last calls, retries it, or follows with a prompt."""
    last = thread[-1]
    call_ids = {call.call_id for call in _calls_in(last.outputs)}
    if call_ids:
        answers_a_call = any(item.kind == "result" and item.call_id in call_ids for item in span.inputs)
        return answers_a_call and span.prompts[:1] in ([], thread[0].prompts[:1], last.prompts[:1])
    if last.error is not None:
        return span.inputs == last.inputs
    old_prompts = last.prompts
    new_prompts = span.prompts
    if len(new_prompts) <= len(old_prompts) or new_prompts[: len(old_prompts)] != old_prompts:
        return False
    last_reply = "".join(item.text for item in last.outputs)
    return any(item.kind == "assistant" and item.text in last_reply for item in span.inputs)


def _items_of_lost_spans(previous: LoggedSpan | None, span: LoggedSpan) -> tuple[Item, ...]:
    """Return the calls of this turn that no span made, with the results around them, from the request."""
    known_call_ids = set()
    if previous:
        known_call_ids = {call.call_id for call in _calls_in(previous.inputs + previous.outputs)}
    unknown_items: tuple[Item, ...] = ()
    for index in reversed(range(len(span.inputs))):
        item = span.inputs[index]
        if item.kind == "user" or (item.kind == "call" and item.call_id in known_call_ids):
            unknown_items = span.inputs[index + 1 :]
            break
    return unknown_items if _calls_in(unknown_items) else ()


def _items_after_last_reply(items: tuple[Item, ...]) -> tuple[Item, ...]:
    for index in reversed(range(len(items))):
        if items[index].kind in ("assistant", "call"):
            return items[index + 1 :]
    return items


def _earlier_turns(request: LoggedSpan) -> list[LoggedTurn]:
    """Return the turns that the request repeats as history, without its own."""
    builder = TurnBuilder()
    builder.add(request.inputs)
    return [turn for turn in builder.answered_turns if turn is not builder.latest_turn]


def _join_fragments(fragments: Iterable[_SessionFragment]) -> Iterator[LoggedSession]:
    """Append each fragment to the session with its id, or else to one that ends as its history does."""
    sessions: list[LoggedSession] = []
    by_id: dict[str, LoggedSession] = {}
    by_last_prompt: defaultdict[str, list[LoggedSession]] = defaultdict(list)
    for fragment in fragments:
        session = by_id.get(fragment.session_id)
        if session is None and fragment.history:
            last_turn = fragment.history[-1]
            session = _latest_session_ending_on(last_turn, by_last_prompt[last_turn.prompt])
        if session is None:
            session = replace(fragment.session, turns=list(fragment.history), sub_agents=[])
            sessions.append(session)
            if fragment.history:
                session.gaps.append("Its earlier turns have no spans, and are as a later request told them.")
        session.turns += fragment.session.turns
        session.sub_agents += fragment.session.sub_agents
        by_last_prompt[session.turns[-1].prompt].append(session)
        if fragment.session_id:
            by_id[fragment.session_id] = session
    return iter(sessions)


def _latest_session_ending_on(repeated: LoggedTurn, sessions: list[LoggedSession]) -> LoggedSession | None:
    for session in reversed(sessions[-_MAX_SESSIONS_TRIED:]):
        if _is_same_turn(session.turns[-1], repeated):
            return session
    return None


def _is_same_turn(original: LoggedTurn, repeated: LoggedTurn) -> bool:
    """Return whether a turn in a request's history is the original turn.

    A part of the answer is enough, since an agent may keep only one field of a structured answer.
    """
    if original.prompt != repeated.prompt:
        return False
    last_reply = original.replies[-1]
    answer = last_reply.text + "".join(call.args for call in last_reply.calls)
    repeated_answer = repeated.replies[-1].text
    json_escaped = jsontext.dumps(repeated_answer)[1:-1]
    return repeated_answer in answer or json_escaped in answer
