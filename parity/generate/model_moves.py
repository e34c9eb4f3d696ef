"""Moves that try an agent's loop: what the model says, how it is sent, and what goes wrong on the way."""

from collections.abc import Callable, Iterator
from functools import partial

from parity.base import Json
from parity.generate import dictionary
from parity.generate.draft import ANSWER, Draft, Move
from parity.scenario.enums import Family

_ANY_TOOL = ("any",)
_UNICODE = dictionary.AWKWARD["astral"]
_SEPARATORS = dictionary.AWKWARD["line separators"]
# Agents that obey this header retry at once, which saves the seconds of their own backoff.
_RETRY_SOON = {"retry-after-ms": "10"}
_MAX_REQUESTS = 30
# Enough to fill a window of 40 messages.
_LONG_RUN_STEPS = 24
_PAGE = "https://tides.example/"
# The name, families and step of each. Each is tried as the last reply, and ahead of another turn.
_ODD_REPLIES: list[tuple[str, tuple[Family, ...], dict[str, Json]]] = [
    ("a text of several parts", ("text",), {"text": ["One. ", "Two."]}),
    (
        "reasoning under its other key",
        ("reasoning", "framing"),
        {"reasoning": "Let me see.", "text": ANSWER, "stream": {"reasoning_key": "reasoning"}},
    ),
    ("a refusal", ("loop",), {"text": "I cannot help with that.", "finish": "refusal"}),
    (
        "a search with citations",
        ("loop",),
        {"search": {"query": "tides", "found": [_PAGE]}, "text": ANSWER, "citations": [_PAGE]},
    ),
    ("a content filter", ("loop",), {"text": "Half an", "finish": "content_filter"}),
    ("reasoning and nothing else", ("reasoning", "loop"), {"reasoning": "Let me see.", "finish": "length"}),
    ("a cut inside reasoning", ("reasoning", "cuts"), {"reasoning": "Let me see.", "cut": "close"}),
    (
        "reasoning around a search",
        ("reasoning", "loop"),
        {
            "parts": [
                {"reasoning": "Let me see."},
                {"search": "tides"},
                {"reasoning": "I see."},
                {"text": ANSWER},
            ]
        },
    ),
    ("an event with no data", ("framing",), {"text": ANSWER, "edits": [{"insert": "event: ping"}]}),
]


def model_moves() -> Iterator[list[Move]]:
    """Yield groups of moves. In each, the move that is likeliest to find a fault comes first."""
    yield list(_manners())
    yield list(_faults())
    yield list(_call_assembly())
    yield list(_turns())
    yield list(_endings())


def _manners() -> Iterator[Move]:
    """Yield the moves that change how the next reply is sent."""

    def reply_with(name: str, family: Family, *, needs: tuple[str, ...] = (), **keys: Json) -> Move:
        return Move(name, lambda draft: draft.manner.update(keys), (family,), needs, "manner")

    def stream_with(name: str, **stream: Json) -> Move:
        def play(draft: Draft) -> None:
            draft.manner.setdefault("stream", {}).update(stream)

        return Move(name, play, ("framing",), kind="manner")

    def awkward_prompt(draft: Draft) -> None:
        draft.turns[-1]["prompt"] = ' Two  spaces,\n"quotes", [/marks], {{braces}} and naïve 😀 '

    cached = {"input_tokens": 150, "output_tokens": 30, "cached_tokens": 100, "reasoning_tokens": 20}
    yield reply_with("reasoning", "reasoning", reasoning=" Let me see.\n")
    yield reply_with("text beside calls", "reasoning", needs=_ANY_TOOL, text="First this.")
    yield stream_with("crlf between events", line_end="crlf")
    yield stream_with("keep-alive comments", comments=True)
    yield stream_with("no space after data:", data_space=False)
    yield stream_with("a last chunk with no choices", usage_chunk=True)
    yield stream_with("chunks with no id", omit_chunk_ids=True)
    yield stream_with("usage on the first chunk", early_usage=True)
    yield reply_with("cached tokens", "loop", usage=cached)
    yield reply_with("a slow first byte", "framing", delay=1)
    yield reply_with("reasoning with no text", "reasoning", reasoning="")
    yield reply_with("redacted reasoning", "reasoning", reasoning="Let me see.", redacted=True)
    yield Move("an awkward prompt", awkward_prompt, ("text",), kind="manner")


