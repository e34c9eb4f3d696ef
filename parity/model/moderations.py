"""OpenAI's moderations. A text is flagged only where the scenario says so."""

from collections.abc import Mapping, Sequence
from typing import get_args

from parity.base import Json
from parity.model.conversation import BadRequest
from parity.model.dialects import content
from parity.scenario.kinds import Category

_MAX_INPUTS = 2048


def claims(path: str) -> bool:
    return path.endswith("/moderations")


def moderate(body: Json, flagged: Mapping[str, Sequence[str]]) -> tuple[Json, list[dict[str, Json]]]:
    """The reply, and what was asked for each input. How texts are batched is spelling."""
    try:
        given = body["input"]
        # Several texts are as many inputs, but the parts of one message are one.
        are_texts = isinstance(given, list) and all(isinstance(each, str) for each in given)
        texts: list[str] = given if are_texts else [content.text(given)]
    except (AttributeError, LookupError, TypeError):
        raise BadRequest("The body does not have the shape of a request for moderation.") from None
    if not 0 < len(texts) <= _MAX_INPUTS:
        raise BadRequest(f"Send from 1 to {_MAX_INPUTS} inputs.")
    settings = {"model": "omni-moderation-latest"} | content.without(body)
    found = ({name for part, names in flagged.items() if part in text for name in names} for text in texts)
    reply = {"id": "modr-parity", "model": settings["model"], "results": [*map(_result, found)]}
    return reply, [settings | {"input": text} for text in texts]


def _result(found: set[str]) -> Json:
    names = get_args(Category)
    return {
        "flagged": bool(found),
        "categories": {name: name in found for name in names},
        "category_scores": {name: 0.99 if name in found else 0.0001 for name in names},
        "category_applied_input_types": {name: ["text"] for name in names},
    }
