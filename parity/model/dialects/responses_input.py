"""Reads the input items and the tools of a Responses request into neutral form."""

from collections.abc import Iterator
from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.cache_marks import cache_params, find_cache_marks
from parity.model.dialects.extra_fields import (
    below,
    finish_items,
    text_part_fields,
    unread,
    with_fields,
    with_message_fields,
)
from parity.model.dialects.json_fields import (
    expect_array,
    expect_string,
    get_array,
    get_bool,
    get_string,
    without,
)
from parity.model.dialects.model_settings import read_settings
from parity.model.dialects.responses_history import Entry, ResponseStore
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.tool_declarations import NamedTool, read_tool, tools_by_name

# Built-in tools that the agent runs, and the key under which a call to each holds its arguments.
BUILT_IN_ARGUMENT_KEYS = {"local_shell": "action", "shell": "action", "apply_patch": "operation"}
# Tools declared outside any namespace are in this one.
_DEFAULT_NAMESPACE = "functions"
# Every item may have these. Its `id` and `status` are the server's, and a client may leave them out.
_ITEM_KEYS = ("type", "id", "status")


class InputReader:
    """Reads items, and resolves those that refer to what the server has stored."""

    def __init__(self, history: ResponseStore, signatures: Signatures) -> None:
        self._history = history
        self._signatures = signatures
        # Only the URLs that a step cited go into the text, since older cassettes hold no others there.
        self.served_citations: set[str] = set()
        # The content of each of the user's messages as it was sent, which a compaction gives back.
        self.user_contents: dict[Item, Json] = {}

    def read_request(
        self, body: dict[str, Json], stored: list[Entry], *, is_compaction: bool
    ) -> ModelRequest:
        """Read a request that continues the `stored` history."""
        get_array(body, "include")  # Only its type is checked here.
        conversation = []
        added_tools = []
        for entry in stored + self.read_input(body.get("input")):
            if isinstance(entry, Item):
                conversation.append(entry)
            else:
                added_tools += jsontext.loads(entry)
        instructions = content.message_items("system", content.texts(body.get("instructions")))
        instructions = with_message_fields(instructions, text_part_fields(body.get("instructions")))
        items, empty_replies = content.remove_empty_replies(finish_items(instructions + conversation))
        tools = tools_by_name(read_tools(get_array(body, "tools") + added_tools))

        params = read_settings(body, "input", "instructions", "tools", "previous_response_id")
        if is_compaction:
            params["endpoint"] = "compact"
        params |= cache_params(find_cache_marks(body))
        stream = get_bool(body, "stream") and not is_compaction
        return ModelRequest(items, tools, params, stream, body, empty_replies)

    def read_input(self, given: Json) -> list[Entry]:
        """Read a request's `input`, which is a prompt or a list of items."""
        if isinstance(given, str):
            return self._read_item({"role": "user", "content": given})
        entries = []
        for item in expect_array(given, "input"):
            entries += self._read_item(item)
        return entries

    def read_output_item(self, item: dict[str, Json]) -> list[Entry]:
        """Read an output item for the server to store. The server's own reasoning needs no signature."""
        entries = self._read_item(item)
        return [replace(entry, flaw=None) if isinstance(entry, Item) else entry for entry in entries]

    def _read_item(self, item: dict[str, Json]) -> list[Entry]:
        default_kind = "message" if "role" in item else "item_reference"
        kind = get_string(item, "type") or default_kind
        if kind == "message":
            return list(self._read_message(item))
        if kind == "item_reference":
            return [*self._stored_item(expect_string(item["id"], "id")), *_other_fields(item, "type", "id")]
        if kind == "reasoning":
            fields = unread(item, *_ITEM_KEYS, "summary", "content", "encrypted_content")
            for key in ("summary", "content"):
                fields |= below(key, text_part_fields(item.get(key)))
            return [with_fields(self._read_reasoning(item), fields)]
        if kind == "additional_tools":
            tools = jsontext.dumps(expect_array(item["tools"], "tools"))
            return [tools, *_other_fields(item, "type", "id", "role", "tools")]
        if kind.endswith("_call") and "call_id" in item:
            return [_read_call(kind, item)]
        is_search_result = kind == "tool_search_output" and item.get("execution") == "client"
        if kind.endswith("_call_output") or (is_search_result and item.get("call_id")):
            item_type = {} if kind == "function_call_output" else {"item_type": kind}
            return [with_fields(_read_result(item), item_type)]
        text = jsontext.canonical(without(item, "id"))
        if kind.endswith("_call"):
            return [Item("assistant", text)]
        return [Item("user", text)]

    def _read_message(self, message: dict[str, Json]) -> list[Item]:
        role = message["role"]
        items = content.message_items(role, self._texts_with_citations(message.get("content")))
        fields = unread(message, *_ITEM_KEYS, "role", "content") | text_part_fields(message.get("content"))
        if role == "assistant" and not items:
            return with_message_fields([content.EMPTY_REPLY], fields)
        if role in ("user", "assistant"):
            items = content.with_author(items, fields.pop("name", None), fields.pop("phase", None))
        items = with_message_fields(items, fields)
        if role == "user":
            self.user_contents.setdefault(items[0], message.get("content") or "")
        return items

    def _texts_with_citations(self, parts: Json) -> list[str]:
        texts = content.texts(parts)
        if not self.served_citations or not isinstance(parts, list):
            return texts
        cited_texts = []
        for text, part in zip(texts, parts, strict=True):
            annotations = get_array(part, "annotations") if isinstance(part, dict) else []
            urls = [each["url"] for each in annotations if each.get("url") in self.served_citations]
            cited_texts.append(content.with_citations(text, urls))
        return cited_texts

    def _stored_item(self, item_id: str) -> list[Entry]:
        entries = self._history.item(item_id)
        if entries is None:
            reason = "Items are not persisted when `store` is set to false."
            raise BadRequest(f"Item with id '{item_id}' not found. {reason}", 404)
        return entries

    def _read_reasoning(self, item: dict[str, Json]) -> Item:
        text = content.text(item.get("summary")) + content.text(item.get("content"))
        signature = get_string(item, "encrypted_content")
        match self._history.item(get_string(item, "id")):
            case [Item(kind="reasoning") as stored] if not signature:
                if text in ("", stored.text):
                    return stored
                return Item("reasoning", text, flaw="signature altered")
        return self._signatures.read_encrypted(text, signature)


