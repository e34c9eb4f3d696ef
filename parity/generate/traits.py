"""What one reply can be like, whatever it says or calls. Any two traits can be put on one reply."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from parity.base import Json, jsontext
from parity.generate.material import Material
from parity.generate.mutant import PlainStep, calls_of, parts_of
from parity.scenario import provider_terms
from parity.scenario.enums import Family

_PAGE = "https://tides.example/"
_THOUGHT = "Let me see."
# Every dialect has these, and carries them alike.
_PLAIN_FINISHES = ("stop", "tool_calls", "length")
# Only a reply that is made in the background has one of these.
_UNFINISHED = ("queued", "in_progress", "cancelled")
_SPELLINGS: list[dict[str, Json]] = [
    {"line_end": "crlf"},
    {"line_end": "cr"},
    {"comments": True},
    {"data_space": False},
    {"fragment": 1},
    {"fragment": 1000},
    {"interleave": True},
    {"split": "bytes"},
    {"split": "surrogates"},
]
_CHAT_SPELLINGS: list[dict[str, Json]] = [
    *({key: True} for key in ("same_index", "repeat_name", "omit_ids", "omit_chunk_ids")),
    *({key: True} for key in ("usage_chunk", "early_usage")),
    {"reasoning_key": "reasoning"},
]
_SSE_EDITS: list[dict[str, Json]] = [
    {"insert": "event: ping"},
    {"insert": "data:"},
    {"insert": "retry: 1000"},
    {"attach": "id: 7"},
    {"spell": "multiline_data"},
    {"spell": "byte_order_mark"},
]
# Azure's content filter sends chunks with no delta: https://github.com/openai/openai-python/issues/1677
_CHAT_EDITS: list[dict[str, Json]] = [{"set_null": "delta", "at": 1}, {"omit": "delta", "at": 1}]
# Not every model behind these signs its reasoning.
_SIGNATURE_KEYS = {"bedrock": "signature", "gemini": "thoughtSignature", "responses": "encrypted_content"}
_WITHOUT_SSE = (None, "ollama", "bedrock")
# These have parts of their own in a step.
_USUAL_ITEMS = ("message", "reasoning", "text", "thinking", "redacted_thinking", "compaction")


@dataclass(frozen=True)
class Trait:
    name: str
    family: Family
    put_on: Callable[[PlainStep], object]
    # Whether the provider's tables are where it comes from.
    is_from_tables: bool = False


def traits(material: Material) -> list[Trait]:
    """Return the traits that the agents' provider could give a reply."""
    found = [*_contents(material), *_endings(material), *_spellings(material), *_from_tables(material)]
    return [trait for trait in found if material.allows(trait.family)]


def _with_keys(name: str, family: Family, **keys: Json) -> Trait:
    return Trait(name, family, lambda step: step.update(keys))


