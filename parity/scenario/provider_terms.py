"""The reasons and the types of items that each provider has, as its SDK's types give them.

A step may name any of them. The tables are read only for a step that does.
"""

from collections import defaultdict, deque
from collections.abc import Collection
from functools import cache

from parity.base import Json, jsontext
from parity.base.errors import suggestion
from parity.scenario.provider_schemas import Api, Checker, ObjectType, Problem, Shape, table
from parity.scenario.required_fields import with_required_fields

# By dialect. Anthropic's beta types include its others. Ollama has no such lists.
_APIS: dict[str, Api] = {
    "chat": "chat",
    "responses": "responses",
    "anthropic": "anthropic_beta",
    "gemini": "gemini",
    "interactions": "interactions",
    "bedrock": "bedrock",
}
_INCOMPLETE_REASON = "response.incomplete_details.reason"
_FAILURE_CODE = "response.error.code"
_FINISH_PLACES = {
    "chat": ["response.choices[].finish_reason"],
    "responses": ["response.status", _INCOMPLETE_REASON, _FAILURE_CODE],
    "anthropic": ["response.stop_reason"],
    "gemini": ["response.candidates[].finishReason"],
    "interactions": ["response.status"],
    "bedrock": ["response.stopReason"],
}
_ITEM_PLACES = {
    "responses": "response.output[]",
    "anthropic": "response.content[]",
    "gemini": "response.candidates[].content.parts[]",
    "interactions": "response.steps[]",
    "bedrock": "response.output.message.content[]",
}
# An agent carries these out. A step makes them only with `call`, which the safety checks see.
CLIENT_CALLS = frozenset(
    (
        "function_call",
        "custom_tool_call",
        "computer_call",
        "local_shell_call",
        "shell_call",
        "apply_patch_call",
        "tool_use",
        "functionCall",
        "toolUse",
    )
)


@cache
def finish_reasons(dialect: str) -> frozenset[str]:
    """Return the provider's own words for how a reply ends."""
    places = _FINISH_PLACES.get(dialect, [])
    return frozenset(value for place in places for value in table(_APIS[dialect]).at(place).values)


def incomplete_reasons() -> frozenset[str]:
    """Return the reasons for which a Responses object is incomplete."""
    return table("responses").at(_INCOMPLETE_REASON).values


def failure_codes() -> frozenset[str]:
    """Return the codes with which a Responses object fails."""
    return table("responses").at(_FAILURE_CODE).values


def block_reasons(dialect: str) -> frozenset[str]:
    """Return the reasons for which the provider blocks a prompt, and sends no reply."""
    if dialect != "gemini":
        return frozenset()
    return table("gemini").at("response.promptFeedback.blockReason").values


@cache
def item_types(dialect: str) -> dict[str, ObjectType]:
    """Return the types of the items, blocks, parts or steps that a reply is made of, by name."""
    if dialect not in _ITEM_PLACES:
        return {}
    shape = table(_APIS[dialect]).at(_ITEM_PLACES[dialect])
    tagged = shape.variants()
    if tagged:
        return tagged
    # Gemini and Bedrock have one object, with a field for each type.
    [union] = shape.objects
    return {name: field.objects[0] for name, field in union.fields.items() if field.objects}


@cache
def optional_fields(dialect: str) -> dict[str, list[str]]:
    """Return the edits that the provider's types allow, by a field's path, such as `delta.role`."""
    if dialect not in _APIS:
        return {}
    roots = table(_APIS[dialect]).roots
    in_events = _holders(roots["event"])
    everywhere = _holders(roots["event"], roots["response"])
    actions = {}
    for path, holders in sorted(everywhere.items()):
        name = path.rpartition(".")[2]
        allowed = {
            "omit": all(name not in each.required for each in holders),
            "set_null": all("null" in each.fields[name].scalars for each in holders),
            "delay": path in in_events and all(name not in each.required for each in in_events[path]),
        }
        actions[path] = [action for action, is_allowed in allowed.items() if is_allowed]
    return actions


