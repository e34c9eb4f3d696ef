"""The embeddings endpoints of OpenAI, Gemini, Ollama and Bedrock. A text always gets the same vector."""

import base64
import math
import random
import re
import struct
from collections.abc import Mapping, Sequence

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest
from parity.model.dialects import mock_provider
from parity.model.dialects.json_fields import SHAPE_ERRORS, expect_array, without

_GEMINI_PATH = re.compile(r"/models/([^/:]+):(embedContent|batchEmbedContents)$")
_AZURE_PATH = re.compile(r"/deployments/([^/]+)/embeddings$")
_BEDROCK_PATH = re.compile(r"/model/(.*(?:(amazon\.titan-embed-(?:g1-)?text)|cohere\.embed).*)/invoke$")
# By part of the name, for the providers' best-known models. A vector store refuses any other length.
_DIMENSIONS_BY_MODEL = {
    "3-large": 3072,
    "gemini-embedding": 3072,
    "embedding-004": 768,
    "nomic-embed": 768,
    "mxbai-embed-large": 1024,
    "titan-embed-text-v2": 1024,
    "cohere.embed-english": 1024,
    "cohere.embed-multilingual": 1024,
}
_DEFAULT_DIMENSIONS = 1536
_MAX_DIMENSIONS = 16_384
# In one request, as OpenAI has it.
_MAX_INPUTS = 2048
_MAX_NUMBERS = 4_000_000


def handles(path: str) -> bool:
    names_model = _GEMINI_PATH.search(path) or _BEDROCK_PATH.search(path)
    return path.endswith(("/embeddings", "/api/embed")) or bool(names_model)


def embed(
    path: str, body: Json, scripted: Mapping[str, Sequence[float]]
) -> tuple[Json, list[dict[str, Json]]]:
    """Return the response body, and each input with its settings.

    The inputs are listed one by one, because batching and the encoding of numbers are not behaviour.
    """
    try:
        inputs = _read_inputs(path, body)
    except SHAPE_ERRORS:
        raise BadRequest("The body does not have the shape of a request for embeddings.") from None
    if not all(_is_text_or_tokens(each["input"]) for each in inputs):
        raise BadRequest("Each input must be a text, or a list of tokens.")
    if body.get("encoding_format") not in (None, "float", "base64"):
        raise BadRequest('"encoding_format" must be "float" or "base64".')
    lengths = [_dimensions(each) for each in inputs]
    if not 0 < len(inputs) <= _MAX_INPUTS or sum(lengths) > _MAX_NUMBERS:
        raise BadRequest(f"Send from 1 to {_MAX_INPUTS} inputs, for at most {_MAX_NUMBERS:,} numbers.")
    vectors = [_vector(each["input"], length, scripted) for each, length in zip(inputs, lengths, strict=True)]
    return _response_body(path, body, vectors), inputs


def _read_inputs(path: str, body: Json) -> list[dict[str, Json]]:
    gemini = _GEMINI_PATH.search(path)
    if gemini:
        beside = without(body, "requests", "model") if "requests" in body else {}
        return [_read_gemini_input(gemini[1], request, beside) for request in body.get("requests", [body])]
    bedrock = _BEDROCK_PATH.search(path)
    if bedrock:
        return _read_bedrock_inputs(bedrock[1], body, is_titan=bool(bedrock[2]))
    key = "prompt" if path.endswith("/api/embeddings") else "input"
    given = body[key]
    # A list of numbers is the tokens of one text.
    is_batch = isinstance(given, list) and not any(isinstance(each, int) for each in given)
    texts = given if is_batch else [given]
    settings = without(body, "prompt", "encoding_format")
    unread = "input" if key == "prompt" else "prompt"
    if body.get(unread) is not None:
        settings["extra"] = {unread: body[unread]}
    # Azure picks the model by the path.
    azure = _AZURE_PATH.search(path)
    if azure and azure[1] != body.get("model"):
        settings["deployment"] = azure[1]
    return [settings | {"input": text} for text in texts]


def _read_gemini_input(model: str, request: dict[str, Json], beside: dict[str, Json]) -> dict[str, Json]:
    """`beside` has the fields of the batch that the request is in."""
    parts = [part.get("text") or jsontext.canonical(part) for part in request["content"]["parts"]]
    fields = without(request, "content", "outputDimensionality", "output_dimensionality")
    fields["model"] = model
    dimensions = request.get("outputDimensionality", request.get("output_dimensionality"))
    if dimensions is not None:
        fields["dimensions"] = dimensions
    fields["input"] = "".join(parts) or None
    extra = beside | _unread_gemini_fields(model, request)
    if extra:
        fields["extra"] = extra
    return fields


