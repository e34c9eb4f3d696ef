"""The dialect, the model and the other settings of a request."""

import re
from collections.abc import Iterator
from copy import deepcopy

from parity.base import Json
from parity.compare.facets.shared import ABSENT, TracePair
from parity.compare.facets.shared.paths import Part
from parity.compare.facets.shared.schemas import description_change, schema_changes
from parity.compare.facets.shared.settings import Change, SettingsFacet, by_key
from parity.model.dialects.settings import holds_schema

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
_OTHER_DEFAULTS = {"ollama": ("temperature", "top_p"), "gemini": ("top_p",)}
# These say how a request travels or is filed, and not what the model is to do.
_CARRIAGE = re.compile(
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
        *("response_format.json_schema.schema", "text.format.schema", "output_config.format.schema"),
        *("output_format.schema", "response_json_schema", "response_schema", "format"),
    ],
    "tool_choice": [
        *("tool_choice.function.name", "tool_choice.name", "tool_choice.type"),
        "tool_config.function_calling_config.allowed_function_names",
        "tool_config.function_calling_config.mode",
    ],
}
# What is left around an output schema that has been taken out.
_WRAPPING = ("text.format", "output_config.format", "output_format", "response_mime_type")
_WRAPPERS = (("text", "format"), ("output_config", "format"))


class RequestParamsFacet(SettingsFacet):
    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        dialects = reference.get("dialect"), candidate.get("dialect")
        ours, theirs = (_without_defaults(side, side.get("dialect")) for side in (reference, candidate))
        if is_ported := dialects[0] != dialects[1]:
            ours, theirs = as_chat(ours), as_chat(theirs)
        for key, a, b in by_key(ours, theirs):
            # Anthropic alone insists on a limit, and each provider is asked for caching in its own way.
            is_forced = key == "max_tokens" and (dialects[0], b) == ("anthropic", ABSENT)
            is_forced |= key == "max_tokens" and (a, dialects[1]) == (ABSENT, "anthropic")
            is_forced |= key in (*_CACHING, "anthropic-beta") and dialects[1] != "anthropic"
            is_forced &= (key, dialects[1]) != ("cache_control", "bedrock")
            if _CARRIAGE.fullmatch(key) or (is_ported and is_forced):
                yield from (change._replace(is_loss=False) for change in _changes((key,), a, b))
            elif key in ("cache_control", "anthropic-beta") and isinstance(a, list) and isinstance(b, list):
                yield Change((key,), a, b, any(each not in b for each in a))
            elif key in _CACHING and key != "prompt_cache_retention":
                yield Change((key,), a, b, b is ABSENT)
            elif a is ABSENT:
                yield Change((key,), a, b, bool(_STEERING.fullmatch(key)))
            elif is_ported and key == "response_format" and b is not ABSENT:
                yield from schema_changes((key,), a, b)
            else:
                yield from _changes((key,), a, b)


def _changes(at: tuple[Part, ...], ours: Json, theirs: Json) -> Iterator[Change]:
    key = str(at[-1])
    if key == "description":
        yield description_change(at, ours, theirs)
    elif not (isinstance(ours, dict) and isinstance(theirs, dict)):
        # An output schema's name is as much its library's choice as its title is.
        is_label = key == "name" and at[-2:-1] in (("json_schema",), ("format",))
        yield Change(at, ours, theirs, not is_label and (key, ours) != ("strict", ABSENT))
    elif holds_schema(key) and at[-2:] not in _WRAPPERS and key != "json_schema":
        yield from schema_changes(at, ours, theirs)
    elif ours.get("type") == "json_schema" != theirs.get("type"):
        yield Change(
            (*at, "type"), ours["type"], theirs.get("type", ABSENT), True, "the output schema is lost"
        )
        rest = ({key: value for key, value in side.items() if key != "type"} for side in (ours, theirs))
        yield from (change._replace(is_restated=True) for change in _changes(at, *rest))
    else:
        for name, a, b in by_key(ours, theirs):
            yield from _changes((*at, name), a, b)


def _without_defaults(settings: dict[str, Json], dialect: Json, prefix: str = "") -> dict[str, Json]:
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
    """So that a port to another dialect is compared by what it asks for."""
    settings, found = deepcopy(settings), {}
    if _take(settings, "tool_choice.disable_parallel_tool_use"):
        found["parallel_tool_calls"] = False
    for name, paths in _CHAT_NAMES.items():
        if values := [value for path in paths if (value := _take(settings, path)) is not None]:
            found[name] = values[0]
    if isinstance(choice := found.get("tool_choice"), list) and len(choice) == 1:
        found["tool_choice"] = choice[0]
    elif isinstance(choice, str):
        found["tool_choice"] = {"any": "required", "ANY": "required", "NONE": "none"}.get(choice, choice)
    if isinstance(settings.get("stop"), str):
        settings["stop"] = [settings["stop"]]
    for path in _WRAPPING if "response_format" in found else ():
        _take(settings, path)
    if "tool_choice" in found:
        _take(settings, "tool_config.function_calling_config")
    return _without_defaults(
        {k: v for k, v in (settings | found).items() if v != {}}, settings.get("dialect")
    )


def _take(settings: Json, path: str) -> Json:
    *outer, last = path.split(".")
    for key in outer:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings.pop(last, None) if isinstance(settings, dict) else None
