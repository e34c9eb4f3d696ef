"""What Google refuses in Interactions, as far as its SDK tells: google/genai/_gaos/types/interactions/"""

from collections.abc import Iterator

from parity.model.rules import gemini
from parity.model.rules.case import Case, Objection, placed


def check(case: Case) -> Iterator[Objection]:
    yield from gemini.key(case)
    for place, step in placed(case.body.get("input"), "input"):
        if step.get("type") == "function_call":
            # functioncallstep.py
            if not step.get("id") and not case.excuses.call_id(""):
                yield "bad_call_id", f"The id of {place} is missing."
            if not isinstance(step.get("arguments"), dict) and not case.excuses.arguments():
                yield "arguments_type", f"The arguments of {place} are not an object."
        # functionresultstep.py
        if step.get("type") == "function_result" and not {"call_id", "result"} <= step.keys():
            yield "missing_field", f"The result in {place} has no call_id, or no result."
