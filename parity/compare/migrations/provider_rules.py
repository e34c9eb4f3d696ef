"""Which of the providers' rules an earlier release checked when it recorded a baseline."""

from parity.trace.model import Trace

_FIRST_WITH_SCHEMAS = 3
_LATER_RULES = ("prefill", "system_first", "schema_top_level", "empty_signature")
# Words of the objections by which an earlier rule now refuses more than it did.
_LATER_CASES = {
    "bad_call_id": "is longer than",
    "empty_content": "must go back",
    "tool_name": "is longer than",
    "signature_missing": "alias",
    "signature_altered": "alias",
}


def predates_rule(reference: Trace, rule: str, objection: str) -> bool:
    """Return whether the reference was recorded by a release that could not make this objection."""
    if reference.normalized is None or reference.normalized >= _FIRST_WITH_SCHEMAS:
        return False
    # A rule with a place after its name comes from the providers' schemas.
    if ":" in rule or rule in _LATER_RULES:
        return True
    return rule in _LATER_CASES and _LATER_CASES[rule] in objection
