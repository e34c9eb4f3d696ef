"""Fits a reply to the dialect and the request that it answers, and says what had no place there."""

from dataclasses import replace

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.dialects.server_tools import server_tool_parts
from parity.model.reply import Compaction, ProviderItem, Reply, ReplyCall, ReplyPart, usual_finish
from parity.scenario import provider_terms
from parity.scenario.step import COMMON_FINISHES

# How the ids of these types begin. Any other begins with the initials of its type.
_ID_PREFIXES = {
    "server_tool_use": "srvtoolu",
    "mcp_tool_use": "mcptoolu",
    "message": "msg",
    "reasoning": "rs",
    "compaction": "cmp",
    "web_search_call": "ws",
    "file_search_call": "fs",
    "code_interpreter_call": "ci",
    "image_generation_call": "ig",
    "mcp_call": "mcp",
    "mcp_list_tools": "mcpl",
    "mcp_approval_request": "mcpr",
}
# The keys under which a result names the use of a tool that it belongs to.
_PAIRING_KEYS = ("call_id", "tool_use_id", "toolUseId", "approval_request_id")
_RESULT_ENDINGS = ("output", "result", "response")


def fit_reply(dialect: Dialect, request: ModelRequest, reply: Reply) -> tuple[Reply, list[str]]:
    """Return the reply as this dialect can serve it, and a name for each thing that was left out."""
    unserved = []
    restricted = dialect.restrict_reply(request, reply)
    if len(restricted.calls) < len(reply.calls):
        unserved.append("a call in the place of a summary")
    reply = restricted

    parts: list[ReplyPart] = []
    for written in reply.parts:
        for part in _as_declared(dialect, request, written):
            fitted = _fit_part(dialect, request, part, parts, f"{reply.id_suffix}_{len(parts)}")
            if fitted is not None:
                parts.append(fitted)
            elif isinstance(part, ProviderItem):
                unserved.append(f'"item: {part.type}"')
            else:
                unserved.append('"compaction"')

    finish = reply.finish
    if finish == "tool_calls" and reply.calls:
        # The server may have run every call itself.
        finish = usual_finish(parts)
    elif finish not in COMMON_FINISHES and finish not in provider_terms.finish_reasons(dialect.name):
        unserved.append(f'"finish: {finish}"')
        finish = usual_finish(parts)
    if reply.blocked and reply.blocked not in provider_terms.block_reasons(dialect.name):
        unserved.append(f'"blocked: {reply.blocked}"')
        finish = "content_filter"
    return replace(reply, parts=tuple(parts), finish=finish), unserved


def _as_declared(dialect: Dialect, request: ModelRequest, part: ReplyPart) -> list[ReplyPart]:
    """Return a call to one of the server's tools as the server's own items, and any other part as it is."""
    if not isinstance(part, ReplyCall):
        return [part]
    return server_tool_parts(dialect.name, part, request.tools) or [part]


def _fit_part(
    dialect: Dialect, request: ModelRequest, part: ReplyPart, before: list[ReplyPart], id_suffix: str
) -> ReplyPart | None:
    """Return the part with all its required fields, or None if the dialect has no place for it."""
    if isinstance(part, Compaction) and "compaction" not in provider_terms.item_types(dialect.name):
        return None
    if not isinstance(part, ProviderItem):
        return part
    if request.stream and not dialect.can_stream(part.type):
        return None
    ids = _default_ids(part.type, before, id_suffix)
    fields = provider_terms.complete_item(dialect.name, part.type, part.fields, ids)
    return None if fields is None else ProviderItem(part.type, fields)


def _default_ids(item_type: str, before: list[ReplyPart], id_suffix: str) -> dict[str, Json]:
    """Return the ids for an item whose step gives none. A result belongs to the latest use of a tool."""
    initials = "".join(word[0] for word in item_type.split("_"))
    own_id = f"{_ID_PREFIXES.get(item_type, initials)}_{id_suffix}_item"
    pairing_id = f"call_{id_suffix}"
    if _is_result(item_type):
        uses = [part for part in before if isinstance(part, ProviderItem) and not _is_result(part.type)]
        for use in uses:
            named = [use.fields[key] for key in (*_PAIRING_KEYS, "id") if use.fields.get(key)]
            pairing_id = named[0] if named else pairing_id
    return {"id": own_id} | dict.fromkeys(_PAIRING_KEYS, pairing_id)


def _is_result(item_type: str) -> bool:
    return item_type.lower().endswith(_RESULT_ENDINGS)
