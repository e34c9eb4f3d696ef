"""Writes one table for each API, into the package or into the folder that is given as an argument."""

import json
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from scripts.schemas import acp
from scripts.schemas.bedrock import BedrockReader
from scripts.schemas.corrections import correct
from scripts.schemas.google import GeminiReader, InteractionsReader
from scripts.schemas.python_types import TypeReader, load

PACKAGE_FOLDER = Path(__file__).parents[2] / "parity" / "scenario" / "provider_schemas"
_AUTHORS = {
    "agent-client-protocol": "Chojan Shang and Frost Ming",
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "google-genai": "Google LLC",
    "botocore": "Amazon Web Services",
}
_STREAMING = "CreateParamsStreaming"


class Table(NamedTuple):
    api: str
    sdk: str
    roots: dict[str, Any]
    objects: dict[str, dict[str, Any]]


def chat() -> Table:
    reader = TypeReader()
    package = "openai.types.chat"
    roots = {
        "request": reader.read_request(load(f"{package}.completion_create_params:Completion{_STREAMING}")),
        "response": reader.read(load(f"{package}:ChatCompletion")),
        "event": reader.read(load(f"{package}:ChatCompletionChunk")),
    }
    return Table("chat", "openai", roots, reader.objects)


def responses() -> Table:
    reader = TypeReader()
    package = "openai.types.responses"
    roots = {
        "request": reader.read_request(load(f"{package}.response_create_params:Response{_STREAMING}")),
        "compact_request": reader.read(load(f"{package}:ResponseCompactParams")),
        "websocket_request": reader.read(load(f"{package}.responses_client_event_param:ResponseCreate")),
        "response": reader.read(load(f"{package}:Response")),
        "event": reader.read(load(f"{package}:ResponseStreamEvent")),
    }
    return Table("responses", "openai", roots, reader.objects)


def responses_beta() -> Table:
    reader = TypeReader()
    package = "openai.types.beta"
    request = load(f"{package}.response_create_params:Response{_STREAMING}")
    roots = {
        "request": reader.read_request(request, headers=("betas",)),
        "compact_request": reader.read(load(f"{package}:ResponseCompactParams")),
        "websocket_request": reader.read(load(f"{package}.beta_responses_client_event_param:ResponseCreate")),
    }
    return Table("responses_beta", "openai", roots, reader.objects)


def anthropic(api: str, package: str, prefix: str) -> Table:
    reader = TypeReader()
    request = load(f"{package}.message_create_params:Message{_STREAMING}")
    roots = {
        "request": reader.read_request(request, headers=("betas", "user_profile_id", "workspace_id")),
        "response": reader.read(load(f"{package}:{prefix}Message")),
        "event": reader.read(load(f"{package}:{prefix}RawMessageStreamEvent")),
    }
    return Table(api, "anthropic", roots, reader.objects)


def gemini(api: str, backend: str) -> Table:
    reader = GeminiReader(backend)
    response = reader.read(load("google.genai.types:GenerateContentResponse"))
    roots = {"request": reader.read_generate_request(), "response": response, "event": response}
    return Table(api, "google-genai", roots, reader.objects)


def interactions() -> Table:
    reader = InteractionsReader()
    package = "google.genai._gaos.types.interactions"
    roots = {
        "request": reader.read(load(f"{package}:CreateModelInteraction")),
        "agent_request": reader.read(load(f"{package}:CreateAgentInteraction")),
        "response": reader.read(load(f"{package}:Interaction")),
        "event": reader.read(load(f"{package}:InteractionSSEEvent")),
    }
    return Table("interactions", "google-genai", roots, reader.objects)


def bedrock() -> Table:
    reader = BedrockReader()
    whole = reader.service.operation_model("Converse")
    streamed = reader.service.operation_model("ConverseStream")
    roots = {
        "request": reader.read(whole.input_shape),
        "stream_request": reader.read(streamed.input_shape),
        "response": reader.read(whole.output_shape),
        "event": reader.read(streamed.get_event_stream_output()),
    }
    return Table("bedrock", "botocore", roots, reader.objects)


def tables() -> Iterator[Table]:
    yield chat()
    yield responses()
    yield responses_beta()
    yield anthropic("anthropic", "anthropic.types", "")
    yield anthropic("anthropic_beta", "anthropic.types.beta", "Beta")
    yield gemini("gemini", "mldev")
    yield gemini("vertex", "vertex")
    yield interactions()
    yield bedrock()
    yield Table("acp", "agent-client-protocol", *acp.read())


def as_text(table: Table) -> str:
    """Return a table as JSON with one line for each type, so that a diff names the types that changed."""
    sdk = metadata.metadata(table.sdk)
    source = {
        "sdk": table.sdk,
        "version": sdk["Version"],
        "author": _AUTHORS[table.sdk],
        "license": sdk.get("License-Expression") or sdk["License"],
    }
    objects = {}
    for name, entry in table.objects.items():
        objects[name] = {key: value for key, value in entry.items() if value}
    sections = [
        f'"source": {json.dumps(source)}',
        f'"roots": {_one_a_line(table.roots)}',
        f'"objects": {_one_a_line(objects)}',
    ]
    return "{\n" + ",\n".join(sections) + "\n}\n"


def _one_a_line(entries: dict[str, Any]) -> str:
    lines = [f'"{name}":{json.dumps(entries[name], separators=(",", ":"))}' for name in sorted(entries)]
    return "{\n" + ",\n".join(lines) + "\n}"


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else PACKAGE_FOLDER
    for table in tables():
        correct(table.api, table.objects)
        (folder / f"{table.api}.json").write_text(as_text(table))
        print(f"{table.api}: {len(table.objects)} types from {table.sdk} {metadata.version(table.sdk)}")


if __name__ == "__main__":
    main()
