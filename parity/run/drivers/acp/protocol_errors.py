"""Checking an agent's messages, as they were sent, against the schema of the Agent Client Protocol."""

import re

from parity.base import Json, jsontext
from parity.scenario.provider_schemas import Checker, Problem, table

_TYPE_NAMES = {dict: "an object", list: "a list", str: "a string", bool: "a boolean", type(None): "null"}
_MAX_VALUE_LENGTH = 60


def errors_in(method: str, value: Json) -> list[str]:
    """Say how the result or the parameters of a method break its schema. A list's indexes are left out."""
    shape = table("acp").roots.get(method)
    # Earlier versions of the protocol answer with null where there is nothing to say.
    if shape is None or (value is None and not shape.objects[0].required):
        return []
    subject = method
    update = value.get("update") if isinstance(value, dict) else None
    if isinstance(update, dict) and isinstance(update.get("sessionUpdate"), str):
        subject += f" {update['sessionUpdate'][:_MAX_VALUE_LENGTH]}"
    return [f"{subject}: {_described(problem)}" for problem in Checker().check(value, shape)]


def _described(problem: Problem) -> str:
    place = re.sub(r"\[\d+\]", "[]", problem.place) or "it"
    if problem.kind == "missing_field":
        return f"{place} is missing"
    if problem.kind == "unknown_value":
        return f"{place} cannot be {jsontext.dumps(problem.value[:_MAX_VALUE_LENGTH])}"
    return f"{place} cannot be {_TYPE_NAMES.get(type(problem.value), 'this number')}"