def _unread_gemini_fields(model: str, request: dict[str, Json]) -> dict[str, Json]:
    unread = without(request["content"], "parts")
    if unread.get("role") == "user":
        del unread["role"]
    if request.get("model") not in (None, model, f"models/{model}"):
        unread["model"] = request["model"]
    beside_texts = [without(part, "text") for part in request["content"]["parts"] if part.get("text")]
    if any(beside_texts):
        unread["parts"] = beside_texts
    return unread


def _read_bedrock_inputs(model: str, body: dict[str, Json], *, is_titan: bool) -> list[dict[str, Json]]:
    texts = [body["inputText"]] if is_titan else expect_array(body["texts"], "texts")
    kinds = body.get("embeddingTypes" if is_titan else "embedding_types")
    if kinds not in (None, ["float"]):
        raise BadRequest("parity serves Bedrock's embeddings only as floats. Ask for that type.")
    settings = without(body, "inputText", "texts", "embeddingTypes", "embedding_types", "output_dimension")
    if body.get("output_dimension") is not None:
        settings["dimensions"] = body["output_dimension"]
    return [settings | {"model": model, "input": text} for text in texts]


def _is_text_or_tokens(value: Json) -> bool:
    are_tokens = isinstance(value, list) and {type(each) for each in value} == {int}
    return are_tokens or isinstance(value, str)


def _dimensions(fields: dict[str, Json]) -> int:
    length = fields.get("dimensions", _usual_dimensions(str(fields.get("model"))))
    if type(length) is not int or not 0 < length <= _MAX_DIMENSIONS:
        raise BadRequest(f'"dimensions" must be a whole number from 1 to {_MAX_DIMENSIONS}.')
    return length


def _usual_dimensions(model: str) -> int:
    for name, length in _DIMENSIONS_BY_MODEL.items():
        if name in model:
            return length
    return _DEFAULT_DIMENSIONS


def _vector(text: Json, length: int, scripted: Mapping[str, Sequence[float]]) -> list[float]:
    """Return the scripted vector, cut or padded to `length`, or else a unit vector seeded by the text."""
    if isinstance(text, str) and text in scripted:
        numbers = list(scripted[text][:length])
        numbers += [0.0] * (length - len(numbers))
    else:
        generator = random.Random(jsontext.digest(text))
        numbers = [generator.random() - 0.5 for _ in range(length)]
        norm = math.hypot(*numbers)
        numbers = [number / norm for number in numbers]
    # Rounded to single precision, so that both encodings give the same numbers.
    return list(struct.unpack(f"<{length}f", _pack_floats(numbers)))


def _pack_floats(numbers: list[float]) -> bytes:
    return struct.pack(f"<{len(numbers)}f", *numbers)


def _response_body(path: str, body: dict[str, Json], vectors: list[list[float]]) -> Json:
    if path.endswith(":embedContent"):
        return {"embedding": {"values": vectors[0]}}
    if path.endswith(":batchEmbedContents"):
        return {"embeddings": [{"values": vector} for vector in vectors]}
    if path.endswith("/api/embeddings"):
        return {"embedding": vectors[0]}
    if path.endswith("/api/embed"):
        return {"model": body.get("model"), "embeddings": vectors}
    if path.endswith("/invoke"):
        return _bedrock_response_body(body, vectors)
    return _openai_response_body(body, vectors)


def _bedrock_response_body(body: dict[str, Json], vectors: list[list[float]]) -> Json:
    if "inputText" in body:
        tokens = mock_provider.count_tokens(body["inputText"])
        by_type = {"float": vectors[0]}
        return {"embedding": vectors[0], "embeddingsByType": by_type, "inputTextTokenCount": tokens}
    document = {"id": "parity", "texts": body["texts"]}
    if body.get("embedding_types"):
        return document | {"response_type": "embeddings_by_type", "embeddings": {"float": vectors}}
    return document | {"response_type": "embeddings_floats", "embeddings": vectors}


def _openai_response_body(body: dict[str, Json], vectors: list[list[float]]) -> Json:
    is_base64 = body.get("encoding_format") == "base64"
    data = []
    for index, vector in enumerate(vectors):
        embedding = base64.b64encode(_pack_floats(vector)).decode() if is_base64 else vector
        data.append({"object": "embedding", "index": index, "embedding": embedding})
    tokens = mock_provider.count_tokens(body["input"])
    return {
        "object": "list",
        "data": data,
        "model": body.get("model"),
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }
