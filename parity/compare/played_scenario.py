"""The scenario that a trace carries, so that two traces alone get the verdict of `parity run`.

It holds only what a verdict needs. A scenario may have data that its run never showed, such as a file with a
password, and that must not get into a trace which is shared.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

from parity.base import Json, jsontext
from parity.base.secret_masking import Secrets
from parity.base.validation import parse_json, to_plain_data, validate
from parity.scenario.model import Scenario
from parity.trace.masking import scalars
from parity.trace.model import Played, Trace

_LEFT_OUT = "…"
_KEYS_THAT_ARE_KEPT = (
    "requires",
    "prompt",
    "model",
    "permissions",
    "turns",
    "conversations",
    "expect",
    "only_if",
    "may_fail",
    "max_requests",
)
# The keys whose values a person types, which a screen may not echo.
_TYPED_KEYS = ("type", "line")
_KEYS_OF_FREE_DATA = ("args", "fields", "headers", "body")
_SOURCE = '"played" in a trace'


def describe_played(
    scenario: Scenario, trace: Trace, ignore: Sequence[str], secrets: Secrets, redact: Callable[[str], str]
) -> Played | None:
    """Return what the trace of a run is to carry. A run against a real model has no script to be held to."""
    if scenario.tier == "live" or (scenario.tier == "cassette" and not scenario.steps):
        return None
    document = _Excerpt(trace, secrets, redact).of(scenario)
    digest = jsontext.digest(scenario.behaviour())
    return Played(digest=digest, scenario=jsontext.dumps(document), ignore=list(ignore))


def played_scenario(trace: Trace) -> Scenario | None:
    """Return the scenario that a trace carries, if it carries one."""
    if trace.played is None:
        return None
    return validate(Scenario, parse_json(trace.played.scenario, _SOURCE), _SOURCE)


def common_scenario(reference: Trace, candidate: Trace) -> Scenario | None:
    """Return the scenario that both traces are runs of, as far as they show it, or else None.

    A run by an earlier release carries none, and is taken to be of the other's. The candidate's counts,
    since the reference may have been stored before `expect` was last changed.
    """
    if not (reference.is_run and candidate.is_run):
        return None
    if reference.played and candidate.played and reference.played.digest != candidate.played.digest:
        return None
    return played_scenario(candidate) or played_scenario(reference)


class _Excerpt:
    """Cuts a scenario down to what a verdict needs, with no secret that the run's trace does not show."""

    def __init__(self, trace: Trace, secrets: Secrets, redact: Callable[[str], str]) -> None:
        self._trace = trace
        self._secrets = secrets
        self._redact = redact

    def of(self, scenario: Scenario) -> dict[str, Json]:
        whole = to_plain_data(scenario)
        kept = {key: whole[key] for key in _KEYS_THAT_ARE_KEPT if key in whole}
        for turn in kept.get("turns") or [kept]:
            turn.setdefault("model", [])
        kept |= {key: whole[key] for key in ("stdin", "terminal", "browser") if key in whole}
        if scenario.own_tools and scenario.requires:
            kept["own_tools"] = "any"
        if "failure" in scenario.tags:
            kept["tags"] = ["failure"]
        if scenario.origin != "user":
            kept["origin"] = scenario.origin
        if scenario.setup:
            kept["setup"] = [[_LEFT_OUT]]
        if scenario.probes:
            kept["probes"] = dict.fromkeys(scenario.probes, _LEFT_OUT)
        if scenario.files:
            kept["files"] = {path: self._file_text(scenario, path) for path in scenario.files}
        for turn in [kept, *kept.get("turns", [])]:
            for key in turn.keys() & {"stdin", "terminal", "browser"}:
                turn[key] = [self._without_unseen_input(entry) for entry in turn[key]]
        return {key: self._without_secrets(value) for key, value in kept.items()}

    def _file_text(self, scenario: Scenario, path: str) -> str:
        text = scenario.files[path].content().decode("utf-8", "replace")
        expected = [expect.files.get(path) for expect in (scenario.expect, scenario.only_if) if expect]
        return text if text in expected or self._is_shown(text) else _LEFT_OUT

    def _without_unseen_input(self, entry: dict[str, Json]) -> dict[str, Json]:
        unseen = [key for key in _TYPED_KEYS if key in entry and not self._is_shown(entry[key])]
        return entry | dict.fromkeys(unseen, _LEFT_OUT)

    def _without_secrets(self, value: Json, name: str | None = None) -> Json:
        """Hide the secrets in a value. `name` is its key, where that is the user's and may mark a secret."""
        if isinstance(value, dict):
            hidden = {}
            for key, item in value.items():
                is_users_data = name is not None or key in _KEYS_OF_FREE_DATA
                hidden[self._redact(key)] = self._without_secrets(item, key if is_users_data else None)
            return hidden
        if isinstance(value, list):
            return [self._without_secrets(item, name) for item in value]
        if isinstance(value, str) and value != _LEFT_OUT:
            return self._secrets.hide(self._redact(value), name or "", self._is_shown)
        return value

    def _is_shown(self, text: str) -> bool:
        return text in self._shown

    @cached_property
    def _shown(self) -> str:
        return "\n".join(scalars(self._trace.to_document(), ""))
