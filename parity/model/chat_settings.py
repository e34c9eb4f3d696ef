"""Spelling any dialect's settings as Chat does, so that a port is compared by what it asks for.

Only a form that is known is translated. Whatever is left stays under its own name, and is compared there.
"""

from copy import deepcopy

from parity.base import Json

# Chat's name for a setting, and where the other dialects keep it.
_CHAT_NAMES = {
    "stop": ["stop_sequences"],
    "n": ["candidate_count"],
    "verbosity": ["text.verbosity"],
    "reasoning_effort": ["reasoning.effort", "output_config.effort"],
    "anthropic-beta": ["anthropic_beta"],
}
# The objects that hold an output schema under `schema`, and the settings that are one.
_SCHEMA_WRAPPERS = ("response_format.json_schema", "text.format", "output_config.format", "output_format")
_BARE_SCHEMAS = ("response_json_schema", "response_schema", "format")
_GEMINI_CHOICE = "tool_config.function_calling_config"


def as_chat(settings: dict[str, Json]) -> dict[str, Json]:
    """Return the settings under Chat's names. `response_format` is the bare output schema, if any."""
    settings = deepcopy(settings)
    for name, paths in _CHAT_NAMES.items():
        for path in paths:
            if name not in settings and _get(settings, path) is not None:
                settings[name] = _pop(settings, path)
    if isinstance(settings.get("stop"), str):
        settings["stop"] = [settings["stop"]]
    _translate_tool_choice(settings)
    _translate_output_schema(settings)
    return settings


def _translate_tool_choice(settings: dict[str, Json]) -> None:
    if _get(settings, "tool_choice.disable_parallel_tool_use") is True:
        _pop(settings, "tool_choice.disable_parallel_tool_use")
        settings.setdefault("parallel_tool_calls", False)
    path = "tool_choice" if "tool_choice" in settings else _GEMINI_CHOICE
    choice = _chat_tool_choice(_get(settings, path))
    if choice:
        _pop(settings, path)
        if choice != "auto":
            settings["tool_choice"] = choice


def _chat_tool_choice(choice: Json) -> str | None:
    """Return "auto", "none", "required" or a tool's name, or None for a choice that says more than that."""
    match choice:
        case {"type": "function", "function": {"name": str(name), **inner}, **rest} if not (inner or rest):
            return name
        case {"type": "function" | "tool", "name": str(name), **rest} if not rest:
            return name
        case {"mode": "ANY", "allowed_function_names": [str(name)], **rest} if not rest:
            return name
        case {"type": str(word), **rest} | {"mode": str(word), **rest} if not rest:
            return _chat_tool_choice(word.lower())
        case "any":
            return "required"
        case "auto" | "none" | "required":
            return str(choice)
    return None


def _translate_output_schema(settings: dict[str, Json]) -> None:
    """Put the schema under `response_format`, and what stood beside it under `response_format_options`."""
    for path in _SCHEMA_WRAPPERS:
        if _get(settings, f"{path}.schema") is None:
            continue
        options = _pop(settings, path)
        schema = options.pop("schema")
        # Chat has the type one level further out.
        if path == "response_format.json_schema":
            options |= settings.pop("response_format", {})
        if options.get("type") == "json_schema":
            del options["type"]
        # Only OpenAI wants a name.
        options.pop("name", None)
        if options.get("strict") is False:
            del options["strict"]
        _set_schema(settings, schema, options)
        return
    for key in _BARE_SCHEMAS:
        if isinstance(settings.get(key), dict):
            if settings.get("response_mime_type") == "application/json":
                del settings["response_mime_type"]
            _set_schema(settings, settings.pop(key), {})
            return


def _set_schema(settings: dict[str, Json], schema: Json, options: dict[str, Json]) -> None:
    if "response_format" in settings:
        options["response_format"] = settings["response_format"]
    settings["response_format"] = schema
    if options:
        settings["response_format_options"] = options


def _get(settings: Json, path: str) -> Json:
    for key in path.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _pop(settings: dict[str, Json], path: str) -> Json:
    """Remove and return the value at a dotted path, along with each object that held nothing else."""
    key, _, rest = path.partition(".")
    if not rest:
        return settings.pop(key)
    value = _pop(settings[key], rest)
    if not settings[key]:
        del settings[key]
    return value
