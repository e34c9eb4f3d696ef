"""The dialect, the model and the other settings of a request."""

import re
from collections.abc import Iterator

from parity.base import Json
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import ABSENT, TracePair
from parity.compare.facets.shared.paths import Part
from parity.compare.facets.shared.schemas import schema_changes
from parity.compare.facets.shared.setting_defaults import split_defaults
from parity.compare.facets.shared.settings import SPELLED_DEFAULT, Change, SettingsFacet, by_key
from parity.model.chat_settings import as_chat
from parity.model.dialects.model_settings import holds_schema
from parity.trace.placeholders import ALWAYS

_TRANSPORT = ("stream", "stream_options", "transport")
# An agent puts the ids of its session into these.
_SESSION_LABELS = re.compile(r"(client_|request_)?metadata|labels|user|safety_identifier|session_id")
_RANDOM_HEX = re.compile(r"(?<![0-9A-Za-z])[0-9a-f]{10,}(?![0-9A-Za-z])")
# These two cache nothing unless a request has marks. The others cache by themselves.
_DIALECTS_WITH_MARKS = ("anthropic", "bedrock")
# Only these have cache keys, and output schemas that can be less than strict.
_OPENAI_DIALECTS = ("chat", "responses")
_STORING_DIALECTS = ("responses", "interactions")
# The objects that hold an output schema under a key of their own.
_SCHEMA_WRAPPERS = (("text", "format"), ("output_config", "format"))
_SCHEMA_NAMES = (("response_format", "json_schema", "name"), ("text", "format", "name"))


class RequestParamsFacet(SettingsFacet):
    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        dialects = (reference.get("dialect"), candidate.get("dialect"))
        our_settings, our_defaults = split_defaults(reference)
        their_settings, their_defaults = split_defaults(candidate)
        is_port = dialects[0] != dialects[1]
        if is_port:
            our_settings = as_chat(our_settings)
            their_settings = as_chat(their_settings)

        for key, ours, theirs in by_key(our_settings, their_settings):
            if is_port and key == "response_format" and ABSENT not in (ours, theirs):
                yield from schema_changes((key,), ours, theirs)
                continue
            # The places of the marks say the same more briefly.
            is_restated = key == "cache_marks" and reference.get("cache_control") != candidate.get(
                "cache_control"
            )
            for change in _nested_changes((key,), ours, theirs):
                allowed = change.allowed or _why_allowed(change, dialects)
                yield change._replace(allowed=allowed, is_restated=change.is_restated or is_restated)

        if not is_port:
            for path, ours, theirs in by_key(our_defaults, their_defaults):
                location = tuple(path.split("."))
                # Where the other side has a value of its own, that is the finding.
                if our_settings.get(location[0]) == their_settings.get(location[0]):
                    yield Change(location, ours, theirs, SPELLED_DEFAULT, Allowed.SPELLED_DEFAULT)


def _why_allowed(change: Change, dialects: tuple[Json, Json]) -> Allowed | None:
    key = str(change.location[0])
    are_texts = all(isinstance(value, str) and value for value in (change.reference, change.candidate))
    if key == "dialect":
        return Allowed.DIALECT
    if key in _TRANSPORT:
        return Allowed.TRANSPORT
    if dialects[0] != dialects[1] and _is_forced_by_port(change, *dialects):
        return Allowed.FORCED_BY_DIALECT
    if are_texts and key == "prompt_cache_key":
        return Allowed.SESSION_LABEL
    if are_texts and _SESSION_LABELS.fullmatch(key) and _differ_only_in_ids(change):
        return Allowed.SESSION_LABEL
    return None


def _is_forced_by_port(change: Change, our_dialect: Json, their_dialect: Json) -> bool:
    """Return whether a port from one dialect to another has no choice but to make this change."""
    key = change.location[0]
    is_added = change.reference is ABSENT
    is_dropped = change.candidate is ABSENT
    if key == "max_tokens":
        return (is_dropped and our_dialect == "anthropic") or (is_added and their_dialect == "anthropic")
    if key == "response_format_options":
        has_strict = change.candidate if is_added else change.reference
        other_dialect = our_dialect if is_added else their_dialect
        return has_strict == {"strict": True} and other_dialect not in _OPENAI_DIALECTS
    if key == "store":
        # Only these store a request unless they are told not to. Chat does so for some accounts.
        is_needed = is_added and their_dialect in _STORING_DIALECTS and our_dialect not in _STORING_DIALECTS
        is_moot = is_dropped and their_dialect not in (*_STORING_DIALECTS, "chat")
        return (is_needed and change.candidate is False) or (is_moot and change.reference is False)
    if key in ("cache_control", "cache_marks"):
        return our_dialect not in _DIALECTS_WITH_MARKS or their_dialect not in _DIALECTS_WITH_MARKS
    if key in ("prompt_cache_key", "prompt_cache_retention"):
        return our_dialect not in _OPENAI_DIALECTS or their_dialect not in _OPENAI_DIALECTS
    return False


def _differ_only_in_ids(change: Change) -> bool:
    """Return whether two texts are the same but for long runs of hexadecimal digits, as a random id has."""
    texts = change.reference + change.candidate
    # Codex's ids are new in each run, and a second run of every scenario to prove that would cost too much.
    is_constant = ALWAYS in texts and change.location[0] != "client_metadata"
    is_credential = "<SECRET " in texts and "session" not in str(change.location[-1]).lower()
    ids = _RANDOM_HEX.findall(change.reference) + _RANDOM_HEX.findall(change.candidate)
    if is_constant or is_credential or "".join(ids).isdigit():
        return False
    return _RANDOM_HEX.split(change.reference) == _RANDOM_HEX.split(change.candidate)


def _nested_changes(location: tuple[Part, ...], ours: Json, theirs: Json) -> Iterator[Change]:
    """Yield the changes within one setting, key by key."""
    key = str(location[-1])
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        is_schema_name = location in _SCHEMA_NAMES
        yield Change(location, ours, theirs, allowed=Allowed.OUTPUT_SCHEMA_NAME if is_schema_name else None)
    elif holds_schema(key) and location[-2:] not in _SCHEMA_WRAPPERS and key != "json_schema":
        yield from schema_changes(location, ours, theirs)
    elif ours.get("type") == "json_schema" and theirs.get("type") != "json_schema":
        yield Change(
            (*location, "type"), ours["type"], theirs.get("type", ABSENT), "the output schema is lost"
        )
        for change in _nested_changes(location, _without_type(ours), _without_type(theirs)):
            yield change._replace(is_restated=True)
    else:
        for name, our_value, their_value in by_key(ours, theirs):
            yield from _nested_changes((*location, name), our_value, their_value)


def _without_type(setting: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in setting.items() if key != "type"}
