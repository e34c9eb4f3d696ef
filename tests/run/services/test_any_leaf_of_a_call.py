"""Any one leaf of a real service call that is changed, added or removed is a finding, or a listed exception.

Real clients make the calls. Each is then sent again with one edit, for every leaf, with seeded values.
"""

import asyncio
import http.client
import json
import random
import re
from copy import deepcopy
from email.parser import BytesParser
from email.policy import HTTP as HTTP_POLICY
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest
import requests
from mcp import Client

from parity.api.trace import BehaviorTrace
from parity.compare.exceptions import Allowed
from parity.compare.verdict import judge_traces
from parity.model.http_request import QUERY
from parity.model.player import Player
from parity.model.tool_mapping import ToolMap
from parity.run.services import call_log, mcp_server, rest
from parity.testkit import ScriptedModel, scripted_model
from tests.model.clients import HTTP, gemini_client, ollama_client, openai_client
from tests.run.services.served import traced

API = {"kind": "http", "routes": {"* /*": {"text": "ok"}}}
MCP = {"kind": "mcp", "tools": {"search": {}}, "routes": {"search": "ok"}}
ORDER = {
    "id": "A1",
    "total": 49.9,
    "paid": False,
    "note": None,
    "lines": [{"sku": "tea", "count": 2}, []],
    "tags": {},
}
HEADERS = {"authorization": "Bearer dummy", "idempotency-key": "k1", "x-tenant": "acme", "baggage": "a=1"}
QUERY_FIELDS = [("q", "green tea"), ("tag", "a"), ("tag", "b"), ("empty", "")]
FILES = {
    "file": ("a.csv", b"a,b\n", "text/csv"),
    "photo": ("a.png", b"\x89PNG\xff", "image/png"),
    "settings": (None, b"{}", "application/json"),
}
# By a regex for the path of a leaf, why an edit there may pass.
EXCEPTIONS = {
    r"headers/(connection|accept-encoding)": Allowed.CONNECTION_HEADER,
    r"headers/user-agent": Allowed.LIBRARY_HEADER,
    r"headers/baggage|json/params/_meta/traceparent": Allowed.TRACING_HEADER,
}
REMOVED_DEFAULTS = {r"headers/accept": Allowed.LIBRARY_HEADER}
MCP_EXCEPTIONS = {
    r"headers/(accept|content-type|mcp-protocol-version|mcp-method|mcp-name)": Allowed.MCP_PLUMBING,
    r"json/(id|\w+\+)": Allowed.MCP_PLUMBING,
    r"json/params/_meta/(progressToken|io.modelcontextprotocol/.*)": Allowed.MCP_PLUMBING,
}
MODEL_EXCEPTIONS = {
    r"headers/(?!openai-).*|query/.*": Allowed.CLIENT_HEADER,
    r"json/encoding_format": Allowed.INPUT_BATCHING,
}
REMOVED_FROM_MODEL = {r"json/requests/\d+/(model|content/role)": Allowed.IMPLIED_FIELD}


def read_call(method, target, headers, body):
    """A request as a document with a leaf for each thing that it says."""
    url = urlsplit(target)
    headers = {name.lower(): value for name, value in headers.items()}
    for name in ("host", "content-length", QUERY):
        headers.pop(name, None)
    call = {"method": method, "path": url.path, "query": by_name(url.query), "headers": headers}
    kind = headers.get("content-type", "")
    if kind.startswith("multipart"):
        message = BytesParser(policy=HTTP_POLICY).parsebytes(f"content-type: {kind}\r\n\r\n".encode() + body)
        headers["content-type"] = "multipart/form-data"
        call["parts"] = [read_part(part) for part in message.iter_parts()]
    elif "urlencoded" in kind:
        call["form"] = by_name(body.decode())
    elif body:
        call["json"] = json.loads(body)
    return call


def read_part(part):
    headers = {name.lower(): str(value) for name, value in part.items() if name.lower() == "content-type"}
    names = dict(part.get_params(header="content-disposition")[1:])
    return {
        "name": names.pop("name"),
        "data": part.get_payload(decode=True).decode("latin-1"),
        "headers": headers,
    } | names


def by_name(encoded):
    fields = {}
    for name, value in parse_qsl(encoded, keep_blank_values=True):
        fields.setdefault(name, []).append(value)
    return fields


