"""Comparing with traces that an earlier release normalized, under its own rules.

What the older rules masked is gone, so the newer trace is downgraded to them. Secrets are the exception:
they are hidden in the older trace.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from parity.base import Json, jsontext
from parity.compare.migrations.provider_calls import without_provider_calls
from parity.compare.migrations.requests import reduce_requests
from parity.compare.migrations.services import as_under_rules_2
from parity.compare.normalize import RULES_VERSION, IdNumberer, rewrite, sent_secrets
from parity.trace.id_numbering import IdNumbering
from parity.trace.masking import UserRulesMasker
from parity.trace.model import RunMetadata, Trace
from parity.trace.placeholders import strip_placeholder_details

_FIRST_TO_HIDE_SECRETS = 3
_FIRST_TO_MASK_FRACTIONS = 3
_MASKED_FRACTION = re.compile(r"(<TIMESTAMP(?:[^<>]* as unix ms[^<>]*)?>)\.<MASKED>")
_PARAMS_UNREAD_BY_RULES_1 = ("cache_control", "anthropic-beta", "system_names")


def has_known_rules(trace: Trace) -> bool:
    """Return whether this release knows the rules that normalized a trace."""
    return trace.normalized in (None, RULES_VERSION, *_DOWNGRADES)


def with_secrets_hidden(trace: Trace, supplied: Json, given: Iterable[str] = ()) -> Trace:
    """Return the trace with its credentials hidden. The older rules hid only those from `pass_env`."""
    if _rules_version(trace) >= _FIRST_TO_HIDE_SECRETS:
        return trace
    document = trace.to_document(with_all_metadata=True)
    rewrite(document, UserRulesMasker(supplied=supplied, secrets=sent_secrets(trace, given)))
    return Trace.model_validate(document)


def without_masked_fractions(trace: Trace) -> Trace:
    """Drop the fraction of a time in milliseconds, which the older rules left for a mask to hide."""
    if _rules_version(trace) >= _FIRST_TO_MASK_FRACTIONS:
        return trace
    text = jsontext.dumps(trace.to_document(with_all_metadata=True))
    shortened, count = _MASKED_FRACTION.subn(r"\1", text)
    return Trace.model_validate(jsontext.loads(shortened)) if count else trace


def downgrade_to_oldest_rules(traces: Sequence[Trace]) -> list[Trace]:
    """Return the traces under the oldest of their rules, or unchanged if the rules of one are unknown."""
    if not all(map(has_known_rules, traces)):
        return list(traces)
    oldest = min(map(_rules_version, traces))
    return [_downgrade(trace, oldest) for trace in traces]


def _rules_version(trace: Trace) -> int:
    return trace.normalized or RULES_VERSION


def _downgrade(trace: Trace, target: int) -> Trace:
    for version in reversed(range(target, _rules_version(trace))):
        trace = _DOWNGRADES[version](trace).model_copy(update={"normalized": version})
    return trace


class _BarePlaceholders(IdNumberer):
    """A rewriter that strips the details from placeholders, and numbers the ids anew."""

    def __init__(self) -> None:
        super().__init__()
        self._uuids = IdNumbering()

    def text(self, text: str, facet: str, key: str | None = None) -> str:
        return super().text(strip_placeholder_details(text, self._uuid_placeholder), facet, key)

    def _uuid_placeholder(self, value: str) -> str:
        # Its number is above every number that a run gives, until all are numbered anew.
        return self._uuids.placeholder("UUID", value).replace(":", ":99999")


def _to_rules_2(trace: Trace) -> Trace:
    """Return a trace as the second rules gave it, which recorded less."""
    document = without_provider_calls(trace).to_document(with_all_metadata=True)
    as_under_rules_2(document)
    reduce_requests(document)
    _reduce_tracebacks(document)
    return Trace.model_validate(document)


def _reduce_tracebacks(document: dict[str, Json]) -> None:
    """Keep only the last errors of turns, less those of Node's plain `Error`, which these rules missed."""
    runtimes = document.pop("printed_errors", {})
    if "node_or_jvm" in runtimes:
        errors = document.get("tracebacks", [])
        document["tracebacks"] = [error for error in errors if re.search(r".(Error|Exception)\b", error)]


def _to_rules_1(trace: Trace) -> Trace:
    """Return a trace as the first rules gave it: with bare placeholders, and less of each request."""
    document = trace.to_document()
    document.pop("aside", None)
    rewrite(document, _BarePlaceholders())

    for request in document.get("requests", []):
        request.pop("empty_replies", None)
        for message in request.get("added", []):
            message.update(name=None, phase=None)

    for key in _PARAMS_UNREAD_BY_RULES_1:
        document.get("request_params", {}).pop(key, None)
    later_settings = [
        setting
        for setting in document.get("later_settings", [])
        if setting["name"] not in _PARAMS_UNREAD_BY_RULES_1
    ]

    tools = list(document.get("tool_schemas", {}).values())
    tools += [setting.get("value") for setting in later_settings if setting["facet"] == "tool_schemas"]
    for tool in tools:
        if isinstance(tool, dict) and tool.get("strict") is False:
            del tool["strict"]

    document["later_settings"] = later_settings
    document["aside"] = RunMetadata(unknown_paths=trace.aside.unknown_paths)
    return Trace.model_validate(document)


# For each older version: from a trace of the next version to the one that its own rules would have given.
_DOWNGRADES: dict[int, Callable[[Trace], Trace]] = {1: _to_rules_1, 2: _to_rules_2}