def read_tools(declarations: list[Json]) -> Iterator[NamedTool]:
    """Yield each declared tool. A tool in a namespace is named `namespace.tool`."""
    for declaration in declarations:
        if declaration.get("type") == "namespace":
            yield from _read_namespace(declaration)
        else:
            yield _read_tool(declaration)


def _read_namespace(declaration: dict[str, Json]) -> Iterator[NamedTool]:
    namespace = expect_string(declaration["name"], "name")
    namespace_fields: dict[str, Json] = {"namespace": namespace}
    for key, value in without(declaration, "type", "name", "tools").items():
        if value:
            namespace_fields[f"namespace_{key}"] = value
    for member in expect_array(declaration["tools"], "tools"):
        name, tool = _read_tool(member)
        yield _qualified_name(namespace, name), tool | namespace_fields


def _read_tool(declaration: dict[str, Json]) -> NamedTool:
    name, tool = read_tool(declaration)
    # Only here is `false` not the default: a function that leaves `strict` out is made strict if it can be.
    if declaration.get("type") == "function" and declaration.get("strict") is False:
        tool["strict"] = False
    return name, tool


def _qualified_name(namespace: str, name: str) -> str:
    return name if namespace in ("", _DEFAULT_NAMESPACE) else f"{namespace}.{name}"


def _other_fields(item: dict[str, Json], *read: str) -> list[Item]:
    """Return what carries the unread fields of an item that is no message itself."""
    return with_message_fields([], unread(item, *read))


def _read_call(kind: str, item: dict[str, Json]) -> Item:
    name = get_string(item, "name")
    fields = unread(item, *_ITEM_KEYS, "call_id", "name", "namespace")
    if kind == "function_call":
        args = arguments.as_text(fields.pop("arguments", None))
    elif kind == "custom_tool_call":
        args = arguments.freeform_as_text(fields.pop("input", None))
    else:
        name = kind.removesuffix("_call")
        given = without(item, *_ITEM_KEYS, "call_id", "caller")
        key = BUILT_IN_ARGUMENT_KEYS.get(name, "arguments")
        args = jsontext.dumps(given[key] if given.keys() == {key} else given)
        fields = unread(item, *_ITEM_KEYS, "call_id", *given)
    if kind != "function_call":
        fields["item_type"] = kind
    name = _qualified_name(get_string(item, "namespace"), name)
    return with_fields(Item("call", args, call_id=get_string(item, "call_id"), name=name), fields)


def _read_result(item: dict[str, Json]) -> Item:
    # `local_shell_call_output` names its call under `id`.
    call_id = expect_string(item.get("call_id") or item.get("id"), "call_id")
    if item["type"] in ("function_call_output", "custom_tool_call_output"):
        output = item.get("output")
        text = jsontext.canonical(output) if isinstance(output, dict) else content.text(output)
        name = arguments.as_text(item.get("name"))
        if name:
            name = _qualified_name(get_string(item, "namespace"), name)
        fields = unread(item, *_ITEM_KEYS, "call_id", "output", "name", "namespace")
        return with_fields(
            Item("result", text, call_id=call_id, name=name), fields | text_part_fields(output)
        )
    given = without(item, "type", "id", "call_id", "caller")
    fields = unread(item, "type", "id", "call_id", *given)
    if given.get("status") == "completed":
        del given["status"]
    output = given.get("output", "")
    is_plain_text = given.keys() <= {"output"} and isinstance(output, str)
    text = output if is_plain_text else jsontext.canonical(given)
    return with_fields(Item("result", text, call_id=call_id), fields)