def written(call):
    """The method, target, headers and body of a document."""
    headers = dict(call["headers"])
    body = b""
    if "json" in call:
        body = json.dumps(call["json"]).encode()
    elif "form" in call:
        body = urlencode(call["form"], doseq=True).encode()
    elif "parts" in call:
        if "content-type" in headers:
            headers["content-type"] += "; boundary=cut"
        for part in call["parts"]:
            names = "".join(f'; {key}="{part[key]}"' for key in ("name", "filename") if key in part)
            lines = [f"content-disposition: form-data{names}", *map(": ".join, part["headers"].items())]
            body += "\r\n".join(["--cut", *lines, "", part.get("data", ""), ""]).encode("latin-1")
        body += b"--cut--\r\n"
    query = urlencode(call["query"], doseq=True)
    return call["method"], call["path"] + (f"?{query}" if query else ""), headers, body


def edits(call, seed):
    """Yield the kind, the path and the result of each edit. The path of an added field ends in `+`."""
    generator = random.Random(seed)

    def word():
        return "".join(generator.choices("ghjkqxz", k=6))

    def changed(value):
        if isinstance(value, bool):
            return not value
        if isinstance(value, int | float):
            return value + generator.randint(1, 9)
        return f"{value or ''}{word()}"

    def edited(path, change):
        result = holder = deepcopy(call)
        for step in path[:-1]:
            holder = holder[step]
        change(holder, path[-1])
        return result

    def walk(value, path):
        name = "/".join(map(str, path))
        # The frame of the document is no part of the request.
        is_frame = not path or (path[0] == "parts" and len(path) < 3)
        if isinstance(value, dict) and not is_frame:
            key = word()
            yield "add", f"{name}/{key}+", edited((*path, key), lambda at, step: at.update({step: word()}))
        if isinstance(value, list) and not is_frame:
            yield "add", f"{name}/+", edited(path, lambda at, step: at[step].append(word()))
        if isinstance(value, dict | list):
            for step, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(item, (*path, step))
            return
        new = "PATCH" if name == "method" else changed(value)
        yield "change", name, edited(path, lambda at, step: at.__setitem__(step, new))
        if len(path) > 1:
            yield "remove", name, edited(path, lambda at, step: at.pop(step))

    return walk(call, ())


def passing_edits(call, trace_of, exceptions, when_removed):
    """The edits that give no finding and are no exception."""
    original = trace_of(call)
    assert original.service_calls
    assert judge_traces(original, trace_of(call)).verdict == "match"
    tried = list(edits(call, seed=31))
    assert len(tried) > 10
    passing = []
    for kind, path, edited in tried:
        allowed = exceptions | (when_removed if kind == "remove" else {})
        if any(re.fullmatch(pattern, path) for pattern in allowed):
            continue
        if judge_traces(original, trace_of(edited)).verdict != "diverged":
            passing.append(f"{kind} {path}")
    return passing


@pytest.fixture
def sent(monkeypatch):
    """The requests that the services have read, which answer without waiting for concurrent calls."""
    calls = []
    read_body = rest.read_body

    async def read_and_keep(request, slot):
        body = await read_body(request, slot)
        calls.append(read_call(request.method, request.raw_path, request.headers, body))
        return body

    monkeypatch.setattr(call_log, "HOLD_SECONDS", 0)
    with monkeypatch.context() as patch:
        for module in (rest, mcp_server):
            patch.setattr(module, "read_body", read_and_keep)

        def last():
            patch.undo()
            return calls

        yield last


def sending_to(config):
    def trace_of(call):
        def act(address):
            method, target, headers, body = written(call)
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            connection.request(method, target, body, headers)
            connection.getresponse().read()
            connection.close()

        return traced(config, act)

    return trace_of


def by_httpx(url, **body):
    with httpx.Client(**HTTP) as client:
        client.post(f"{url}/orders/A1", params=QUERY_FIELDS, headers=HEADERS, **body)


def by_requests(url, **body):
    with requests.Session() as session:
        session.trust_env = False
        session.put(f"{url}/orders/A1", params=QUERY_FIELDS, headers=HEADERS, cookies={"cart": "7"}, **body)


@pytest.mark.parametrize(
    ("client", "body"),
    [
        (by_httpx, {"json": ORDER}),
        (by_requests, {"data": QUERY_FIELDS}),
        (by_httpx, {"data": {"title": "Tea"}, "files": FILES}),
    ],
    ids=["json", "form", "multipart"],
)
def test_a_rest_call(sent, client, body):
    traced(API, lambda url: client(url, **body))
    [call] = sent()
    assert passing_edits(call, sending_to(API), EXCEPTIONS, REMOVED_DEFAULTS) == []


