"""What only the baselines from earlier releases need. Every function here is pure."""

from collections.abc import Iterable

from parity.base import Json, jsontext
from parity.base.validation import to_plain_data
from parity.compare.diff import diff
from parity.compare.migrations.traces import downgrade_to_oldest_rules, has_known_rules, with_secrets_hidden
from parity.compare.normalize import ensure_normalized
from parity.scenario.enums import OWN_PREFIX
from parity.scenario.model import Scenario
from parity.trace.model import Trace


def as_recorded(scenario: Scenario, baseline: Trace) -> Scenario:
    """Return the scenario as it was when the baseline was recorded.

    The first baselines of built-in scenarios were recorded with no prefix to the files' names.
    """
    digest = (baseline.recorded_from or {}).get("scenario")
    if scenario.origin != "built-in" or digest == jsontext.digest(scenario.behaviour()):
        return scenario
    text = jsontext.dumps(to_plain_data(scenario)).replace(OWN_PREFIX, "")
    unprefixed = Scenario.model_validate(jsontext.loads(text))
    return unprefixed if digest == jsontext.digest(unprefixed.behaviour()) else scenario


def is_same_under_older_rules(baseline: Trace, trace: Trace, supplied: Json) -> bool:
    """Return whether the baseline is from other normalizing rules, and shows what the new trace does.

    A later release also records more facets, so only those that the baseline has are compared.
    """
    if baseline.normalized in (None, trace.normalized) or not has_known_rules(baseline):
        return False
    traces = ensure_normalized([baseline, trace], supplied)
    traces = [with_secrets_hidden(each, supplied) for each in traces]
    before, after = downgrade_to_oldest_rules(traces)
    return not diff(before, after).findings


def holds_credential(baseline: Trace, supplied: Json, given_secrets: Iterable[str]) -> bool:
    """Return whether the baseline is from rules that stored credentials in clear, and has one."""
    return with_secrets_hidden(baseline, supplied, given_secrets) != baseline
