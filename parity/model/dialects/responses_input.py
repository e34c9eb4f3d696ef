"""The input items and tools of a Responses request, in neutral form."""

from collections.abc import Iterator
from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item
from parity.model.dialects import arguments, content, settings
from parity.model.dialects.content import array, string, without
from parity.model.dialects.responses_history import Entry, ResponseStore
from parity.model.dialects.signatures import Signatures

# Built-in tools that the agent runs, and the key under which a call to each holds its arguments.
BUILT_IN_ARGUMENTS = {"local_shell": "action", "shell": "action", "apply_patch": "operation"}
# Tools declared outside any namespace are in this one.
_DEFAULT_NAMESPACE = "functions"


class InputReader:
    def __init__(self, history: ResponseStore, signatures: Signatures) -> None:
        self._history = history
        self._signatures = signatures
        # Only citations that a step served are read, since older baselines and cassettes hold no others.
        self.cited: set[str] = set()
        # The content of each of the user's messages as it was sent, which a compaction gives back.
        self.contents: dict[Item, Json] = {}

    def entries(self, given: Json) -> list[Entry]:
        if isinstance(given, str):
            return self._read({"role": "user", "content": given})
        return [entry for item in array(given, "input") for entry in self._read(item)]

    def served(self, item: dict[str, Json]) -> list[Entry]:
        """An output item as the server keeps it. Its own reasoning needs no signature."""
        return [replace(each, flaw=None) if isinstance(each, Item) else each for each in self._read(item)]

    def _read(self, item: dict[str, Json]) -> list[Entry]:
        kind = string(item.get("type"), "type") or ("message" if "role" in item else "item_reference")
        if kind == "message":
            said = content.message(item["role"], self._texts(item.get("content")))
            if item["role"] == "assistant" and not said:
                return [content.EMPTY_REPLY]
            said = content.labelled(said, item.get("name"), item.get("phase"))
            if item["role"] == "user":
                self.contents.setdefault(said[0], item.get("content") or "")
            return [*said]
        if kind == "item_reference":
            return self._referred(string(item["id"], "id"))
        if kind == "reasoning":
            return [self._reasoning(item)]
        if kind == "additional_tools":
            return [jsontext.dumps(array(item["tools"], "tools"))]
        if kind.endswith("_call") and "call_id" in item:
            return [_call(kind, item)]
        if kind.endswith("_call_output"):
            return [_result(item)]
        # As a user's message, where a difference fails. Among the instructions it would only be a note.
        return [
            Item("assistant" if kind.endswith("_call") else "user", jsontext.canonical(without(item, "id")))
        ]

    def _texts(self, parts: Json) -> list[str]:
        texts = content.texts(parts)
        if not (self.cited and isinstance(parts, list)):
            return texts
        notes = (
            array(part.get("annotations"), "annotations") if isinstance(part, dict) else [] for part in parts
        )
        return [
            content.cited(text, [note["url"] for note in own if note.get("url") in self.cited])
            for text, own in zip(texts, notes, strict=True)
        ]

    def _referred(self, item_id: str) -> list[Entry]:
        if (entries := self._history.item(item_id)) is None:
            reason = "Items are not persisted when `store` is set to false."
            raise BadRequest(f"Item with id '{item_id}' not found. {reason}", 404)
        return entries

    def _reasoning(self, item: dict[str, Json]) -> Item:
        text = content.text(item.get("summary")) + content.text(item.get("content"))
        signature = string(item.get("encrypted_content"), "encrypted_content")
        match self._history.item(string(item.get("id"), "id")):
            case [Item(kind="reasoning") as kept] if not signature:
                return kept if text in ("", kept.text) else Item("reasoning", text, flaw="signature altered")
        return self._signatures.read_sealed(text, signature)


def declared_tools(declarations: list[Json]) -> Iterator[tuple[str, Json]]:
    for declaration in declarations:
        if declaration.get("type") != "namespace":
            yield _tool(declaration)
            continue
        namespace = string(declaration["name"], "name")
        about = {
            f"namespace_{key}": v for key, v in without(declaration, "type", "name", "tools").items() if v
        }
        for name, tool in map(_tool, array(declaration["tools"], "tools")):
            yield _qualified(namespace, name), tool | {"namespace": namespace} | about


def _tool(declaration: dict[str, Json]) -> tuple[str, Json]:
    name, tool = settings.tool(declaration)
    # Only here is `false` not the default: a function that leaves `strict` out is made strict if it can be.
    is_lax = declaration.get("type") == "function" and declaration.get("strict") is False
    return name, tool | {"strict": False} if is_lax else tool


def _qualified(namespace: str, name: str) -> str:
    return name if namespace in ("", _DEFAULT_NAMESPACE) else f"{namespace}.{name}"


def _call(kind: str, item: dict[str, Json]) -> Item:
    name = string(item.get("name"), "name")
    if kind == "function_call":
        args = arguments.as_text(item.get("arguments"))
    elif kind == "custom_tool_call":
        args = arguments.freeform_as_text(item.get("input"))
    else:
        name = kind.removesuffix("_call")
        rest = without(item, "type", "id", "call_id", "status", "caller")
        key = BUILT_IN_ARGUMENTS.get(name, "arguments")
        args = jsontext.dumps(rest[key] if rest.keys() == {key} else rest)
    name = _qualified(string(item.get("namespace"), "namespace"), name)
    return Item("call", args, call_id=string(item["call_id"], "call_id"), name=name)


def _result(item: dict[str, Json]) -> Item:
    # `local_shell_call_output` names its call under `id`.
    call_id = string(item.get("call_id") or item.get("id"), "call_id")
    if item["type"] in ("function_call_output", "custom_tool_call_output"):
        output = item.get("output")
        text = jsontext.canonical(output) if isinstance(output, dict) else content.text(output)
        return Item("result", text, call_id=call_id)
    rest = without(item, "type", "id", "call_id", "caller")
    if rest.get("status") == "completed":
        del rest["status"]
    plain = rest.keys() <= {"output"} and isinstance(rest.get("output", ""), str)
    return Item("result", rest.get("output", "") if plain else jsontext.canonical(rest), call_id=call_id)