def _contents(material: Material) -> Iterator[Trait]:
    chance = material.chance

    def first(**part: Json) -> Callable[[PlainStep], object]:
        return lambda step: parts_of(step).insert(0, dict(part))

    def anywhere(make: Callable[[], Json]) -> Callable[[PlainStep], object]:
        return lambda step: parts_of(step).insert(chance.randint(0, len(step["parts"])), make())

    def say(make: Callable[[], Json]) -> Callable[[PlainStep], object]:
        def put_on(step: PlainStep) -> None:
            parts = parts_of(step)
            if not any("text" in part for part in parts):
                parts.insert(len(parts) - len(calls_of(step)), {"text": ""})
            next(part for part in parts if "text" in part)["text"] = make()

        return put_on

    def with_call_id(call_id: str) -> Callable[[PlainStep], object]:
        return lambda step: [call.update(id=call_id) for call in calls_of(step)]

    def write_call_as_text(step: PlainStep) -> None:
        part = material.pick([part for part in parts_of(step) if "call" in part])
        part["text"] = jsontext.dumps(part.pop("call").get("args", {}))

    def count_tokens(step: PlainStep) -> None:
        tokens = material.whole_number(2, 10**9, [150, 30_000, 200_000, 1_000_000])
        side, detail = material.pick(
            [("input", "cached"), ("input", "cache_write"), ("output", "reasoning")],
        )
        step["usage"] = {f"{side}_tokens": tokens, f"{detail}_tokens": material.pick([0, tokens // 2])}

    yield Trait("another text", "text", say(material.text))
    yield Trait("an empty text", "text", say(str))
    yield Trait("a text in pieces", "text", say(lambda: [material.text(), material.text()]))
    yield Trait("nothing at all", "loop", lambda step: parts_of(step).clear())
    yield Trait("a call's arguments as text", "loop", write_call_as_text)
    yield Trait("reasoning", "reasoning", first(reasoning=_THOUGHT))
    yield Trait("empty reasoning", "reasoning", first(reasoning=""))
    yield Trait("empty ids", "loop", with_call_id(""))
    yield Trait("one id for all", "loop", with_call_id("call_same"))
    yield Trait("other usage", "loop", count_tokens)
    yield _with_keys("no usage", "loop", usage={"input_tokens": 0, "output_tokens": 0})
    if material.dialect in _SIGNATURE_KEYS:
        unsigning = _edited({"omit": _SIGNATURE_KEYS[material.dialect]}).put_on
        thinking = first(reasoning=_THOUGHT)
        yield Trait("unsigned reasoning", "reasoning", lambda step: (thinking(step), unsigning(step)))
    if not material.has_two_dialects:
        search = {"query": "tides", "found": [_PAGE]}
        yield Trait("redacted reasoning", "reasoning", first(reasoning=_THOUGHT, redacted=True))
        yield Trait("late reasoning", "reasoning", anywhere(lambda: {"reasoning": material.text()}))
        yield Trait("one more text", "text", anywhere(lambda: {"text": material.text()}))
        yield Trait("a search", "loop", anywhere(lambda: {"search": search}))
        yield Trait("a citation", "loop", anywhere(lambda: {"text": "High tide.", "citations": [_PAGE]}))
        yield Trait("parts in another order", "loop", lambda step: chance.shuffle(parts_of(step)))
    for name in sorted(provider_terms.item_types(material.dialect) if material.dialect else ()):
        is_named = material.words and name in material.words.names
        if is_named and name not in (*_USUAL_ITEMS, *provider_terms.CLIENT_CALLS):
            yield Trait(f"the item {name}", "loop", first(item=name), is_from_tables=True)


def _endings(material: Material) -> Iterator[Trait]:
    more = () if material.has_two_dialects else ("refusal", "content_filter")
    for finish in (*_PLAIN_FINISHES, *more):
        yield _with_keys(f"finish {finish}", "loop", finish=finish)
    for how in ("close", "error", "reset"):
        for at in ("start", "middle", "end") if material.streams else ("middle",):
            yield _with_keys(f"{how} at the {at}", "cuts", cut={"how": how, "at": at})


def _spellings(material: Material) -> Iterator[Trait]:
    def spelled(style: dict[str, Json]) -> Trait:
        return Trait(str(style), "framing", lambda step: step.setdefault("stream", {}).update(style))

    may_be_chat = material.dialect in ("chat", None) and not material.has_two_dialects
    if material.streams:
        yield from map(spelled, _SPELLINGS + (_CHAT_SPELLINGS if may_be_chat else []))
        if material.dialect not in _WITHOUT_SSE:
            yield from map(_edited, _SSE_EDITS + (_CHAT_EDITS if material.dialect == "chat" else []))
    elif material.dialect == "chat":
        yield spelled({"omit_ids": True})
        yield spelled({"reasoning_key": "reasoning"})


def _edited(edit: dict[str, Json], *, is_from_tables: bool = False) -> Trait:
    return Trait(str(edit), "framing", lambda step: step.setdefault("edits", []).append(edit), is_from_tables)


def _from_tables(material: Material) -> Iterator[Trait]:
    """Yield the provider's own reasons, and a change to each optional field that the changed code names."""
    if not material.dialect:
        return
    for reason in sorted(provider_terms.finish_reasons(material.dialect) - {*_UNFINISHED, *_PLAIN_FINISHES}):
        put_on = _with_keys(reason, "loop", finish=reason).put_on
        yield Trait(f"finish {reason}", "loop", put_on, is_from_tables=True)
    names = material.words.names if material.words else frozenset()
    for path, actions in provider_terms.optional_fields(material.dialect).items():
        for action in actions if path.rpartition(".")[2] in names else ():
            if action != "delay" or material.streams:
                yield _edited({action: path}, is_from_tables=True)
