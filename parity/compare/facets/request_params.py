"""The dialect, the model and the other settings of a request."""

import re
from collections.abc import Iterator
from copy import deepcopy

from parity.base import Json
from parity.compare.facets.shared import ABSENT, TracePair
from parity.compare.facets.shared.paths import Part
from parity.compare.facets.shared.schemas import description_change, schema_changes
from parity.compare.facets.shared.settings import Change, SettingsFacet, by_key
from parity.model.dialects.model_settings import holds_schema

# By the keys that lead to it, each value that the providers document as the default.
_DEFAULTS: dict[str, list[Json]] = {
    "temperature": [1],
    "top_p": [1],
    "n": [1],
    "candidate_count": [1],
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "logprobs": [False],
    "top_logprobs": [0],
    "background": [False],
    "truncation": ["disabled"],
    "service_tier": ["auto"],
    "parallel_tool_calls": [True],
    "tool_choice": ["auto", {"type": "auto"}],
    "tool_choice.disable_parallel_tool_use": [False],
    "tool_config.function_calling_config.mode": ["AUTO"],
    "response_format": [{"type": "text"}],
    "response_mime_type": ["text/plain"],
    "text.format": [{"type": "text"}],
    "text.verbosity": ["medium"],
    "verbosity": ["medium"],
    "thinking": [{"type": "disabled"}],
    "include": [["reasoning.encrypted_content"]],
}
# By dialect, the settings whose default is not the one above.
_OTHER_DEFAULTS = {"ollama": ("temperature", "top_p"), "gemini": ("top_p",)}
# These say how a request travels or is filed, and not what the model is to do.
_TRANSPORT = re.compile(
    "dialect|stream(_options)?|(client_|request_)?metadata|labels|user|safety_identifier|store|include"
    "|service_tier|keep_alive"
)
# Adding one of these changes what the model does. Adding any other is a note.
_STEERING = re.compile(
    r"model|tool_(choice|config)|function_call|parallel_tool_calls|(response|output)_\w+|text|format|verbosity"
    r"|temperature|(top|min)_[pk]|seed|n|candidate_count|\w+_penalty|logit_bias|stop(_sequences)?|max_\w+|num_ctx"
    r"|truncation|reasoning(_effort)?|think(ing)?(_config|_level)?"
)
_CACHING = ("cache_control", "prompt_cache_key", "prompt_cache_retention", "cached_content")
# Chat's name for a setting, and where the other dialects keep it.
_CHAT_NAMES = {
    "stop": ["stop_sequences"],
    "n": ["candidate_count"],
    "verbosity": ["text.verbosity"],
    "reasoning_effort": ["reasoning.effort", "output_config.effort"],
    "response_format": [
        "response_format.json_schema.schema",
        "text.format.schema",
        "output_config.format.schema",
        "output_format.schema",
        "response_json_schema",
        "response_schema",
        "format",
    ],
    "tool_choice": [
        "tool_choice.function.name",
        "tool_choice.name",
        "tool_choice.type",
        "tool_config.function_calling_config.allowed_function_names",
        "tool_config.function_calling_config.mode",
    ],
}
_CHAT_TOOL_CHOICES = {"any": "required", "ANY": "required", "NONE": "none"}
# What is left around an output schema that has been taken out.
_SCHEMA_LEFTOVERS = ("text.format", "output_config.format", "output_format", "response_mime_type")
# The objects that hold an output schema under a key of their own.
_SCHEMA_WRAPPERS = (("text", "format"), ("output_config", "format"))


class RequestParamsFacet(SettingsFacet):
    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        our_dialect = reference.get("dialect")
        their_dialect = candidate.get("dialect")
        our_settings = _without_defaults(reference, our_dialect)
        their_settings = _without_defaults(candidate, their_dialect)
        is_port = our_dialect != their_dialect
        if is_port:
            our_settings = as_chat(our_settings)
            their_settings = as_chat(their_settings)

        for key, ours, theirs in by_key(our_settings, their_settings):
            location = (key,)
            is_forced = is_port and _is_forced_by_port(key, ours, theirs, our_dialect, their_dialect)
            are_lists = isinstance(ours, list) and isinstance(theirs, list)
            if is_forced or _TRANSPORT.fullmatch(key):
                for change in _nested_changes(location, ours, theirs):
                    yield change._replace(is_loss=False)
            elif key in ("cache_control", "anthropic-beta") and are_lists:
                yield Change(location, ours, theirs, is_loss=any(item not in theirs for item in ours))
            elif key in _CACHING and key != "prompt_cache_retention":
                yield Change(location, ours, theirs, is_loss=theirs is ABSENT)
            elif ours is ABSENT:
                yield Change(location, ours, theirs, is_loss=bool(_STEERING.fullmatch(key)))
            elif is_port and key == "response_format" and theirs is not ABSENT:
                yield from schema_changes(location, ours, theirs)
            else:
                yield from _nested_changes(location, ours, theirs)


