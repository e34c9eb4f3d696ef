"""The defaults that a provider documents for every one of its models.

A default that depends on the model is not among them. So it is with `top_p`, with thinking and with Gemini's
and Ollama's temperature, where spelling a value out can change what the model does.
"""

from parity.base import Json, jsontext

# By dialect, and then by the keys that lead to a setting: the values that say the same as leaving it out.
_OPENAI: dict[str, list[Json]] = {
    "temperature": [1],
    "top_logprobs": [0],
    "tool_choice": ["auto"],
    "parallel_tool_calls": [True],
    "service_tier": ["auto"],
    "metadata": [{}],
    "stream_options": [{}],
}
_DEFAULTS: dict[str, dict[str, list[Json]]] = {
    "chat": _OPENAI
    | {
        "n": [1],
        "frequency_penalty": [0],
        "presence_penalty": [0],
        "logprobs": [False],
        "logit_bias": [{}],
        "stop": [[]],
        "modalities": [["text"]],
        "response_format": [{"type": "text"}],
    },
    "responses": _OPENAI
    | {
        "store": [True],
        "background": [False],
        "truncation": ["disabled"],
        # OpenAI sends encrypted reasoning whether or not a request asks for it.
        "include": [[], ["reasoning.encrypted_content"]],
        "reasoning": [{}],
        "text": [{}],
        "text.format": [{"type": "text"}],
    },
    "anthropic": {
        "temperature": [1],
        "tool_choice": [{"type": "auto"}],
        "tool_choice.disable_parallel_tool_use": [False],
        "service_tier": ["auto"],
        "stop_sequences": [[]],
        "metadata": [{}],
        "output_config": [{}],
    },
    "gemini": {
        "candidate_count": [1],
        "response_mime_type": ["text/plain"],
        "stop_sequences": [[]],
        "safety_settings": [[]],
        "labels": [{}],
        "thinking_config": [{}],
        "tool_config": [{}],
        "tool_config.function_calling_config": [{}],
        "tool_config.function_calling_config.mode": ["AUTO"],
    },
    "interactions": {"store": [True], "background": [False], "tool_choice": ["auto"], "stop_sequences": [[]]},
    "bedrock": {"tool_choice": [{"type": "auto"}], "stop_sequences": [[]], "request_metadata": [{}]},
    "ollama": {"stop": [[]], "logprobs": [False], "format": [""]},
}


def split_defaults(settings: dict[str, Json]) -> tuple[dict[str, Json], dict[str, Json]]:
    """Return the settings without those at their default, and those by their dotted paths.

    A trace from another source may name no dialect, and is then taken for Chat's.
    """
    dialect = settings.get("dialect", "chat")
    defaults = _DEFAULTS.get(dialect, {}) if isinstance(dialect, str) else {}
    spelled: dict[str, Json] = {}
    return _without_defaults(settings, defaults, "", spelled), spelled


def _without_defaults(
    settings: dict[str, Json], defaults: dict[str, list[Json]], prefix: str, spelled: dict[str, Json]
) -> dict[str, Json]:
    kept = {}
    for key, value in settings.items():
        path = prefix + key
        rest = value
        inner: dict[str, Json] = {}
        if isinstance(value, dict) and any(each.startswith(f"{path}.") for each in defaults):
            rest = _without_defaults(value, defaults, f"{path}.", inner)
        if path in defaults and jsontext.canonical(rest) in map(jsontext.canonical, defaults[path]):
            spelled[path] = value
        else:
            spelled |= inner
            kept[key] = rest
    return kept
