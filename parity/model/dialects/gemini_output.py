"""Writes a reply as a Gemini response, and as the chunks of a stream.

The signature of the reasoning goes on the first call. Only a reply without calls has it on the last text.
"""

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments
from parity.model.dialects.gemini_input import NO_REASONING_SIGNATURE
from parity.model.reply import Event, PartKey, Reply

_FINISH_REASONS = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}


def response(request: ModelRequest, reply: Reply, signature: str) -> Json:
    parts: list[Json] = []
    if reply.visible_reasoning:
        parts.append({"text": reply.reasoning, "thought": True})
    text_parts = [{"text": text} for text in reply.texts]
    if signature and not reply.calls:
        text_parts = text_parts or [{"text": ""}]
        text_parts[-1]["thoughtSignature"] = signature
    parts += reply.order_parts(text_parts, _call_parts(reply, signature))
    return _final_chunk(request, reply, parts)


def events(request: ModelRequest, reply: Reply, signature: str) -> list[Event]:
    def event(part: Json, fragment_of: PartKey) -> Event:
        return Event(_chunk(request, reply, [part]), fragment_of=fragment_of)

    thoughts = reply.fragments(reply.visible_reasoning or "")
    stream = [event({"text": fragment, "thought": True}, "reasoning") for fragment in thoughts]
    text_events = []
    for text in reply.texts:
        text_events += [event({"text": fragment}, "text") for fragment in reply.fragments(text)]
    call_events = [event(part, index) for index, part in enumerate(_call_parts(reply, signature))]
    stream += reply.order_parts(text_events, call_events)

    final_parts = []
    if signature and not reply.calls:
        final_parts.append({"text": "", "thoughtSignature": signature})
    elif reply.text is not None or reply.calls:
        # After calls too: at a chunk with no parts, Google's own chat drops the whole turn from its history.
        final_parts.append({"text": ""})
    stream.append(Event(_final_chunk(request, reply, final_parts), is_closing=True))
    return stream


def _call_parts(reply: Reply, signature: str) -> list[Json]:
    parts: list[Json] = [
        {"functionCall": {"id": call.id, "name": call.name, "args": arguments.as_object(call.args)}}
        for call in reply.calls
    ]
    if parts:
        parts[0]["thoughtSignature"] = signature or NO_REASONING_SIGNATURE
    return parts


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
    candidate["finishReason"] = _FINISH_REASONS.get(reply.finish, "STOP")
    if reply.search or reply.citations:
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
    found = reply.search.found if reply.search else []
    pages = list(dict.fromkeys([*reply.citations, *found]))
    grounding: Json = {"groundingChunks": [{"web": {"uri": page.url, "title": page.title}} for page in pages]}
    if reply.search:
        grounding["webSearchQueries"] = [reply.search.query]
    if reply.citations:
        # Google counts bytes.
        start = len("".join(reply.texts[:-1]).encode(errors="replace"))
        end = len("".join(reply.texts).encode(errors="replace"))
        segment = {"startIndex": start, "endIndex": end, "text": reply.texts[-1]}
        indices = [pages.index(page) for page in reply.citations]
        grounding["groundingSupports"] = [{"segment": segment, "groundingChunkIndices": indices}]
    return grounding
