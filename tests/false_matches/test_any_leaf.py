"""One leaf of a real request is changed, added or removed. That fails, or the table of exceptions lists it.

The providers' rules are left out of the traces here, so that the comparison alone has to see each change.
"""

import copy
import json
import re
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from parity.compare.diff import diff
from parity.compare.exceptions import Allowed
from parity.config.agent import AgentTraits
from parity.model.player import Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.run.observe.model_requests import trace_exchanges
from parity.scenario.model import Scenario
from parity.trace.masking import Masker
from tests.false_matches.sdk_requests import STEPS, requests_of
from tests.model.clients import CLIENTS, PROMPT
from tests.trace.strategies import at, places

SCENARIO = Scenario(prompt=PROMPT, model=STEPS)
KINDS = pytest.mark.parametrize("kind", CLIENTS, ids=lambda kind: kind.name)
GONE = object()
# What may be done to a leaf, written as "path verb", without failing. Indexes are left out of the path.
EXCEPTIONS = {
    Allowed.CALL_ID: [r"(^input|functionCall|tool_calls)\.id (added|changed)"],
    Allowed.STORED_REASONING: [r"^contents\.parts\.text removed from a thought", r"summary\.text removed"],
    Allowed.SCHEMA_LABEL: [r"[sS]chema\.title (changed|removed)"],
    Allowed.SCHEMA_FORM: [r"(parameters|[sS]chema|json|^format)\.type removed"],
    Allowed.IMPLIED_FIELD: [
        r"^systemInstruction\.role ",
        r"(tools|tool_calls|^input|source)\.type removed",
        r"^contents\.role removed",
    ],
    Allowed.TRANSPORT: [r"^stream (changed|removed)"],
    Allowed.BLANK_FIELD: [r" removed while blank"],
    Allowed.ECHOED_FIELD: [
        r"^input\.(id|status) (changed|removed)",
        r"(^input\.name|functionResponse\.name|tool_name) removed",
        r"functionCall\.id removed",
    ],
    Allowed.SPELLED_DEFAULT: [r"^n removed", r"^include removed"],
    Allowed.OUTPUT_SCHEMA_NAME: [r"(json_schema|text\.format)\.name (changed|removed)"],
    Allowed.SESSION_LABEL: [r"^(prompt_cache_key|metadata\.session) changed"],
}


def trace_of(requests):
    player = Player(ToolMap({}, {}))
    player.begin_turn(Script(SCENARIO.steps, max_requests=5))
    for request in requests:
        player.answer("POST", request.path, request.headers, json.dumps(request.body).encode())
    trace = trace_exchanges(player.exchanges, SCENARIO, AgentTraits(), Masker())
    return trace.model_copy(update={"provider_refuses": None})


@cache
def sound_trace(kind):
    return trace_of(requests_of(kind))


def level_of(kind, **changes):
    """Return the worst level of the findings when the last request is changed so."""
    *earlier, last = requests_of(kind)
    findings = diff(sound_trace(kind), trace_of([*earlier, replace(last, **changes)])).findings
    return min((finding.level for finding in findings), default="equal")


def with_leaf(body, path, value):
    body = copy.deepcopy(body)
    if value is GONE:
        del at(body, path[:-1])[path[-1]]
    else:
        at(body, path[:-1])[path[-1]] = value
    return body


def describe(body, path, value):
    parent = at(body, path[:-1])
    place = ".".join(part for part in path if isinstance(part, str))
    if isinstance(parent, dict) and path[-1] not in parent:
        return f"{place} added"
    # A field is as good as gone once it is blank.
    if value is not GONE and (value or not isinstance(parent[path[-1]], str)):
        return f"{place} changed"
    if parent[path[-1]] in (None, "", []):
        return f"{place} removed while blank"
    if isinstance(parent, dict) and parent.get("thought"):
        return f"{place} removed from a thought"
    return f"{place} removed"


def fault_in(kind, path, value):
    """Return what is wrong with the verdict on one change, or None if it is as the table says."""
    body = requests_of(kind)[-1].body
    change = describe(body, path, value)
    level = level_of(kind, body=with_leaf(body, path, value))
    if level == "fail":
        return None
    is_listed = any(re.search(pattern, change) for patterns in EXCEPTIONS.values() for pattern in patterns)
    return None if is_listed else f"{change}: {level}"


def leaves(body):
    return [path for path in places(body) if path and not is_container(at(body, path))]


def objects(body):
    return [path for path in places(body) if isinstance(at(body, path), dict)]


def is_container(value):
    return isinstance(value, dict | list) and bool(value)


def another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    return f"x{value}" if isinstance(value, str) else "x"


@KINDS
def test_the_same_requests_give_no_finding(kind):
    assert level_of(kind) == "equal"


@KINDS
def test_every_leaf_is_changed_and_removed_and_every_object_gains_one(kind):
    body = requests_of(kind)[-1].body
    changes = [(path, another(at(body, path))) for path in leaves(body)]
    changes += [(path, GONE) for path in leaves(body)]
    changes += [((*path, "unheard_of"), "x") for path in objects(body)]
    assert len(changes) > 100
    faults = {fault_in(kind, path, value) for path, value in changes} - {None}
    assert not faults, "\n".join(sorted(faults))


VALUES = st.sampled_from([0, 7, 0.25, True, False, "", "other", [], ["other"], {}, {"other": 1}])
# Keys that mean something in another place or dialect, and so are the likeliest to be read by mistake.
KEYS = st.sampled_from(
    ["extra_content", "signature", "metadata", "cache", "title2", "thought2", "url", "data", "text", "role"]
)


@KINDS
@given(data=st.data())
def test_any_value_is_put_in_any_place(kind, data):
    body = requests_of(kind)[-1].body
    value = data.draw(VALUES)
    if data.draw(st.booleans()):
        path = data.draw(st.sampled_from(leaves(body)))
        # Nothing against nothing is only a spelling.
        assume(json.dumps(at(body, path)) != json.dumps(value) and (at(body, path) or value))
    else:
        path = (*data.draw(st.sampled_from(objects(body))), data.draw(KEYS))
        assume(path[-1] not in at(body, path[:-1]))
    assert fault_in(kind, path, value) is None


@pytest.mark.parametrize(
    ("changes", "level"),
    [
        ({"path": "/openai/deployments/other/chat/completions"}, "fail"),
        ({"path": "/openai/deployments/m/chat/completions"}, "note"),
        ({"path": "/v1/projects/p/locations/eu/endpoints/openapi/chat/completions"}, "fail"),
        ({"headers": {":query": "api-version=2024-10-21"}}, "fail"),
        ({"headers": {"openai-project": "other"}}, "fail"),
        ({"headers": {"x-gateway-key": "s3cr3t"}}, "note"),
        ({"headers": {"anthropic-version": "2099-01-01"}}, "fail"),
        ({"path": "/v2/other/chat/completions"}, "note"),
        ({"headers": {"user-agent": "other"}}, "equal"),
    ],
)
def test_what_a_request_says_outside_its_body(changes, level):
    *earlier, last = requests_of(CLIENTS[0])
    changes = changes | {"headers": last.headers | changes.get("headers", {})}
    assert level_of(CLIENTS[0], **changes) == level
    assert "s3cr3t" not in trace_of([*earlier, replace(last, **changes)]).to_json()
