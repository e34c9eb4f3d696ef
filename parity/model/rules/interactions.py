"""The rules by which Google refuses an Interactions request, as far as its SDK tells."""

from collections.abc import Iterator
from functools import partial

from parity.model.rules import gemini
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import as_dict, as_str, locate
from parity.model.rules.schema_check import as_objections, is_optional_null, rule_for
from parity.scenario.provider_schemas import Checker, Problem, table


def check(request: CheckedRequest) -> Iterator[Objection]:
    yield from gemini.check_key(request)
    shape = table("interactions").roots["agent_request" if request.body.get("agent") else "request"]
    problems = Checker(is_optional_null).check(request.body, shape)
    yield from as_objections(request, problems, partial(_rule_for, request))
    for place, step in locate(request.body.get("input"), "input"):
        lacks_id = step.get("type") == "function_call" and not step.get("id")
        if lacks_id and not request.exemptions.allow_call_id(""):
            yield "bad_call_id", f"The id of {place} is missing."


def _rule_for(request: CheckedRequest, problem: Problem) -> str | None:
    step_type = as_str(as_dict(problem.holder).get("type"))
    match step_type, problem.path[-1]:
        case "function_call", "id" if not problem.value:
            return None
        case "function_call", "arguments":
            return None if request.exemptions.allow_non_object_arguments() else "arguments_type"
        case "function_result", ("call_id" | "result") if problem.kind == "missing_field":
            return "missing_field"
    return rule_for(problem, {})
