"""From the spans of traces to sessions. Spans come in any order, so all are held until the end."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from parity.base import jsontext
from parity.base.documents import parsed_if_json
from parity.importers.messages import as_text
from parity.importers.session import Dialogue, LoggedCall, LoggedSession, LoggedTurn, SubAgent
from parity.model.conversation import Item

# How many earlier sessions that ended on the same prompt are tried for one that goes on.
_MOST_TRIED = 200


@dataclass(slots=True)
class LoggedSpan:
    trace: str
    id: str
    parent: str
    start: float
    kind: Literal["model", "tool", "agent", "other"] = "other"
    # Of the tool, or of the agent that asks.
    name: str = ""
    session: str = ""
    # What the model was sent, and what it or the tool gave.
    heard: tuple[Item, ...] = ()
    said: tuple[Item, ...] = ()
    error: str | None = None
    # For a model's span that holds no content: how to make it.
    advice: str | None = None
    source: str = ""

    @property
    def system(self) -> str:
        return "\n".join(item.text for item in self.heard if item.kind == "system")

    @property
    def prompts(self) -> list[str]:
        return [item.text for item in self.heard if item.kind == "user"]


@dataclass(slots=True)
class _Piece:
    """One trace: a whole session, or only some of its turns."""

    start: float
    key: str
    history: list[LoggedTurn]
    session: LoggedSession


@dataclass
class SpanStore:
    # By advice, how many traces could not be used for want of content.
    empty: Counter[str] = field(default_factory=Counter)
    _traces: defaultdict[str, dict[str, LoggedSpan]] = field(default_factory=lambda: defaultdict(dict))
    # Every request repeats the history.
    _items: dict[Item, Item] = field(default_factory=dict)

    def add(self, span: LoggedSpan) -> None:
        span.heard, span.said = (
            tuple(self._items.setdefault(item, item) for item in items) for items in (span.heard, span.said)
        )
        self._traces[span.trace][span.id] = span

    def sessions(self) -> Iterator[LoggedSession]:
        self._items.clear()
        pieces = []
        while self._traces:
            tree = _Tree(self._traces.popitem()[1])
            if advice := tree.advice:
                self.empty[advice] += 1
            elif piece := tree.piece():
                pieces.append(piece)
        return _joined(sorted(pieces, key=lambda piece: piece.start))


class _Tree:
    def __init__(self, spans: dict[str, LoggedSpan]) -> None:
        self._spans = spans
        ordered = sorted(spans.values(), key=lambda span: span.start)
        self._tools = [span for span in ordered if span.kind == "tool"]
        models = [span for span in ordered if span.kind == "model"]
        for span in models:
            # Of a request that failed, Pydantic AI logs the messages only on the agent's span.
            if span.error is not None and span.advice:
                span.heard = (self._above(span, "agent") or span).heard
                span.advice = None if any(not each.advice for each in models) or span.prompts else span.advice
        # A framework and the provider's client may both trace one request. The outer span is enough.
        outer = {span.id for span in models if not span.advice}
        inner = {span.parent for span in models if not span.advice}
        self._models = [
            span for span in models if span.parent not in outer and not (span.advice and span.id in inner)
        ]

    @property
    def advice(self) -> str | None:
        return next((span.advice for span in self._models if span.advice), None)

    def piece(self) -> _Piece | None:
        threads: list[list[LoggedSpan]] = []
        for span in self._models:
            if thread := next((each for each in reversed(threads) if _continues(each, span)), None):
                thread.append(span)
            elif span.prompts:
                threads.append([span])
        if not threads:
            return None
        main = max(threads, key=self._weight)
        earlier = Dialogue()
        earlier.add(main[0].heard)
        session = LoggedSession(main[0].source, self._turns(main), system=main[0].system)
        for thread in (each for each in threads if each is not main):
            agent = self._above(thread[0], "agent") or thread[0]
            name = agent.name or (self._above(thread[0], "tool") or agent).name
            turns = self._turns(thread)
            session.sub_agents += [SubAgent(name, thread[0].system, turn) for turn in turns]
        key = next((span.session for span in (*main, *self._spans.values()) if span.session), "")
        history = [turn for turn in earlier.turns if turn is not earlier.latest]
        return _Piece(main[0].start, key, history, session) if session.turns else None

    def _weight(self, thread: list[LoggedSpan]) -> tuple[bool, int, int, float]:
        """Guards and routers come beside the main agent, and do less."""
        calls = sum(item.kind == "call" for span in thread for item in span.said)
        return self._above(thread[0], "tool") is None, calls, len(thread[-1].heard), thread[-1].start

    def _above(self, span: LoggedSpan, kind: str) -> LoggedSpan | None:
        # Counted, since a broken file may have parents that go round.
        for _ in self._spans:
            if (parent := self._spans.get(span.parent)) is None or parent.kind == kind:
                return parent
            span = parent
        return None

    def _turns(self, thread: list[LoggedSpan]) -> list[LoggedTurn]:
        dialogue = Dialogue()
        dialogue.add([Item("user", thread[0].prompts[-1])])
        for before, span in zip([None, *thread], thread, strict=False):
            dialogue.add(_untraced(before, span))
            if before:
                new = _since_the_last_reply(span.heard)
                dialogue.add(item for item in new if item.kind == "result")
                if self._begins_a_turn(before, span) and new and new[-1].kind == "user":
                    dialogue.add(new[-1:])
            dialogue.end_reply()
            if span.error is not None and not span.said:
                dialogue.fail(span.error)
            else:
                dialogue.add(span.said)
                for call in dialogue.reply().calls:
                    self._note_outcome(call, span.start)
        if (turns := dialogue.turns) and turns[-1].replies[-1].calls:
            # A parent is exported after its children, so a file that was cut off lacks it.
            turns[-1].is_open = bool(thread[-1].parent) and thread[-1].parent not in self._spans
        return turns

    def _begins_a_turn(self, before: LoggedSpan, span: LoggedSpan) -> bool:
        """Within one run of an agent, a message in the user's name is the agent's own."""
        agent = self._above(span, "agent")
        is_same_run = agent is not None and agent is self._above(before, "agent")
        has_calls = any(item.kind == "call" for item in before.said)
        return not (is_same_run or has_calls) and span.prompts != before.prompts

    def _note_outcome(self, call: LoggedCall, since: float) -> None:
        later = [span for span in self._tools if span.start >= since]
        by_id = (span for span in later if call.id and span.said[0].call_id == call.id)
        by_name = (span for span in later if span.name == call.name and not span.said[0].call_id)
        if span := next(by_id, None) or next(by_name, None):
            self._tools.remove(span)
            call.failed = span.error is not None
            given = parsed_if_json(span.said[0].text)
            if isinstance(given, dict) and isinstance(given.get("content"), list) and "isError" in given:
                call.failed, call.output = bool(given["isError"]), as_text(given["content"])
            elif not span.error:
                # The next request replaces it with what the model was shown.
                call.result = span.said[0].text or None


def _continues(thread: list[LoggedSpan], span: LoggedSpan) -> bool:
    last = thread[-1]
    if calls := {item.call_id for item in last.said if item.kind == "call"}:
        answers = any(item.kind == "result" and item.call_id in calls for item in span.heard)
        return answers and span.prompts[:1] in ([], thread[0].prompts[:1], last.prompts[:1])
    if last.error is not None:
        return span.heard == last.heard
    said = "".join(item.text for item in last.said)
    goes_on = span.prompts[: len(last.prompts)] == last.prompts and len(span.prompts) > len(last.prompts)
    return goes_on and any(item.kind == "assistant" and item.text in said for item in span.heard)


def _untraced(before: LoggedSpan | None, span: LoggedSpan) -> tuple[Item, ...]:
    """Calls of this turn whose own spans were lost, as the request tells them, with the results around."""
    known = (
        {item.call_id for item in (*before.heard, *before.said) if item.kind == "call"} if before else set()
    )
    marks = [
        at
        for at, item in enumerate(span.heard)
        if item.kind == "user" or (item.kind == "call" and item.call_id in known)
    ]
    rest = span.heard[marks[-1] + 1 :] if marks else ()
    return rest if any(item.kind == "call" for item in rest) else ()


def _since_the_last_reply(items: tuple[Item, ...]) -> tuple[Item, ...]:
    replies = [at for at, item in enumerate(items) if item.kind in ("assistant", "call")]
    return items[replies[-1] + 1 :] if replies else items


def _joined(pieces: Iterable[_Piece]) -> Iterator[LoggedSession]:
    """A trace goes on from the session with its id, or else from one that its history tells of."""
    sessions: list[LoggedSession] = []
    by_key: dict[str, LoggedSession] = {}
    by_last_prompt: defaultdict[str, list[LoggedSession]] = defaultdict(list)
    for piece in pieces:
        session = by_key.get(piece.key)
        if session is None and piece.history:
            told = piece.history[-1]
            tried = reversed(by_last_prompt[told.prompt][-_MOST_TRIED:])
            session = next((each for each in tried if _is_told(each.turns[-1], told)), None)
        if session is None:
            sessions.append(session := replace(piece.session, turns=[*piece.history], sub_agents=[]))
            if piece.history:
                session.gaps.append("Its earlier turns have no spans, and are as a later request told them.")
        session.turns += piece.session.turns
        session.sub_agents += piece.session.sub_agents
        by_last_prompt[session.turns[-1].prompt].append(session)
        if piece.key:
            by_key[piece.key] = session
    return iter(sessions)


def _is_told(turn: LoggedTurn, told: LoggedTurn) -> bool:
    """An agent may keep only one field of a structured answer."""
    answer, kept = turn.replies[-1], told.replies[-1].text
    said = answer.text + "".join(call.args for call in answer.calls)
    return turn.prompt == told.prompt and (kept in said or jsontext.dumps(kept)[1:-1] in said)


def seconds_of(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
