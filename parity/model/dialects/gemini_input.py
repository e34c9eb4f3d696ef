"""Reads a Gemini request into neutral form.

The wire is protobuf as JSON: a field may be camelCase or snake_case, and a list of one may be the bare value.
"""

import re
from base64 import b64encode
from collections.abc import Iterator
from itertools import groupby

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.call_pairing import CallPairing
from parity.model.dialects.extra_fields import (
    below,
    finish_items,
    misplaced_role,
    numbered_parts,
    unread,
    with_fields,
    with_message_fields,
)
from parity.model.dialects.json_fields import expect_array, expect_string, get_string, snake_keys, without
from parity.model.dialects.model_settings import flatten_settings, holds_schema, read_settings
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.tool_declarations import NamedTool, read_tool, tools_by_name

# What Google tells clients to send for a call that has no signature, as text and in base64.
_DUMMY_SIGNATURES = (
    "skip_thought_signature_validator",
    "context_engineering_is_the_way_to_go",
    "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I",
    "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv",
)
# Google signs a call even where it shows no reasoning. Such a call is served with this signature.
NO_REASONING_SIGNATURE = b64encode(b"parity: a call with no reasoning.").decode()
# A result must be an object, so agents wrap plain text in one of these keys.
_RESULT_KEYS = ("output", "result", "content", "error")
_THOUGHT_KEYS = ("thought", "thought_signature")


def read_request(path: str, body: dict[str, Json], signatures: Signatures) -> ModelRequest:
    resource, _, action = path.rpartition(":")
    separator = "/models/" if "/models/" in resource else "/"
    model = resource.rpartition(separator)[2]
    stream = action == "streamGenerateContent"
    fields = snake_keys(body)
    params = _read_params(fields | {"model": model, "stream": stream})
    items, empty_replies = content.remove_empty_replies(finish_items(_read_items(fields, signatures)))
    return ModelRequest(items, _read_tools(fields), params, stream, body, empty_replies)


def _read_items(body: dict[str, Json], signatures: Signatures) -> list[Item]:
    system = body.get("system_instruction")
    items = content.message_items("system", [_part_text(part) for part in _parts_of(system)])
    items = with_message_fields(items, _message_fields(system) | _thought_fields(_parts_of(system)))
    pairing = CallPairing()
    for is_model, messages in groupby(_as_list(body["contents"]), lambda each: each.get("role") == "model"):
        if is_model:
            # SDKs keep each chunk of a streamed reply as a message of its own.
            chunks = list(messages)
            parts = [part for chunk in chunks for part in _parts_of(chunk)]
            reply = []
            for passage in _passages(parts):
                reply += _read_reply(passage, pairing, signatures)
            reply = reply or [content.EMPTY_REPLY]
            for chunk in chunks:
                reply = with_message_fields(reply, _message_fields(chunk))
            items += with_message_fields(reply, misplaced_role("assistant", reply))
        else:
            pairing.end_round()
            for message in messages:
                items += _read_user_message(message, pairing)
    return items


def _read_tools(body: dict[str, Json]) -> dict[str, Json]:
    tools: list[NamedTool] = []
    for group in _as_list(body.get("tools")):
        tools += _read_tool_group(group)
    return tools_by_name(tools)


def _read_params(body: dict[str, Json]) -> dict[str, Json]:
    settings = _normalize_settings(without(body, "contents", "system_instruction", "tools"))
    return read_settings(flatten_settings(settings, "generation_config"))


def signs_reasoning(signature: str) -> bool:
    """Return whether a signature stands for some reasoning, and is not absent or a dummy."""
    return signature.rstrip("=") not in ("", NO_REASONING_SIGNATURE, *_DUMMY_SIGNATURES)


def _as_list(value: Json) -> list[Json]:
    return [value] if isinstance(value, dict) else expect_array(value, "contents, parts or tools")


def _parts_of(message: Json) -> list[dict[str, Json]]:
    if isinstance(message, str):
        return [{"text": message}]
    if not message:
        return []
    return [snake_keys(part) for part in _as_list(message.get("parts"))]


def _read_user_message(message: dict[str, Json], pairing: CallPairing) -> list[Item]:
    role = message.get("role")
    if role in (None, "", "function", "tool"):
        role = "user"
    parts = _parts_of(message)
    items = content.mixed_message_items(role, [_read_part(part, pairing) for part in parts])
    fields = _message_fields(message) | _thought_fields(parts) | misplaced_role(role, items)
    return with_message_fields(items, fields)


def _message_fields(message: Json) -> dict[str, Json]:
    return unread(message, "role", "parts") if isinstance(message, dict) else {}


def _thought_fields(parts: list[dict[str, Json]]) -> dict[str, Json]:
    """Return the marks of reasoning on parts that are not the model's, where they are out of place."""
    return numbered_parts([{key: part[key] for key in _THOUGHT_KEYS if part.get(key)} for part in parts])


def _passages(parts: list[dict[str, Json]]) -> list[list[dict[str, Json]]]:
    """Split a reply before each thought that follows a signature, since that thought has one of its own."""
    passages: list[list[dict[str, Json]]] = [[]]
    is_signed = False
    for part in parts:
        if is_signed and part.get("thought") and "function_call" not in part:
            passages.append([])
            is_signed = False
        passages[-1].append(part)
        # A signature on a thought itself may be followed by more of that thought.
        is_signed |= not part.get("thought") and signs_reasoning(get_string(part, "thought_signature"))
    return passages