def _is_forced_by_port(key: str, ours: Json, theirs: Json, our_dialect: Json, their_dialect: Json) -> bool:
    """Return whether a port from one dialect to another has no choice but to change this setting."""
    if key == "max_tokens":
        # Anthropic alone insists on a limit.
        was_dropped = our_dialect == "anthropic" and theirs is ABSENT
        was_added = their_dialect == "anthropic" and ours is ABSENT
        return was_dropped or was_added
    if key == "cache_control" and their_dialect == "bedrock":
        return False
    # Each provider is asked for caching in its own way.
    return key in (*_CACHING, "anthropic-beta") and their_dialect != "anthropic"


def _nested_changes(location: tuple[Part, ...], ours: Json, theirs: Json) -> Iterator[Change]:
    """Yield the changes within one setting, key by key."""
    key = str(location[-1])
    if key == "description":
        yield description_change(location, ours, theirs)
    elif not (isinstance(ours, dict) and isinstance(theirs, dict)):
        # An output schema's name is as much its library's choice as its title is.
        is_schema_name = location[-2:] in (("json_schema", "name"), ("format", "name"))
        adds_strict = key == "strict" and ours is ABSENT
        yield Change(location, ours, theirs, is_loss=not (is_schema_name or adds_strict))
    elif holds_schema(key) and location[-2:] not in _SCHEMA_WRAPPERS and key != "json_schema":
        yield from schema_changes(location, ours, theirs)
    elif ours.get("type") == "json_schema" and theirs.get("type") != "json_schema":
        their_type = theirs.get("type", ABSENT)
        summary = "the output schema is lost"
        yield Change((*location, "type"), ours["type"], their_type, is_loss=True, summary=summary)
        for change in _nested_changes(location, _without_type(ours), _without_type(theirs)):
            yield change._replace(is_restated=True)
    else:
        for name, our_value, their_value in by_key(ours, theirs):
            yield from _nested_changes((*location, name), our_value, their_value)


def _without_type(setting: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in setting.items() if key != "type"}


def _without_defaults(settings: dict[str, Json], dialect: Json, prefix: str = "") -> dict[str, Json]:
    """Return the settings without those that are empty or at the provider's default."""
    kept = {}
    for key, value in settings.items():
        path = prefix + key
        if isinstance(value, dict) and any(each.startswith(f"{path}.") for each in _DEFAULTS):
            value = _without_defaults(value, dialect, f"{path}.")
        is_default = value in _DEFAULTS.get(path, []) and path not in _OTHER_DEFAULTS.get(str(dialect), ())
        if not is_default and value != {}:
            kept[key] = value
    return kept


def as_chat(settings: dict[str, Json]) -> dict[str, Json]:
    """Return settings as the chat dialect spells them, so that a port is compared by what it asks for."""
    rest = deepcopy(settings)
    translated: dict[str, Json] = {}
    if _pop_path(rest, "tool_choice.disable_parallel_tool_use"):
        translated["parallel_tool_calls"] = False
    for name, paths in _CHAT_NAMES.items():
        for path in paths:
            value = _pop_path(rest, path)
            if value is not None:
                translated.setdefault(name, value)

    if isinstance(rest.get("stop"), str):
        rest["stop"] = [rest["stop"]]
    if "response_format" in translated:
        for path in _SCHEMA_LEFTOVERS:
            _pop_path(rest, path)
    if "tool_choice" in translated:
        translated["tool_choice"] = _chat_tool_choice(translated["tool_choice"])
        _pop_path(rest, "tool_config.function_calling_config")
    return _without_defaults(rest | translated, rest.get("dialect"))


def _chat_tool_choice(choice: Json) -> Json:
    if isinstance(choice, list) and len(choice) == 1:
        return choice[0]
    if isinstance(choice, str):
        return _CHAT_TOOL_CHOICES.get(choice, choice)
    return choice


def _pop_path(settings: Json, path: str) -> Json:
    """Remove and return the value at a dotted path, or return None if there is none."""
    *outer, last = path.split(".")
    for key in outer:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings.pop(last, None) if isinstance(settings, dict) else None
