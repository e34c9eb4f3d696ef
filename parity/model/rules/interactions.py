"""The rules by which Google refuses an Interactions request, as far as its SDK tells.

The sources are files in google/genai/_gaos/types/interactions/
"""

from collections.abc import Iterator

from parity.model.rules import gemini
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import locate


def check(request: CheckedRequest) -> Iterator[Objection]:
    yield from gemini.check_key(request)
    for place, step in locate(request.body.get("input"), "input"):
        if step.get("type") == "function_call":
            # functioncallstep.py
            if not step.get("id") and not request.exemptions.allow_call_id(""):
                yield "bad_call_id", f"The id of {place} is missing."
            is_object = isinstance(step.get("arguments"), dict)
            if not is_object and not request.exemptions.allow_non_object_arguments():
                yield "arguments_type", f"The arguments of {place} are not an object."
        # functionresultstep.py
        if step.get("type") == "function_result" and not {"call_id", "result"} <= step.keys():
            yield "missing_field", f"The result in {place} has no call_id, or no result."
