"""OpenAI's moderations endpoint. A text is flagged only where the scenario says so."""

from collections.abc import Mapping, Sequence
from typing import get_args

from parity.base import Json
from parity.model.conversation import BadRequest
from parity.model.dialects import content
from parity.model.dialects.json_fields import SHAPE_ERRORS, without
from parity.scenario.enums import ModerationCategory

_MAX_INPUTS = 2048


def handles(path: str) -> bool:
    return path.endswith("/moderations")


def moderate(body: Json, flagged: Mapping[str, Sequence[str]]) -> tuple[Json, list[dict[str, Json]]]:
    """Return the response body, and each input with its settings.

    `flagged` maps a phrase to its categories. Inputs are listed one by one, since batching is not behaviour.
    """
    try:
        given = body["input"]
        # Several texts are as many inputs, but the parts of one message are one input.
        is_batch = isinstance(given, list) and all(isinstance(each, str) for each in given)
        texts: list[str] = given if is_batch else [content.text(given)]
    except SHAPE_ERRORS:
        raise BadRequest("The body does not have the shape of a request for moderation.") from None
    if not 0 < len(texts) <= _MAX_INPUTS:
        raise BadRequest(f"Send from 1 to {_MAX_INPUTS} inputs.")
    settings = {"model": "omni-moderation-latest"} | without(body)
    parts = given if isinstance(given, list) else []
    beside_texts = [
        without(part, "type", "text") for part in parts if isinstance(part, dict) and "text" in part
    ]
    if any(beside_texts):
        settings["extra"] = {"parts": beside_texts}
    results = [_result(text, flagged) for text in texts]
    response = {"id": "modr-parity", "model": settings["model"], "results": results}
    return response, [settings | {"input": text} for text in texts]


def _result(text: str, flagged: Mapping[str, Sequence[str]]) -> Json:
    found: set[str] = set()
    for phrase, categories in flagged.items():
        if phrase in text:
            found.update(categories)
    names = get_args(ModerationCategory)
    return {
        "flagged": bool(found),
        "categories": {name: name in found for name in names},
        "category_scores": {name: 0.99 if name in found else 0.0001 for name in names},
        "category_applied_input_types": {name: ["text"] for name in names},
    }
