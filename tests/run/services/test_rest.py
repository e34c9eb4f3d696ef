"""Calls to scripted HTTP services."""

import json
import sys

import pytest

import parity
from parity.compare.verdict import judge_traces
from tests.programs import require_sandbox
from tests.run.services.shops import ONE_CALL, ORDERS, failing, tool

pytestmark = pytest.mark.slow

FORM = "{'content-type': 'application/x-www-form-urlencoded'}"


def calling(*calls):
    return tool(*(f"orders({each})" for each in calls), "return 'ok'")


def with_routes(routes):
    return ONE_CALL | {"services": {"orders": routes}}


def multipart(boundary, text):
    body = f'--{boundary}\r\ncontent-disposition: form-data; name="f"; filename="a.txt"\r\n\r\n{text}\r\n--{boundary}--\r\n'
    return f"'/a', {body.encode()!r}, {{'content-type': 'multipart/form-data; boundary={boundary}'}}"


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("'/r', {'amount': 49.9}", "'/r', {'amount': 4990}", ("json.amount", 49.9, 4990)),
        ("'/r?a=1&b=2'", "'/r?b=3&a=1'", ("query.b", "2", "3")),
        (f"'/r', b'a=1+2', {FORM}", f"'/r', b'a=1%2B2', {FORM}", ("form.a", "1 2", "1+2")),
        (multipart("x", "one"), multipart("yy", "two"), ("form.f.text", "one", "two")),
        ("'/r', headers={'X-Tenant': 'a'}", "'/r'", ("headers.x-tenant", "a", None)),
        ("'/r', {}", "'/r', {}, method='PUT'", ("method", "POST", "PUT")),
        ("'/r/a%2Fb'", "'/r/a/b'", ("path", "/r/a%2Fb", "/r/a/b")),
        (
            "'/r', {'a': 1, 'b': 2.0}",
            "'/r', b'{\"b\":2,\"a\":1}', {'content-type': 'application/json; charset=utf-8'}",
            None,
        ),
        (
            "'/r?a=b+c'",
            "'/r?a=b%20c', headers={'accept': '*/*', 'user-agent': 'x', 'content-type': 'a/b'}",
            None,
        ),
    ],
)
def test_a_call_is_compared_by_field(compare, old, new, found):
    expected = [(f"services.orders[0].{found[0]}", *found[1:])] if found else []
    assert failing(compare(calling(old), calling(new), services=ORDERS)) == expected


def test_replies_come_in_order_and_the_last_repeats(run):
    code = """
    def once(path):
        try:
            return orders(path)
        except OSError:
            return "reset"
    def work(session):
        return json.dumps([once(path) for path in ["/a"] * 4 + ["/b?q=x", "/b?q=y"]])
    """
    routes = {"GET /a": [{"status": 503}, {"reset": True}, {"text": "up", "delay": 0.01}], "GET /b?q=x": "x"}
    result = run(code, with_routes(routes), ORDERS).tool_calls[0].result
    assert json.loads(result) == [
        [503, ""],
        "reset",
        [200, "up"],
        [200, "up"],
        [200, "x"],
        [200, '{"ok":true}'],
    ]


def test_a_refund_made_twice_is_one_finding(compare):
    [finding] = compare(calling("'/refund', {}"), calling(*["'/refund', {}"] * 2), services=ORDERS).findings
    assert (finding.path, finding.summary) == (
        "services.orders[1]",
        "only the candidate called POST /refund again",
    )


@pytest.mark.parametrize(
    ("fresh", "masks"), [("str(uuid.uuid4())", []), ("'k' + os.urandom(5).hex()", ["^k([0-9a-f]+)$"])]
)
def test_a_retry_that_changes_its_idempotency_key_shows(compare, fresh, masks):
    kept = tool(f"key = {fresh}", "for _ in 'ab': orders('/r', {}, {'idempotency-key': key})")
    changed = tool(f"for _ in 'ab': orders('/r', {{}}, {{'idempotency-key': {fresh}}})")
    assert compare(kept, kept, services=ORDERS, masks=masks).verdict == "match"
    [(path, *_)] = failing(compare(kept, changed, services=ORDERS, masks=masks))
    assert path == "services.orders[1].headers.idempotency-key"


def test_order_counts_only_between_calls_that_did_not_come_together(compare):
    forth, back = calling("'/charge'", "'/ship'"), calling("'/ship'", "'/charge'")
    together = tool("list(pool.map(orders, ['/ship', '/charge']))", "return 'ok'")
    [finding] = compare(forth, back, services=ORDERS).findings
    assert (finding.level, finding.kind) == ("fail", "order")
    [finding] = compare(together, forth, services=ORDERS).findings
    assert (finding.level, finding.reference, finding.candidate) == (
        "note",
        "at the same time",
        "one after the other",
    )


def test_a_call_that_no_route_answers_never_matches(compare):
    services, wrong = {"orders": {"kind": "http", "routes": {"GET /a": "a"}}}, tool("return orders('/b')")
    both = compare(wrong, wrong, services=services)
    assert (both.verdict, "GET /b, which no route answers" in both.reason) == ("inconclusive", True)
    assert [
        each.message
        for each in judge_traces(both.reference, both.candidate).warnings
        if each.check == "unanswered_call"
    ] == ["it called GET /b of orders, which no route answers"]
    [finding] = compare(tool("return orders('/a')"), wrong, services=services).findings
    assert (finding.path, "no route answers" in finding.summary) == ("services.orders[0].path", True)


def test_a_function_and_a_command_get_the_addresses_too(tmp_path):
    def function(prompt, base_url, workspace, services):
        import urllib.request

        return urllib.request.urlopen(services["orders"] + "/a").read().decode()

    scenario = {"turns": [{"prompt": "Go.", "model": []}] * 2}
    get = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    require_sandbox()
    command = parity.Agent([sys.executable, "-c", get, "{services.orders}/a"], services=ORDERS, sandbox=True)
    for agent in (parity.Agent(function, services=ORDERS), command):
        trace = agent.run(scenario)
        assert [(call.turn, call.sent["path"]) for call in trace.service_calls] == [(0, "/a"), (1, "/a")]
        assert trace.final_text == '{"ok":true}'


def test_an_openapi_file_answers_what_no_route_does(run, tmp_path):
    (tmp_path / "api.yaml").write_bytes(
        b"\xef\xbb\xbf"
        + b"""
openapi: 3.0.3
servers: [{url: "https://orders.example/v2"}]
paths:
  /orders/{id}:
    get: {responses: {404: {}, 200: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}}}
    delete: {responses: {204: {description: Gone}}}
  /orders/latest:
    get: {responses: {200: {content: {application/json: {example: {placed: 2026-01-01}}}}}}
components:
  schemas:
    Order: {properties: {total: {type: number, minimum: 5}, state: {enum: [open, paid]}}}
""".replace(b"\n", b"\r\n")
    )
    code = tool(
        "paths = ['/v2/orders/1', '/orders/latest', '/orders/2', '/other']",
        "return json.dumps([*map(orders, paths), orders('/orders/1', method='DELETE')])",
    )
    trace = run(
        code, with_routes({"GET /orders/2": "mine"}), {"orders": {"kind": "http", "openapi": "api.yaml"}}
    )
    order, latest, mine, other, gone = json.loads(trace.tool_calls[0].result)
    assert (order, latest) == ([200, '{"total":5,"state":"open"}'], [200, '{"placed":"2026-01-01"}'])
    assert (mine, other[0], gone) == ([200, "mine"], 404, [204, ""])
