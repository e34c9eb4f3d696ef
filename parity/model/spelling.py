"""Notes how a request spells the things that the dialects read alike, such as null or empty content.

A provider that is only nearly compatible may refuse one spelling, so reports show where two agents differ.
"""

from typing import TypeAlias

from parity.base import Json, jsontext

# A place in the request, with no indexes, and the way in which it is spelled.
Spellings: TypeAlias = set[tuple[str, str]]

_CONVERSATION_KEYS = ("messages", "input", "contents")
# These are read like the conversation, in which null, empty and absent are the same.
_PROMPT_KEYS = ("system", "instructions", "system_instruction", "systemInstruction", "tools", "toolConfig")
# With one of these a request sends only the new messages.
STORED_HISTORY_KEYS = ("previous_response_id", "previous_interaction_id", "thread")
# Settings that are another way to say something.
_ALTERNATIVES = ("max_completion_tokens", "functions", *STORED_HISTORY_KEYS)
_CONTENT_KEYS = ("content", "output", "system", "instructions")
# An agent may send these or leave them out.
_OPTIONAL_KEYS = ("id", "index", "caller")
_OPTIONAL_WORDS = ("status", "detail")
# Below these lies the agent's own data, in which every value counts.
_DATA_KEYS = ("parameters", "arguments", "args", "input", "response", "result", "json", "format")


def spelling_of(body: dict[str, Json]) -> Spellings:
    found: Spellings = set()
    for key, value in body.items():
        if key in _CONVERSATION_KEYS and isinstance(value, list):
            for message in value:
                _note_message(message, found)
        elif key in _CONVERSATION_KEYS or (key in _ALTERNATIVES and value is not None):
            found.add((key, "a string" if key == "input" else "sent"))
        elif key in _PROMPT_KEYS or (key == "stream" and not value):
            _note_field(key, key, value, found)
        else:
            _note_nulls(key, key, value, found)
    return found


def _note_message(message: Json, found: Spellings) -> None:
    if not isinstance(message, dict):
        return
    label = str(message.get("role") or message.get("type") or "message")
    if label in ("system", "developer"):
        found.add(("system.role", label))
        label = "system"
    if label in ("tool", "function_call_output") and message.get("name"):
        found.add((f"{label}.name", "sent"))
    _note_fields(label, message, found)


def _note_fields(place: str, value: Json, found: Spellings) -> None:
    if isinstance(value, list):
        for each in value:
            _note_fields(place, each, found)
    elif isinstance(value, dict):
        for key, child in value.items():
            _note_field(f"{place}.{key}", key, child, found)


def _note_field(place: str, key: str, value: Json, found: Spellings) -> None:
    if key in _OPTIONAL_KEYS and value is not None:
        found.add((place, "sent"))
    elif not value and type(value) not in (int, float):
        found.add((place, jsontext.dumps(value)))
    elif key in _OPTIONAL_WORDS and isinstance(value, str):
        found.add((place, value))
    elif isinstance(value, str):
        if key in _CONTENT_KEYS:
            found.add((place, "a string"))
    elif not _holds_data(key):
        if key in _CONTENT_KEYS and isinstance(value, list):
            found.add((place, "one part" if len(value) == 1 else "several parts"))
        _note_fields(place, value, found)


def _note_nulls(place: str, key: str, value: Json, found: Spellings) -> None:
    if value is None:
        found.add((place, "null"))
    elif isinstance(value, dict) and not _holds_data(key):
        for name, child in value.items():
            _note_nulls(f"{place}.{name}", name, child, found)


def _holds_data(key: str) -> bool:
    return key in _DATA_KEYS or key.endswith(("schema", "Schema"))