def _read_reply(parts: list[dict[str, Json]], pairing: CallPairing, signatures: Signatures) -> list[Item]:
    thoughts = "".join(_part_text(part) for part in parts if part.get("thought"))
    sent_signatures = [expect_string(part.get("thought_signature"), "thoughtSignature") for part in parts]
    real_signatures = [signature for signature in sent_signatures if signs_reasoning(signature)]
    # The visible thoughts belong to the first signature.
    first_signature = real_signatures[0] if real_signatures else ""
    items = []
    if thoughts or first_signature:
        items.append(signatures.read_encrypted(thoughts, first_signature))
    for signature in real_signatures[1:]:
        items.append(signatures.read_encrypted("", signature))
    other_parts = [part for part in parts if not part.get("thought") or "function_call" in part]
    pieces = []
    # Reasoning without a signature already shows that the signature was lost.
    needs_signature = bool(first_signature) or not thoughts
    for part in other_parts:
        piece = _read_part(part, pairing)
        if isinstance(piece, Item) and piece.kind == "call":
            piece = with_fields(piece, _signature_fields(part, needs_signature))
            needs_signature = False
        pieces.append(piece)
    return items + content.mixed_message_items("assistant", pieces)


def _signature_fields(call_part: dict[str, Json], needs_signature: bool) -> dict[str, Json]:
    """Return the signature of a call as a field if it was lost, or if a dummy stands in its place."""
    signature = get_string(call_part, "thought_signature")
    if needs_signature and not signature:
        return {"thought_signature": "missing"}
    if signature.rstrip("=") in _DUMMY_SIGNATURES:
        return {"thought_signature": "a dummy"}
    return {}


def _read_part(part: dict[str, Json], pairing: CallPairing) -> str | Item:
    if "function_call" in part:
        call = part["function_call"]
        args = arguments.object_as_text(call.get("args"))
        item = pairing.add_call(get_string(call, "id"), get_string(call, "name"), args)
        fields = below("function_call", unread(snake_keys(call), "id", "name", "args"))
        return with_fields(item, fields | unread(part, "function_call", *_THOUGHT_KEYS))
    if "function_response" in part:
        result = part["function_response"]
        response = result.get("response")
        attachments = "".join(_part_text(attachment) for attachment in _parts_of(result))
        text = response_text(response) + attachments
        is_error = isinstance(response, dict) and "error" in response
        item = pairing.add_result(get_string(result, "id"), get_string(result, "name"), text, is_error)
        fields = below("function_response", unread(snake_keys(result), "id", "name", "response", "parts"))
        key = _wrapping_key(response)
        if key in ("result", "content"):
            fields["response_key"] = key
        return with_fields(item, fields | unread(part, "function_response", *_THOUGHT_KEYS))
    return _part_text(part)


def response_text(response: Json) -> str:
    if response is None:
        return ""
    key = _wrapping_key(response)
    return str(response[key]) if key else jsontext.canonical(response)


def _wrapping_key(response: Json) -> str | None:
    """Return the key under which a result holds nothing but a text, or None for any other result."""
    if isinstance(response, dict) and len(response) == 1:
        [(key, value)] = response.items()
        if key in _RESULT_KEYS and isinstance(value, str):
            return str(key)
    return None


def _part_text(part: dict[str, Json]) -> str:
    fields = without(part, *_THOUGHT_KEYS)
    if fields.keys() <= {"text"}:
        return get_string(fields, "text")
    if "inline_data" in fields:
        blob = snake_keys(fields.pop("inline_data"))
        media_type = expect_string(blob.pop("mime_type", ""), "mimeType")
        data = expect_string(blob.pop("data"), "data")
        return content.media_placeholder(media_type, data, blob | fields)
    for key, value in fields.items():
        if isinstance(value, dict):
            fields[key] = snake_keys(value)
    return jsontext.canonical(fields)


def _read_tool_group(group: dict[str, Json]) -> Iterator[NamedTool]:
    for key, value in snake_keys(group).items():
        if key == "function_declarations":
            for declaration in _as_list(value):
                yield _read_function(declaration)
        else:
            # Any other key names a built-in tool.
            yield read_tool({**_normalize_settings(value), "type": key})


def _read_function(declaration: dict[str, Json]) -> NamedTool:
    fields = snake_keys(declaration)
    if "parameters" in fields:
        fields["parameters"] = _as_json_schema(fields["parameters"])
    else:
        fields["parameters"] = fields.pop("parameters_json_schema", {})
    return read_tool(fields)


def _as_json_schema(schema: Json) -> Json:
    """Convert Google's own form of a schema to JSON Schema: camelCase keys, and types in lower case."""
    if isinstance(schema, list):
        return [_as_json_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    fields = {_camel_case(key): value for key, value in schema.items()}
    if isinstance(fields.get("type"), str):
        fields["type"] = fields["type"].lower()
    if isinstance(fields.get("properties"), dict):
        fields["properties"] = {name: _as_json_schema(each) for name, each in fields["properties"].items()}
    for key in ("items", "anyOf"):
        if key in fields:
            fields[key] = _as_json_schema(fields[key])
    return fields


def _camel_case(key: str) -> str:
    return re.sub("(?<=[a-z])_([a-z])", lambda match: match[1].upper(), key)


def _normalize_settings(value: Json, key: str = "") -> Json:
    """Return settings with snake_case keys at every depth, except inside the agent's schemas and labels."""
    if key == "response_schema":
        return _as_json_schema(value)
    if isinstance(value, list):
        return [_normalize_settings(each) for each in value]
    if not isinstance(value, dict) or holds_schema(key) or key == "labels":
        return value
    return {name: _normalize_settings(each, name) for name, each in snake_keys(value).items()}
