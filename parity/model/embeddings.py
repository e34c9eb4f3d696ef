"""Embeddings in each provider's spelling. A text always gets the same vector."""

import base64
import math
import random
import re
import struct
from collections.abc import Mapping, Sequence

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest
from parity.model.dialects import provider
from parity.model.dialects.content import without

_GEMINI = re.compile(r"/models/([^/:]+):(embedContent|batchEmbedContents)$")
# Of the providers' best-known models, since a store refuses a vector of another length.
_LENGTHS = {
    "3-large": 3072,
    "gemini-embedding": 3072,
    "embedding-004": 768,
    "nomic-embed": 768,
    "mxbai-embed-large": 1024,
}
_LENGTH = 1536
_MAX_LENGTH = 16_384
# In one request, as OpenAI has it.
_MAX_INPUTS = 2048
_MAX_NUMBERS = 4_000_000


def claims(path: str) -> bool:
    return path.endswith(("/embeddings", "/api/embed")) or bool(_GEMINI.search(path))


def embed(
    path: str, body: Json, scripted: Mapping[str, Sequence[float]]
) -> tuple[Json, list[dict[str, Json]]]:
    """The reply, and what was asked for each text. How texts are batched and numbers encoded is spelling."""
    try:
        asked = _read(path, body)
    except (AttributeError, LookupError, TypeError):
        raise BadRequest("The body does not have the shape of a request for embeddings.") from None
    if not all(_is_input(each["input"]) for each in asked):
        raise BadRequest("Each input must be a text, or a list of tokens.")
    if body.get("encoding_format") not in (None, "float", "base64"):
        raise BadRequest('"encoding_format" must be "float" or "base64".')
    lengths = [_length(each) for each in asked]
    if not 0 < len(asked) <= _MAX_INPUTS or sum(lengths) > _MAX_NUMBERS:
        raise BadRequest(f"Send from 1 to {_MAX_INPUTS} inputs, for at most {_MAX_NUMBERS:,} numbers.")
    vectors = [_vector(each["input"], size, scripted) for each, size in zip(asked, lengths, strict=True)]
    return _spell(path, body, vectors), asked


def _read(path: str, body: Json) -> list[dict[str, Json]]:
    if gemini := _GEMINI.search(path):
        return [_read_gemini(gemini[1], each) for each in body.get("requests", [body])]
    given = body["prompt" if path.endswith("/api/embeddings") else "input"]
    # A list of numbers is the tokens of one text.
    inputs = (
        given if isinstance(given, list) and not any(isinstance(each, int) for each in given) else [given]
    )
    return [without(body, "prompt", "encoding_format") | {"input": each} for each in inputs]


def _read_gemini(model: str, request: dict[str, Json]) -> dict[str, Json]:
    lengths = ("outputDimensionality", "output_dimensionality")
    parts = [part.get("text") or jsontext.canonical(part) for part in request["content"]["parts"]]
    return (
        without(request, "content", *lengths)
        | without({"model": model, "dimensions": request.get(lengths[0], request.get(lengths[1]))})
        | {"input": "".join(parts) or None}
    )


def _is_input(value: Json) -> bool:
    are_tokens = isinstance(value, list) and {type(each) for each in value} == {int}
    return are_tokens or isinstance(value, str)


def _length(asked: dict[str, Json]) -> int:
    usual = next((size for name, size in _LENGTHS.items() if name in str(asked.get("model"))), _LENGTH)
    if type(length := asked.get("dimensions", usual)) is not int or not 0 < length <= _MAX_LENGTH:
        raise BadRequest(f'"dimensions" must be a whole number from 1 to {_MAX_LENGTH}.')
    return length


def _vector(text: Json, length: int, scripted: Mapping[str, Sequence[float]]) -> list[float]:
    if isinstance(text, str) and text in scripted:
        numbers = [*scripted[text], *[0.0] * length][:length]
    else:
        draw = random.Random(jsontext.digest(text)).random
        numbers = [draw() - 0.5 for _ in range(length)]
        norm = math.hypot(*numbers)
        numbers = [each / norm for each in numbers]
    # In single precision, so that both encodings give the same numbers.
    return list(struct.unpack(f"<{length}f", _packed(numbers)))


def _packed(numbers: list[float]) -> bytes:
    return struct.pack(f"<{len(numbers)}f", *numbers)


def _spell(path: str, body: dict[str, Json], vectors: list[list[float]]) -> Json:
    if path.endswith(":embedContent"):
        return {"embedding": {"values": vectors[0]}}
    if path.endswith(":batchEmbedContents"):
        return {"embeddings": [{"values": each} for each in vectors]}
    if path.endswith("/api/embeddings"):
        return {"embedding": vectors[0]}
    if path.endswith("/api/embed"):
        return {"model": body.get("model"), "embeddings": vectors}
    is_packed, tokens = body.get("encoding_format") == "base64", provider.count_tokens(body["input"])
    spelled = (base64.b64encode(_packed(each)).decode() if is_packed else each for each in vectors)
    return {
        "object": "list",
        "data": [{"object": "embedding", "index": at, "embedding": each} for at, each in enumerate(spelled)],
        "model": body.get("model"),
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }
