"""Moves that try an agent's loop: what the model says, how it is sent, and what goes wrong on the way."""

from collections.abc import Callable, Iterator
from functools import partial

from parity.base import Json
from parity.generate import dictionary
from parity.generate.draft import ANSWER, Draft, Move
from parity.scenario.kinds import Family

_ANY = ("any",)
_UNICODE = dictionary.AWKWARD["astral"]
_SEPARATORS = dictionary.AWKWARD["line separators"]
# Agents that keep it retry at once, which saves the seconds of their own backoff.
_SOON = {"retry-after-ms": "10"}
_MAX_REQUESTS = 30
# Enough to fill a window of 40 messages.
_LONG_RUN = 24
_PAGE = "https://tides.example/"
# Each is tried as the last reply, and ahead of another turn.
_REPLIES: list[tuple[str, tuple[Family, ...], dict[str, Json]]] = [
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
]


def model_moves() -> Iterator[list[Move]]:
    """Groups of moves, each with the likeliest to find a fault first."""
    yield list(_manners())
    yield list(_faults())
    yield list(_call_assembly())
    yield list(_turns())
    yield list(_endings())


def _manners() -> Iterator[Move]:
    def style(name: str, **stream: Json) -> Move:
        return Move(
            name, lambda d: d.manner.setdefault("stream", {}).update(stream), ("framing",), kind="manner"
        )

    yield Move(
        "reasoning", lambda d: d.manner.update(reasoning=" Let me see.\n"), ("reasoning",), kind="manner"
    )
    yield Move(
        "text beside calls", lambda d: d.manner.update(text="First this."), ("reasoning",), _ANY, "manner"
    )
    yield style("crlf between events", line_end="crlf")
    yield style("keep-alive comments", comments=True)
    yield style("no space after data:", data_space=False)
    yield style("a last chunk with no choices", usage_chunk=True)
    yield style("chunks with no id", omit_chunk_ids=True)
    yield style("usage on the first chunk", early_usage=True)
    cached = {"input_tokens": 150, "output_tokens": 30, "cached_tokens": 100, "reasoning_tokens": 20}
    yield Move("cached tokens", lambda d: d.manner.update(usage=cached), ("loop",), kind="manner")
    yield Move("a slow first byte", lambda d: d.manner.update(delay=1), ("framing",), kind="manner")
    yield Move(
        "reasoning with no text", lambda d: d.manner.update(reasoning=""), ("reasoning",), kind="manner"
    )
    sealed = {"reasoning": "Let me see.", "redacted": True}
    yield Move("redacted reasoning", lambda d: d.manner.update(sealed), ("reasoning",), kind="manner")
    prompt = ' Two  spaces,\n"quotes", [/marks], {{braces}} and naïve 😀 '
    yield Move("an awkward prompt", lambda d: d.turns[-1].update(prompt=prompt), ("text",), kind="manner")


def _faults() -> Iterator[Move]:
    def status(code: int, headers: dict[str, str]) -> Move:
        return Move(f"HTTP {code} once", lambda d: d.step(status=code, headers=headers), ("http",))

    def cut_call(how: str, at: str, draft: Draft) -> None:
        call = draft.lasting_call()
        draft.step(call, cut={"how": how, "at": at})
        draft.step(call)

    def error_each_round(draft: Draft) -> None:
        for _ in range(3):
            draft.step(status=503, headers=_SOON)
            draft.step(draft.valid_call())

    yield status(429, {"retry-after": "1"})
    yield status(500, _SOON)
    yield Move("a reset after a whole call", partial(cut_call, "reset", "end"), ("cuts",), _ANY)
    yield Move("an error in every round", error_each_round, ("http", "chains"), _ANY)
    yield Move("a stream that ends inside a call", partial(cut_call, "close", "middle"), ("cuts",), _ANY)
    yield Move("an error event inside a call", partial(cut_call, "error", "middle"), ("cuts",), _ANY)
    yield from (status(code, _SOON) for code in (529, 408))


def _call_assembly() -> Iterator[Move]:
    def two(name: str, **stream: Json) -> Move:
        return Move(
            name,
            lambda d: d.step(d.valid_call(), d.lasting_call(), stream=stream),
            ("framing", "parallel"),
            _ANY,
        )

    def one(name: str, family: Family, **keys: Json) -> Move:
        return Move(name, lambda d: d.step(d.lasting_call(), **keys), (family,), _ANY)

    def same_id(draft: Draft) -> None:
        draft.step(draft.valid_call() | {"id": "call_same"})
        draft.step(draft.lasting_call() | {"id": "call_same"})

    yield two("interleaved calls", interleave=True)
    yield one("calls with finish stop", "loop", finish="stop")
    yield Move(
        "an unknown tool", lambda d: d.step({"tool": dictionary.UNKNOWN_TOOL, "offered": False}), ("loop",)
    )
    yield one("the name in every fragment", "framing", stream={"repeat_name": True})
    yield two("two calls with one index", same_index=True)
    yield one("a call with no id", "framing", stream={"omit_ids": True})
    yield Move("a repeated id", same_id, ("loop", "chains"), _ANY)
    yield one("calls with finish length", "loop", finish="length")


def _turns() -> Iterator[Move]:
    def again(draft: Draft, *, after_call: bool = False, **keys: Json) -> None:
        if after_call:
            draft.step(draft.valid_call())
        draft.answer(**keys)
        draft.next_turn()

    def after(keys: dict[str, Json], draft: Draft) -> None:
        draft.step(**keys)
        draft.settings["may_fail"] = True
        draft.next_turn()

    def stop(signal: str, during_call: bool, draft: Draft) -> None:
        if during_call:
            # The file tells that the command is under way, so it must not be there from an earlier one.
            if dictionary.LONG_JOB in str(draft.turns):
                return
            draft.step(
                draft.call("bash", command=dictionary.LONG_JOB),
                interrupt={"signal": signal, "once_exists": dictionary.JOB_FILE},
            )
        else:
            draft.steps.append({"interrupt": signal})
        draft.next_turn()

    stopping: tuple[Family, ...] = ("turns", "interrupts")
    yield Move("a new turn after calls", partial(again, after_call=True), ("turns",), _ANY)
    yield Move("a new turn after line separators", partial(again, text=_SEPARATORS), ("turns", "text"))
    yield Move("a new turn after reasoning", partial(again, reasoning="Let me see."), ("turns", "reasoning"))
    yield Move("Ctrl-C during a call", partial(stop, "sigint", True), stopping, ("bash",))
    yield Move("Ctrl-C while it waits", partial(stop, "sigint", False), stopping)
    yield Move("a kill during a call", partial(stop, "kill", True), stopping, ("bash",))
    yield Move("a new turn", again, ("turns",))
    # Many a fault shows only in the history that is stored after such a reply.
    for name, families, keys in _REPLIES:
        yield Move(f"a new turn after {name}", partial(after, keys), ("turns", *families))


def _endings() -> Iterator[Move]:
    def ending(
        name: str, families: tuple[Family, ...], play: Callable[[Draft], None], needs: tuple[str, ...] = ()
    ) -> Move:
        return Move(name, play, families, needs, "ending")

    def saying(text: str, **keys: Json) -> Callable[[Draft], None]:
        return lambda draft: draft.answer(text, **keys)

    def then_answer(draft: Draft, **keys: Json) -> None:
        """A step after which a sound agent may stop or ask again."""
        draft.step(**keys)
        draft.answer()
        draft.settings["may_fail"] = True

    def forever(draft: Draft, **keys: Json) -> None:
        draft.step(*([] if keys else [draft.valid_call()]), repeat="forever", **keys)
        draft.settings["max_requests"] = _MAX_REQUESTS

    def high_usage(draft: Draft) -> None:
        draft.step(draft.valid_call(), usage={"input_tokens": 1_000_000})
        then_answer(draft, text="A summary.")

    def long_run(draft: Draft) -> None:
        for _ in range(_LONG_RUN):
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
    yield ending("endless calls", ("loop", "chains"), forever, _ANY)
    yield ending(
        "a stream that ends early", ("cuts",), partial(then_answer, text="Half an answer.", cut="close")
    )
    yield ending("HTTP 500 for ever", ("http",), partial(forever, status=500, headers=_SOON))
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
    yield ending("high reported usage", ("loop",), high_usage, _ANY)
    yield ending("an awkward answer", ("text",), lambda draft: draft.answer(f" {draft.draw(draft.texts)} ."))
    yield ending("finish length", ("loop",), partial(then_answer, text="Half an", finish="length"))
    yield ending("HTTP 400", ("http",), partial(then_answer, status=400))
    for name, families, keys in _REPLIES:
        yield ending(name, families, partial(then_answer, **keys))
    for when, at in (("before any output", "start"), ("inside the answer", "middle")):
        cut = {"how": "error", "at": at}
        yield ending(
            f"an error event {when}", ("cuts",), partial(then_answer, text="Half an answer.", cut=cut)
        )
    yield ending("a paused turn", ("loop",), partial(then_answer, search="tides", finish="pause_turn"))
    yield ending("a context that is too long", ("http",), overflow)
    yield ending("a new turn after a long run", ("chains", "turns"), long_run, _ANY)
    yield ending("an answer that fits no schema", ("loop",), partial(then_answer, text='{"alpha": 1}'))
    yield ending("a plain answer", (), saying(ANSWER))
