"""Checks a request, as it was sent, against its provider's schema, and words the problems as objections."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import as_dict, as_list
from parity.scenario.provider_schemas import MapKey, Problem, Shape, table
from parity.scenario.provider_schemas.checker import path_as_text

# Gives the rule that a problem breaks, or None where a hand-written rule sees to that place.
Naming: TypeAlias = Callable[[Problem], str | None]

# A request that breaks more rules than this is wrong as a whole.
_MAX_RULES = 200
# An object of the wrong kind has all the wrong fields, which is one fault.
_RULES_FOR_WHOLE_OBJECTS = ("content_type", "tool_shape", "unknown_role")
# A name that is not like this may be an id or a secret, and would differ from run to run.
_PLAIN_NAME = re.compile(r"[A-Za-z_$-]{1,50}\d{0,2}")
_INDEX = re.compile(r"\[\d+\]")
# The types of parts and tools that a port between dialects is likely to keep.
_OPENAI_TYPES = ("text", "image_url", "input_text", "input_image", "input_file", "output_text", "function")
_MAX_VALUES_SHOWN = 6
_TYPE_WORDS = {
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}


def general_place(problem: Problem) -> str:
    """Return a problem's place without its indexes, such as `messages[].role`."""
    return _INDEX.sub("[]", _place(problem))


def rule_for(problem: Problem, rules_by_place: Mapping[str, str | None]) -> str | None:
    """Return the rule that has a name of its own for a problem's place, or else the kind with the place.

    With the place in it, a second unknown field is another objection than the first.
    """
    place = general_place(problem)
    return rules_by_place.get(place, f"{problem.kind}:{place}")


def is_optional_null(problem: Problem) -> bool:
    """Return whether the problem is only that an optional field is null."""
    if problem.kind != "wrong_type" or problem.value is not None or problem.holder_type is None:
        return False
    name = problem.path[-1]
    return isinstance(name, str) and name not in problem.holder_type.required


def as_objections(request: CheckedRequest, problems: list[Problem], naming: Naming) -> Iterator[Objection]:
    named = [(naming(problem), problem) for problem in problems]
    wrong_objects = {problem.path[:-1] for rule, problem in named if rule in _RULES_FOR_WHOLE_OBJECTS}
    broken: set[str] = set()
    for rule, problem in named:
        if rule is None or rule in broken:
            continue
        if request.is_for_other_provider and _may_be_an_extension(problem, rule):
            continue
        is_general = ":" in rule
        if is_general and problem.path[:-1] in wrong_objects:
            continue
        if is_general and request.exemptions.allow_any_reply() and _is_within_reply(request, problem):
            continue
        yield rule, _sentence(problem)
        broken.add(rule)
        if len(broken) == _MAX_RULES:
            return


def _may_be_an_extension(problem: Problem, rule: str) -> bool:
    """Return whether a compatible provider may take this. None takes what a port kept of another dialect."""
    if problem.kind == "unknown_field":
        return problem.place not in table("chat").at("request").objects[0].fields
    if problem.kind == "unknown_value" and problem.path[-1] == "type":
        return problem.value not in _OPENAI_TYPES
    return ":" in rule


def _is_within_reply(request: CheckedRequest, problem: Problem) -> bool:
    """Return whether a problem lies in an entry of the history that the model wrote."""
    if len(problem.path) < 2 or problem.path[0] not in ("messages", "input", "contents"):
        return False
    entries = as_list(request.body.get(str(problem.path[0])))
    index = problem.path[1]
    if not isinstance(index, int) or index >= len(entries):
        return False
    entry = as_dict(entries[index])
    if "role" in entry or problem.path[0] != "input":
        return entry.get("role") in ("assistant", "model")
    kind = str(entry.get("type"))
    return not kind.endswith(("_call_output", "function_result", "user_input"))


def _place(problem: Problem) -> str:
    """Return a problem's place, with `*` for each name that the agent chose freely."""
    steps: list[str | int] = []
    for step in problem.path:
        is_plain = isinstance(step, int) or (_PLAIN_NAME.fullmatch(step) and not isinstance(step, MapKey))
        steps.append(step if is_plain else "*")
    return path_as_text(tuple(steps))


def _sentence(problem: Problem) -> str:
    place = _place(problem)
    if problem.kind == "unknown_field":
        return f"The request has {place}, a field that the provider's schema lacks."
    if problem.kind == "missing_field":
        return f"The request lacks {place}, which is required."
    if problem.shape is None:
        return f"The object at {place} does not have exactly one field."
    if problem.value is None:
        return f"The value of {place} is null, and not {_expected(problem.shape)}."
    return f"The value of {place} is not {_expected(problem.shape)}."


def _expected(shape: Shape) -> str:
    words = [word for scalar, word in _TYPE_WORDS.items() if scalar in shape.scalars]
    if len(shape.values) > _MAX_VALUES_SHOWN:
        words.append("one of the values that the provider's schema has")
    else:
        words += [f'"{value}"' for value in sorted(shape.values)]
    if shape.item:
        words.append("a list")
    if shape.objects or shape.map_value:
        words.append("an object")
    return " or ".join(words)