def _holders(*roots: Shape) -> dict[str, list[ObjectType]]:
    """Return the types that have each field, by the field's name behind that of the field above it."""
    holders = defaultdict(list)
    found = deque(("", each) for root in roots for each in root.objects)
    seen = set(found)
    while found:
        above, holder = found.popleft()
        for name, shape in holder.fields.items():
            if above:
                holders[f"{above}.{name}"].append(holder)
            for inner in [*shape.objects, *(shape.item.objects if shape.item else [])]:
                if (name, inner) not in seen:
                    seen.add((name, inner))
                    found.append((name, inner))
    return holders


def check_finish(finish: str, common: Collection[str]) -> None:
    """Raise ValueError unless some provider has this reason."""
    if not any(finish in finish_reasons(dialect) for dialect in _APIS):
        known = {*common, *(reason for dialect in _APIS for reason in finish_reasons(dialect))}
        raise ValueError(_unknown_value(finish, known))


def check_block_reason(reason: str) -> str:
    known = block_reasons("gemini")
    if reason not in known:
        raise ValueError(_unknown_value(reason, known))
    return reason


def check_item(name: str, fields: dict[str, Json]) -> None:
    """Raise ValueError unless some provider has this type of item, with these fields."""
    if name in CLIENT_CALLS or fields.get("execution") == "client":
        raise ValueError(f'an agent would run this "{name}". Write it as a "call" of the tool')
    complaints = []
    for dialect in _ITEM_PLACES:
        if name in item_types(dialect):
            _, problems = _completed(dialect, name, fields, {})
            if not problems:
                return
            complaints.append(_describe(problems[0]))
    if complaints:
        raise ValueError(complaints[0])
    known = {known_name for dialect in _ITEM_PLACES for known_name in item_types(dialect)}
    raise ValueError(f"no provider has the item {_quoted(name)}. {suggestion(name[:100], known)}")


def complete_item(
    dialect: str, name: str, fields: dict[str, Json], ids: dict[str, Json]
) -> dict[str, Json] | None:
    """Return the fields with all that are required, or None if the provider has no item that they fit."""
    if name not in item_types(dialect):
        return None
    completed, problems = _completed(dialect, name, fields, ids)
    return None if problems else completed


def fitting_fields(dialect: str, name: str, offered: dict[str, Json]) -> dict[str, Json]:
    """Return those of the `offered` fields that an item of this type can have."""
    return {
        key: value
        for key, value in offered.items()
        if key != "execution" and complete_item(dialect, name, {key: value}, {}) is not None
    }


def _completed(
    dialect: str, name: str, fields: dict[str, Json], ids: dict[str, Json]
) -> tuple[dict[str, Json], list[Problem]]:
    item_type = item_types(dialect)[name]
    shape = Shape(table(_APIS[dialect]), [item_type.name])
    completed = with_required_fields(fields, item_type, ids)
    return completed, Checker().check(completed, shape, ("fields",))


def _describe(problem: Problem) -> str:
    place = jsontext.dumps(problem.place)
    if problem.kind == "unknown_field" and problem.holder_type:
        key = str(problem.path[-1])
        return f"{place} is unknown. {suggestion(key[:100], problem.holder_type.fields)}"
    if problem.kind == "unknown_value" and problem.shape:
        return f"{place} has an {_unknown_value(problem.value, problem.shape.values)}"
    return f"{place} cannot be {jsontext.dumps(problem.value)[:60]}. {_expected(problem.shape)}"


def _expected(shape: Shape | None) -> str:
    if shape is None:
        return "Give exactly one of its keys."
    kinds = sorted(shape.scalars | shape.values)
    if shape.item:
        kinds.append("list")
    if shape.objects or shape.map_value:
        kinds.append("object")
    return f"Give one of: {', '.join(kinds)}."


def _unknown_value(value: str, known: Collection[str]) -> str:
    return f"unknown value {_quoted(value)}. {suggestion(value[:100], known)}"


def _quoted(text: str) -> str:
    return jsontext.dumps(text[:60])
