"""All that an agent tells its editor beside its tool calls, its requests for permission and its answers."""

from collections import defaultdict

from parity.base import Json, jsontext
from parity.run.drivers.acp.json_rpc import fields

# These describe the session, and an agent sends them when it is ready, within a turn or not.
_STATE_UPDATES = ("available_commands_update", "current_mode_update", "config_option_update")
_IDS = ("sessionId", "messageId", "toolCallId")
_PROCESS_IDS = ("pid", "pgid")
# Each of these says no more when it is empty than when it is absent.
_CAPABILITY_GROUPS = (
    "agentCapabilities",
    "promptCapabilities",
    "mcpCapabilities",
    "sessionCapabilities",
    "auth",
)


class SessionUpdates:
    """Keeps each kind of message in order. The order between kinds depends on timing."""

    def __init__(self) -> None:
        # By turn or step, such as `initialize`, and then by kind.
        self._told = defaultdict[str, dict[str, Json]](dict)

    def answered(self, method: str, result: dict[str, Json], part: str) -> None:
        """Keep the result of a request of ours. `part` names the turn."""
        told = without(result, "stopReason", "protocolVersion", "agentInfo")
        if method == "initialize":
            told = _without_defaults(told)
        if told:
            self._told[part if method == "session/prompt" else method] |= told

    def add(self, part: str, kind: str, value: Json) -> None:
        """Keep one message, unless it repeats the last of its kind. Two like calls are still two."""
        values = self._told[part].setdefault(kind, [])
        if not isinstance(values, list):
            values = self._told[part][kind] = [values]
        is_repeat = bool(values) and jsontext.canonical(values[-1]) == jsontext.canonical(value)
        if not is_repeat or kind.startswith("tool_call"):
            values.append(value)

    def add_text(self, part: str, kind: str, text: str) -> None:
        """Keep a chunk of text, joined to the earlier ones of its kind."""
        if text:
            self._told[part][kind] = jsontext.join_surrogates(f"{self._told[part].get(kind, '')}{text}")

    def update(self, part: str | None, update: dict[str, Json]) -> None:
        """Keep an update. `part` is None between two turns, where only the session's state is kept."""
        kind = str(update.get("sessionUpdate"))
        told = without(update, "sessionUpdate")
        if kind in _STATE_UPDATES:
            self.add("session", kind, told)
        elif part and kind.endswith("_chunk"):
            self.add_text(part, kind, as_text(update.get("content", "")))
            self.add_chunk_fields(part, update)
        elif part:
            self.add(part, kind, without_process_ids(told))
            if kind.startswith("tool_call"):
                # These are replayed history. Which of two parallel calls was stored first is a race.
                self._told[part][kind].sort(key=jsontext.canonical)

    def add_chunk_fields(self, part: str, update: dict[str, Json]) -> None:
        """Keep what a chunk has beside its text."""
        told = without(update, "sessionUpdate", "content") | beside_text(update.get("content"))
        if told:
            self.add(part, f"{update.get('sessionUpdate')} fields", told)

    def as_facet(self) -> dict[str, Json]:
        return {part: told for part, told in self._told.items() if told}


def without(message: dict[str, Json], *keys: str) -> dict[str, Json]:
    """Return a message's fields in their plain form, less these and its ids."""
    return {
        key: simplified(value) for key, value in _own_fields(message).items() if key not in (*keys, *_IDS)
    }


def without_process_ids(value: Json) -> Json:
    """Return a tool's raw output with a word in place of each process id, which is another in each run."""
    if isinstance(value, list):
        return [without_process_ids(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: "(a process id)" if key in _PROCESS_IDS and type(item) is int else without_process_ids(item)
        for key, item in value.items()
    }


def simplified(value: Json) -> Json:
    """Drop nulls and `_meta`, which is private to each agent, and turn plain text into a string."""
    if isinstance(value, list):
        return [simplified(item) for item in value]
    if not isinstance(value, dict):
        return value
    plain = {key: simplified(item) for key, item in _own_fields(value).items()}
    wrapper = _wrapper_key(plain)
    return plain[wrapper] if wrapper else plain


def beside_text(value: Json) -> dict[str, Json]:
    """Return the fields that `simplified` leaves out of content, such as `annotations`."""
    found: dict[str, Json] = {}
    for index, item in enumerate(value if isinstance(value, list) else [value]):
        block = _own_fields(item)
        wrapper = _wrapper_key(block)
        if wrapper:
            rest = without(block, "type", wrapper) | beside_text(block[wrapper])
            found |= {f"{key} {index}" if index else key: each for key, each in rest.items()}
    return found


def as_text(content: Json) -> str:
    plain = simplified(content)
    return plain if isinstance(plain, str) else jsontext.canonical(plain)


def _own_fields(value: Json) -> dict[str, Json]:
    return {key: item for key, item in fields(value).items() if key != "_meta"}


def _wrapper_key(block: dict[str, Json]) -> str | None:
    kind = block.get("type")
    return str(kind) if kind in ("text", "content") and kind in block else None


def _without_defaults(capabilities: dict[str, Json]) -> dict[str, Json]:
    kept = {}
    for key, value in capabilities.items():
        if isinstance(value, dict):
            value = _without_defaults(value)
        is_default = value is False or value == [] or (value == {} and key in _CAPABILITY_GROUPS)
        if not is_default:
            kept[key] = value
    return kept
