"""Where a provider's server takes other requests than its SDK's types say, with the evidence for each.

"Recorded" means that the provider answered 200 in the test recordings of pydantic-ai or ruby_llm.
A correction that names a type which the SDK no longer has stops the script.
"""

from typing import Any, NamedTuple


class Correction(NamedTuple):
    object_name: str
    added: dict[str, Any] | None = None
    removed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


def _chat() -> list[Correction]:
    # Azure names the model in the path, and has two fields of its own.
    azure = {"data_sources": {"list": "any"}, "user_security_context": "any"}
    return [
        Correction("completion_create_params.CompletionCreateParamsStreaming", azure, optional=("model",))
    ]


def _responses(prefix: str) -> list[Correction]:
    module_prefix = f"{prefix.lower()}_" if prefix else ""
    # Codex sends this to OpenAI.
    codex = {"client_metadata": "any"}
    return [
        Correction("response_create_params.ResponseCreateParamsStreaming", codex),
        Correction(f"{module_prefix}responses_client_event_param.ResponseCreate", codex, optional=("type",)),
        # The SDK describes these as OpenAI writes them. Recorded without the fields.
        Correction(f"{prefix}ResponseOutputMessageParam", optional=("id", "status", "type")),
        Correction(f"{prefix}ResponseOutputTextParam", optional=("annotations",)),
        Correction(f"{prefix}ResponseReasoningItemParam", optional=("id",)),
        Correction(f"{prefix}FunctionToolParam", optional=("parameters", "strict")),
        # The SDK's own docstring gives a default.
        Correction(f"{prefix}ResponseInputImageParam", optional=("detail",)),
        # Codex sends its searches back without these.
        Correction(f"{prefix}ResponseFunctionWebSearchParam", optional=("action", "id", "status")),
        # Any message may have an id and a status: https://github.com/UKGovernmentBEIS/inspect_ai/pull/1545
        Correction(f"{prefix}EasyInputMessageParam", {"id": "string", "status": "string"}),
    ]


def _anthropic(*, is_beta: bool) -> list[Correction]:
    # The SDK has dropped these, which older models still take. Recorded.
    added: dict[str, Any] = {"temperature": "number", "top_k": "integer", "top_p": "number"}
    if is_beta:
        # The first form of structured outputs, which earlier releases of the SDK send.
        added["output_format"] = "any"
    return [Correction("message_create_params.MessageCreateParamsStreaming", added)]


def _gemini(*, is_vertex: bool) -> list[Correction]:
    # Google's errors name places within `one_of`, so it reads that. The other two are taken on trust.
    combinators = {"oneOf": {"list": "Schema"}, "allOf": {"list": "Schema"}, "not": "Schema"}
    # One class serves both backends, but only Vertex AI has these: google/genai/_transformers.py and
    # https://github.com/Kilo-Org/kilocode/issues/10923
    only_on_vertex = () if is_vertex else ("additionalProperties", "defs", "ref")
    return [
        # The SDK puts the model into the path, which stands for this field.
        Correction("GenerateContentRequest", {"model": "string"}),
        Correction("Schema", combinators, removed=only_on_vertex),
    ]


CORRECTIONS = {
    "chat": _chat(),
    "responses": _responses(""),
    "responses_beta": _responses("Beta"),
    "anthropic": _anthropic(is_beta=False),
    "anthropic_beta": _anthropic(is_beta=True),
    "gemini": _gemini(is_vertex=False),
    "vertex": _gemini(is_vertex=True),
    # The SDK's names of models and agents are examples.
    "interactions": [
        Correction("CreateModelInteraction", {"model": "string"}),
        Correction("CreateAgentInteraction", {"agent": "string"}),
        Correction("Interaction", {"model": ["null", "string"], "agent": ["null", "string"]}),
    ],
}


def correct(api: str, objects: dict[str, dict[str, Any]]) -> None:
    for correction in CORRECTIONS.get(api, []):
        if correction.object_name not in objects:
            raise SystemExit(f"The SDK of {api} has no {correction.object_name}. Update {__file__}.")
        entry = objects[correction.object_name]
        fields = entry["fields"] | (correction.added or {})
        entry["fields"] = {name: fields[name] for name in sorted(fields) if name not in correction.removed}
        entry["required"] = [name for name in entry["required"] if name not in correction.optional]
