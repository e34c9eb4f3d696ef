"""Reads a request's model settings, such as the model's name and the output limit, into neutral form."""

from parity.base import Json
from parity.model.dialects.json_fields import get_string, without

# Other dialects' names for `max_tokens`.
OUTPUT_LIMITS = ("max_completion_tokens", "max_output_tokens", "num_predict")


def read_settings(body: dict[str, Json], *read_elsewhere: str) -> dict[str, Json]:
    """Return every field of `body` that is not null and is not read elsewhere."""
    settings = _without_nulls(without(body, *read_elsewhere))
    settings["model"] = get_string(body, "model")
    if settings.get("stream") is False:
        del settings["stream"]
    for key in OUTPUT_LIMITS:
        if key not in settings:
            continue
        settings.setdefault("max_tokens", settings[key])
        # A limit that contradicts `max_tokens` stays under its own name.
        if settings["max_tokens"] == settings[key]:
            del settings[key]
    return settings


def flatten_settings(body: dict[str, Json], key: str) -> dict[str, Json]:
    """Return `body` with the settings under `key` moved to the top, where the other dialects have them."""
    top = without(body, key)
    nested = body.get(key) or {}
    flat = dict(top)
    for name, value in nested.items():
        flat_name = f"{key}.{name}" if name in top else name
        flat[flat_name] = value
    return flat


def holds_schema(key: str) -> bool:
    """Return whether a setting is the agent's own JSON schema, where nulls and empty values have meaning."""
    return key == "format" or key.endswith("schema")


def _without_nulls(settings: dict[str, Json]) -> dict[str, Json]:
    """Return the settings without nulls. Empty ones stay: `web_search_options: {}` turns search on."""
    kept = {}
    for key, value in settings.items():
        if isinstance(value, dict) and not holds_schema(key):
            value = _without_nulls(value)
        if value is not None:
            kept[key] = value
    return kept
