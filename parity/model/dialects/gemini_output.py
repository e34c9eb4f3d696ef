"""Writes a reply as a Gemini response, and as the chunks of a stream.

The signature of some reasoning goes on the first call that follows. If the next reasoning or the end of the
reply comes before any call, the signature goes on the last text before that.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments
from parity.model.dialects.gemini_input import NO_REASONING_SIGNATURE
from parity.model.reply import Citation, Event, PartKey, ProviderItem, Reasoning, Reply, ReplyCall, Text
from parity.scenario.step import Search, WebPage

_FINISH_REASONS = {
    "stop": "STOP",
    "tool_calls": "STOP",
    "length": "MAX_TOKENS",
    "refusal": "STOP",
    "content_filter": "SAFETY",
    "pause_turn": "STOP",
}


@dataclass
class _Passage:
    """The parts from one reasoning up to the next."""

    # Each part on the wire, with the part of the reply that it belongs to.
    parts: list[tuple[dict[str, Json], PartKey]] = field(default_factory=list)
    # The reasoning's signature, until a call takes it.
    signature: str = ""


def response(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> Json:
    if reply.blocked:
        return _blocked_prompt(request, reply)
    parts: list[Json] = []
    for passage in _passages(reply, signatures):
        own_parts = [part for part, _ in passage.parts]
        if passage.signature:
            if not own_parts or own_parts[-1].keys() != {"text"}:
                own_parts.append({"text": ""})
            own_parts[-1]["thoughtSignature"] = passage.signature
        parts += own_parts
    return _final_chunk(request, reply, parts)


def events(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> list[Event]:
    if reply.blocked:
        return [Event(_blocked_prompt(request, reply), is_closing=True)]
    stream = []
    passages = _passages(reply, signatures)
    for passage in passages:
        for part, key in passage.parts:
            for piece in _pieces(part, reply):
                stream.append(Event(_chunk(request, reply, [piece]), fragment_of=key))
        if passage.signature and passage is not passages[-1]:
            signed = {"text": "", "thoughtSignature": passage.signature}
            stream.append(Event(_chunk(request, reply, [signed])))

    final_parts = []
    if passages[-1].signature:
        final_parts.append({"text": "", "thoughtSignature": passages[-1].signature})
    elif any(passage.parts for passage in passages):
        # After calls too: at a chunk with no parts, Google's own chat drops the whole turn from its history.
        final_parts.append({"text": ""})
    stream.append(Event(_final_chunk(request, reply, final_parts), is_closing=True))
    return stream


def _passages(reply: Reply, signatures: dict[str, str]) -> list[_Passage]:
    passages = [_Passage()]
    for part, nth, key, _ in reply.placed_parts():
        if isinstance(part, Reasoning):
            passages.append(_Passage(signature=signatures[part.text]))
        passage = passages[-1]
        match part:
            case Reasoning() if part.visible:
                passage.parts.append(({"text": part.text, "thought": True}, key))
            case Text():
                passage.parts += [({"text": text}, key) for text in part.pieces]
            case ReplyCall():
                args = arguments.as_object(part.args)
                call: Json = {"functionCall": {"id": part.id, "name": part.name, "args": args}}
                if passage.signature or nth == 0:
                    call["thoughtSignature"] = passage.signature or NO_REASONING_SIGNATURE
                    passage.signature = ""
                passage.parts.append((call, key))
            case ProviderItem():
                passage.parts.append(({part.type: part.fields}, key))
    return passages


def _pieces(part: dict[str, Json], reply: Reply) -> Iterator[Json]:
    """Yield a part as a stream sends it: text in fragments, and anything else whole."""
    if "text" not in part:
        yield part
        return
    for fragment in reply.fragments(part["text"]):
        yield part | {"text": fragment}


def _blocked_prompt(request: ModelRequest, reply: Reply) -> Json:
    chunk = _chunk(request, reply, [])
    del chunk["candidates"]
    return {"promptFeedback": {"blockReason": reply.blocked}} | chunk


def _chunk(request: ModelRequest, reply: Reply, parts: list[Json]) -> dict[str, Json]:
    message = {"parts": parts, "role": "model"} if parts else {"role": "model"}
    prompt_tokens = reply.usage.input_tokens
    return {
        "candidates": [{"content": message, "index": 0}],
        "usageMetadata": {"promptTokenCount": prompt_tokens, "totalTokenCount": prompt_tokens},
        "modelVersion": request.params["model"],
        "responseId": reply.id_suffix,
    }


def _final_chunk(request: ModelRequest, reply: Reply, parts: list[Json]) -> Json:
    """Return a chunk that also has the finish reason, the sources and the full token counts."""
    chunk = _chunk(request, reply, parts)
    [candidate] = chunk["candidates"]
    candidate["finishReason"] = _FINISH_REASONS.get(reply.finish, reply.finish)
    if reply.parts_of(Search) or reply.citations:
        candidate["groundingMetadata"] = _grounding_metadata(reply)
    usage = reply.usage
    counts = chunk["usageMetadata"]
    if usage.cached_tokens:
        counts["cachedContentTokenCount"] = usage.cached_tokens
    if usage.reasoning_tokens:
        counts["thoughtsTokenCount"] = usage.reasoning_tokens
    counts["candidatesTokenCount"] = usage.output_tokens - usage.reasoning_tokens
    counts["totalTokenCount"] = usage.input_tokens + usage.output_tokens
    return chunk


def _grounding_metadata(reply: Reply) -> Json:
    searches = reply.parts_of(Search)
    found = [page for search in searches for page in search.found]
    pages = list(dict.fromkeys([*reply.citations, *found]))
    grounding: Json = {"groundingChunks": [{"web": {"uri": page.url, "title": page.title}} for page in pages]}
    if searches:
        grounding["webSearchQueries"] = [search.query for search in searches]
    if reply.citations:
        grounding["groundingSupports"] = [_support(cited, pages) for cited in reply.cited_texts().values()]
    return grounding


def _support(cited: Citation, pages: list[WebPage]) -> Json:
    # Google counts bytes.
    start = len(cited.text_before.encode(errors="replace"))
    end = start + len(cited.text.encode(errors="replace"))
    segment = {"startIndex": start, "endIndex": end, "text": cited.text}
    return {"segment": segment, "groundingChunkIndices": [pages.index(page) for page in cited.pages]}