def test_an_mcp_call(sent):
    async def talk(url):
        async with Client(f"{url}?tenant=acme") as client:
            await client.call_tool("search", ORDER, meta={"user": "ada", "traceparent": "00-1-2-01"})

    traced(MCP, lambda url: asyncio.run(talk(url)))
    [call] = [each for each in sent() if each.get("json", {}).get("method") == "tools/call"]
    assert passing_edits(call, sending_to(MCP), EXCEPTIONS | MCP_EXCEPTIONS, {}) == []


def test_an_mcp_request_that_is_not_served_is_compared_and_a_listing_is_not():
    def asking(request):
        async def talk(url):
            async with Client(url) as client:
                await asyncio.gather(request(client), client.call_tool("search"), return_exceptions=True)

        return traced(MCP, lambda url: asyncio.run(talk(url)))

    first, second = (asking(lambda client, uri=uri: client.read_resource(uri)) for uri in ("a://1", "a://2"))
    assert [each.path for each in judge_traces(first, second).findings] == ["services.it[1].extra.uri"]
    listings = asking(lambda client: client.list_resources()), asking(lambda client: client.list_tools())
    assert judge_traces(*listings).verdict == "match"
    assert judge_traces(listings[0].model_copy(update={"normalized": 2}), first).verdict == "match"


@pytest.mark.parametrize(
    ("name", "old", "new", "is_equal"),
    [
        ("content-type", "application/json", "application/json; charset=UTF-8", True),
        ("content-type", "application/json", "application/json; charset=utf-16", False),
        ("content-type", "application/json; version=1", "application/json; version=2", False),
        ("accept", "*/*", "application/json, text/plain, */*", True),
        ("accept", "application/json", "text/plain", False),
        ("host", "localhost", "tenant.example", False),
        ("upgrade", "h2c", "websocket", False),
    ],
)
def test_a_header_that_clients_write_by_themselves_counts_where_it_was_chosen(name, old, new, is_equal):
    call = {"method": "POST", "path": "/", "query": {}, "json": {}}
    first, second = (sending_to(API)(call | {"headers": {name: value}}) for value in (old, new))
    assert (judge_traces(first, second).verdict == "match") == is_equal
    first.service_calls[0].sent.pop("extra", None)
    assert judge_traces(first.model_copy(update={"normalized": 2}), second).verdict == "match"


def openai_embeddings(url):
    with openai_client(url).with_options(project="p") as client:
        client.embeddings.create(model="m", input=["tea", "milk"], dimensions=4, user="ada")


def openai_moderations(url):
    parts = [
        {"type": "text", "text": "tea"},
        {"type": "image_url", "image_url": {"url": "https://a.example"}},
    ]
    with openai_client(url) as client:
        client.moderations.create(model="m", input=parts)


def gemini_embeddings(url):
    config = {"output_dimensionality": 4, "task_type": "RETRIEVAL_DOCUMENT", "title": "Drinks"}
    with gemini_client(url) as client:
        client.models.embed_content(model="gemini-embedding-001", contents=["tea", "milk"], config=config)


def ollama_embeddings(url):
    ollama_client(url).embed("m", ["tea", "milk"], truncate=False, options={"num_ctx": 8}, dimensions=4)


def sending_to_the_model(call):
    method, target, headers, body = written(call)
    url = urlsplit(target)
    player = Player(ToolMap({}, {}))
    player.answer(method, url.path, headers | ({QUERY: url.query} if url.query else {}), body)
    calls = [{"service": service, "sent": fields} for service, _, fields in player.inputs]
    return BehaviorTrace(service_calls=calls)


@pytest.mark.parametrize("ask", [openai_embeddings, openai_moderations, gemini_embeddings, ollama_embeddings])
def test_a_request_for_embeddings_or_moderation(monkeypatch, ask):
    calls = []

    def answer(self, *request):
        calls.append(read_call(*request))
        return Player.answer(self, *request)

    monkeypatch.setattr(scripted_model._RecordingPlayer, "answer", answer)
    with ScriptedModel() as model:
        ask(model.base_url)
    [call] = calls
    assert passing_edits(call, sending_to_the_model, MODEL_EXCEPTIONS, REMOVED_FROM_MODEL) == []
