"""The settings and tools of a request as the second normalizing rules kept them.

Baselines of that time hold no more, and every cassette finds its requests by this form.
"""

from parity.base import Json
from parity.model.dialects.model_settings import holds_schema

_LATER_SETTINGS = ("cache_marks", "ignored_settings", "request_headers", "request_url", "thread", "transport")
_LATER_TOOL_KEYS = ("namesake", "times_declared")


def earlier_settings(settings: dict[str, Json]) -> dict[str, Json]:
    kept = {key: value for key, value in settings.items() if key not in _LATER_SETTINGS}
    return _without_empty_values(kept)


def earlier_tools(tools: dict[str, Json]) -> dict[str, Json]:
    earlier = {}
    for name, tool in tools.items():
        if isinstance(tool, dict):
            tool = {key: value for key, value in tool.items() if key not in _LATER_TOOL_KEYS}
        earlier[name] = tool
    return earlier


def _without_empty_values(settings: dict[str, Json]) -> dict[str, Json]:
    kept = {}
    for key, value in settings.items():
        if isinstance(value, dict) and not holds_schema(key):
            value = _without_empty_values(value)
        if value not in ([], {}):
            kept[key] = value
    return kept


def reduce_requests(document: dict[str, Json]) -> None:
    """Take out of a trace, in place, all that the second rules did not read in a request."""
    document.pop("spelling", None)
    for conversation in [document, *document.get("conversations", {}).values()]:
        for request in conversation.get("requests", []):
            request.pop("instruction_layout", None)
            request.pop("relabelled", None)
            for message in request.get("added", []):
                message.pop("extra", None)
        _reduce_settings(conversation)


def _reduce_settings(document: dict[str, Json]) -> None:
    reducers = {"request_params": earlier_settings, "tool_schemas": earlier_tools}
    current = {}
    for facet, reduce in reducers.items():
        if facet in document:
            document[facet] = reduce(document[facet])
            current[facet] = dict(document[facet])
    later = []
    for setting in document.get("later_settings", []):
        facet = setting["facet"]
        name = setting["name"]
        if facet in current:
            value = reducers[facet]({name: setting.get("value")}).get(name)
            if value == current[facet].get(name):
                continue
            current[facet][name] = value
            setting["value"] = value
        later.append(setting)
    document["later_settings"] = later