def _faults() -> Iterator[Move]:
    """Yield the moves in which a request fails, and a retry succeeds."""

    def status_once(code: int, headers: dict[str, str]) -> Move:
        return Move(f"HTTP {code} once", lambda draft: draft.step(status=code, headers=headers), ("http",))

    def cut_call(name: str, *, how: str, at: str) -> Move:
        def play(draft: Draft) -> None:
            call = draft.call_with_effect()
            draft.step(call, cut={"how": how, "at": at})
            draft.step(call)

        return Move(name, play, ("cuts",), _ANY_TOOL)

    def error_each_round(draft: Draft) -> None:
        for _ in range(3):
            draft.step(status=503, headers=_RETRY_SOON)
            draft.step(draft.valid_call())

    yield status_once(429, {"retry-after": "1"})
    yield status_once(500, _RETRY_SOON)
    yield cut_call("a reset after a whole call", how="reset", at="end")
    yield Move("an error in every round", error_each_round, ("http", "chains"), _ANY_TOOL)
    yield cut_call("a stream that ends inside a call", how="close", at="middle")
    yield cut_call("an error event inside a call", how="error", at="middle")
    yield status_once(529, _RETRY_SOON)
    yield status_once(408, _RETRY_SOON)


def _call_assembly() -> Iterator[Move]:
    """Yield the moves that try how an agent puts calls together from a stream."""

    def one_call(name: str, family: Family, **keys: Json) -> Move:
        return Move(name, lambda draft: draft.step(draft.call_with_effect(), **keys), (family,), _ANY_TOOL)

    def two_calls(name: str, **stream: Json) -> Move:
        def play(draft: Draft) -> None:
            draft.step(draft.valid_call(), draft.call_with_effect(), stream=stream)

        return Move(name, play, ("framing", "parallel"), _ANY_TOOL)

    def unknown_tool(draft: Draft) -> None:
        draft.step({"tool": dictionary.UNKNOWN_TOOL, "offered": False})

    def repeated_id(draft: Draft) -> None:
        draft.step(draft.valid_call() | {"id": "call_same"})
        draft.step(draft.call_with_effect() | {"id": "call_same"})

    yield two_calls("interleaved calls", interleave=True)
    yield one_call("calls with finish stop", "loop", finish="stop")
    yield Move("an unknown tool", unknown_tool, ("loop",))
    yield one_call("the name in every fragment", "framing", stream={"repeat_name": True})
    yield two_calls("two calls with one index", same_index=True)
    yield one_call("a call with no id", "framing", stream={"omit_ids": True})
    yield Move("a repeated id", repeated_id, ("loop", "chains"), _ANY_TOOL)
    yield one_call("calls with finish length", "loop", finish="length")


def _turns() -> Iterator[Move]:
    """Yield the moves that end a turn and start another."""

    def after_answer(draft: Draft, **keys: Json) -> None:
        draft.answer(**keys)
        draft.next_turn()

    def after_call(draft: Draft) -> None:
        draft.step(draft.valid_call())
        after_answer(draft)

    def after_odd_reply(step: dict[str, Json], draft: Draft) -> None:
        draft.step(**step)
        draft.settings["may_fail"] = True
        draft.next_turn()

    def interrupt_call(signal: str, draft: Draft) -> None:
        # The file tells that the command is under way, so it must not be there from an earlier one.
        if dictionary.LONG_JOB in str(draft.turns):
            return
        call = draft.call("bash", command=dictionary.LONG_JOB)
        draft.step(call, interrupt={"signal": signal, "once_exists": dictionary.JOB_FILE})
        draft.next_turn()

    def interrupt_wait(draft: Draft) -> None:
        draft.steps.append({"interrupt": "sigint"})
        draft.next_turn()

    interrupting: tuple[Family, ...] = ("turns", "interrupts")
    after_separators = partial(after_answer, text=_SEPARATORS)
    after_reasoning = partial(after_answer, reasoning="Let me see.")
    yield Move("a new turn after calls", after_call, ("turns",), _ANY_TOOL)
    yield Move("a new turn after line separators", after_separators, ("turns", "text"))
    yield Move("a new turn after reasoning", after_reasoning, ("turns", "reasoning"))
    yield Move("Ctrl-C during a call", partial(interrupt_call, "sigint"), interrupting, ("bash",))
    yield Move("Ctrl-C while it waits", interrupt_wait, interrupting)
    yield Move("a kill during a call", partial(interrupt_call, "kill"), interrupting, ("bash",))
    yield Move("a new turn", after_answer, ("turns",))
    # Many a fault shows only in the history that is stored after such a reply.
    for name, families, step in _ODD_REPLIES:
        yield Move(f"a new turn after {name}", partial(after_odd_reply, step), ("turns", *families))


def _endings() -> Iterator[Move]:
    """Yield the moves that end a scenario."""

    def ending(
        name: str, families: tuple[Family, ...], play: Callable[[Draft], None], needs: tuple[str, ...] = ()
    ) -> Move:
        return Move(name, play, families, needs, "ending")

    def saying(text: str, **keys: Json) -> Callable[[Draft], None]:
        return lambda draft: draft.answer(text, **keys)

    def then_answer(draft: Draft, **keys: Json) -> None:
        """Add a step after which a sound agent may stop or ask again, and an answer in case it asks."""
        draft.step(**keys)
        draft.answer()
        draft.settings["may_fail"] = True

    def forever(draft: Draft, *calls: Json, **keys: Json) -> None:
        draft.step(*calls, repeat="forever", **keys)
        draft.settings["max_requests"] = _MAX_REQUESTS

    def endless_calls(draft: Draft) -> None:
        forever(draft, draft.valid_call())

    def high_usage(draft: Draft) -> None:
        draft.step(draft.valid_call(), usage={"input_tokens": 1_000_000})
        then_answer(draft, text="A summary.")

    def long_run(draft: Draft) -> None:
        for _ in range(_LONG_RUN_STEPS):
            draft.step(draft.valid_call())
        draft.answer()
        draft.next_turn()
        draft.answer()
        draft.settings["may_fail"] = True

    def overflow(draft: Draft) -> None:
        draft.step(status=400, error="context_length")
        then_answer(draft, text="A summary.")

    yield ending("an empty reply", ("loop",), then_answer)
    yield ending(
        "a reset inside the answer", ("cuts",), partial(then_answer, text="Half an answer.", cut="reset")
    )
    yield ending(
        "writes that end inside characters", ("framing", "text"), saying(_UNICODE, stream={"split": "bytes"})
    )
    yield ending("HTTP 401 for ever", ("http",), partial(forever, status=401))
    yield ending("endless calls", ("loop", "chains"), endless_calls, _ANY_TOOL)
    yield ending(
        "a stream that ends early", ("cuts",), partial(then_answer, text="Half an answer.", cut="close")
    )
    yield ending("HTTP 500 for ever", ("http",), partial(forever, status=500, headers=_RETRY_SOON))
    yield ending(
        "a split surrogate pair", ("framing", "text"), saying(_UNICODE, stream={"split": "surrogates"})
    )
    yield ending(
        "finish tool_calls with none", ("loop",), partial(then_answer, text=ANSWER, finish="tool_calls")
    )
    yield ending("deltas of one character", ("framing",), saying("One  two\n three.", stream={"fragment": 1}))
    yield ending("reasoning before the answer", ("reasoning",), saying(ANSWER, reasoning="Let me see."))
    yield ending(
        "event syntax in the answer",
        ("framing", "text"),
        saying("data: [DONE]\n\nevent: x", stream={"fragment": 40}),
    )
    yield ending("line separators in the answer", ("text",), saying(_SEPARATORS))
    yield ending("high reported usage", ("loop",), high_usage, _ANY_TOOL)
    yield ending("an awkward answer", ("text",), lambda draft: draft.answer(f" {draft.draw(draft.texts)} ."))
    yield ending("finish length", ("loop",), partial(then_answer, text="Half an", finish="length"))
    yield ending("HTTP 400", ("http",), partial(then_answer, status=400))
    for name, families, keys in _ODD_REPLIES:
        yield ending(name, families, partial(then_answer, **keys))
    for when, at in (("before any output", "start"), ("inside the answer", "middle")):
        cut = {"how": "error", "at": at}
        yield ending(
            f"an error event {when}", ("cuts",), partial(then_answer, text="Half an answer.", cut=cut)
        )
    yield ending("a paused turn", ("loop",), partial(then_answer, search="tides", finish="pause_turn"))
    yield ending("a context that is too long", ("http",), overflow)
    yield ending("a new turn after a long run", ("chains", "turns"), long_run, _ANY_TOOL)
    yield ending("an answer that fits no schema", ("loop",), partial(then_answer, text='{"alpha": 1}'))
    yield ending("a plain answer", (), saying(ANSWER))
