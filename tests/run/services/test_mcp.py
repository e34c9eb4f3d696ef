"""The scripted MCP server, under the official client."""

import json

import pytest

import parity
from tests.programs import require_sandbox
from tests.run.services.shops import ONE_CALL, failing

pytestmark = pytest.mark.slow
KB = {
    "kb": {
        "kind": "mcp",
        "page_size": 2,
        "tools": {name: {"description": name} for name in "abc"},
        "routes": {"a": "one"},
    }
}
COMMAND = {"KB_COMMAND": "{services.kb.command}"}
CLIENT = """
import asyncio
from mcp import Client, StdioServerParameters

async def names(client):
    found, cursor = [], None
    while True:
        page = await client.list_tools(cursor=cursor)
        found.append([each.name for each in page.tools])
        cursor = page.next_cursor
        if not cursor:
            return found

async def call(client, name, **args):
    try:
        return (await client.call_tool(name, args)).model_dump(by_alias=True, exclude_none=True, exclude={"meta"})
    except Exception as error:
        return str(error)

async def talk():
    news = []
    async def note(message):
        news.append(getattr(message, "method", None))
    where = os.environ["KB"] if TRANSPORT == "http" else StdioServerParameters(command=os.environ["KB_COMMAND"])
    async with Client(where, mode=MODE, message_handler=note) as client:
        return json.dumps([BODY, news])

def work(session):
    return asyncio.run(talk())
"""


def client(body, transport="http", mode="auto"):
    return CLIENT.replace("TRANSPORT", repr(transport)).replace("MODE", repr(mode)).replace("BODY", body)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_pages_results_errors_images_and_a_list_that_changes(run, transport, mode):
    require_sandbox()
    replies = [
        {"json": {"n": 1}},
        {"text": "no", "is_error": True},
        {"error": "broken"},
        {"image": "data:image/png;base64,AAAA", "add_tools": {"d": {}}, "remove_tools": ["a"]},
    ]
    body = "await names(client), [await call(client, 'b') for _ in range(4)], await names(client)"
    trace = run(
        client(body, transport, mode),
        ONE_CALL | {"services": {"kb": {"b": replies}}},
        KB,
        env=COMMAND,
        sandbox=True,
    )
    before, (data, failed, error, image), after, news = json.loads(trace.tool_calls[0].result)
    assert (before, after) == ([["a", "b"], ["c"]], [["b", "c"], ["d"]])
    assert (data["structuredContent"], failed["isError"], error) == ({"n": 1}, True, "broken")
    assert image["content"] == [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]
    assert mode == "auto" or "notifications/tools/list_changed" in news


def test_calls_are_compared_by_field_whatever_carries_them(compare):
    old = client("await call(client, 'a', limit=3)", "stdio")
    assert compare(old, client("await call(client, 'a', limit=3)"), services=KB, env=COMMAND).findings == []
    assert failing(compare(old, client("await call(client, 'a', limit='3')"), services=KB, env=COMMAND)) == [
        ("services.kb[0].args.limit", 3, "3")
    ]


def test_tools_come_from_a_file_and_a_wrong_key_is_named(run, tmp_path):
    services = {"kb": {"kind": "mcp", "tools": "kb.json"}}
    (tmp_path / "kb.json").write_text('{"tools": [{"name": "find", "inputSchema": {"type": "object"}}]}')
    assert run(client("await names(client)"), services=services).tool_calls[0].result == '[[["find"]], []]'
    (tmp_path / "kb.json").write_text('[{"name": "find", "input_schema": {}}]')
    with pytest.raises(parity.ParityError, match=r'"find": unknown key "input_schema".*inputSchema'):
        run("", services=services)


def test_a_session_outlives_a_client_that_hangs_up_once_it_has_its_answer(run):
    code = """
import http.client
from urllib.parse import urlsplit

def post(message, **headers):
    url = urlsplit(os.environ["KB"])
    connection = http.client.HTTPConnection(url.netloc)
    headers |= {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    connection.request("POST", url.path or "/", json.dumps({"jsonrpc": "2.0"} | message), headers)
    with connection.getresponse() as response:
        connection.close()
        return response

def work(session):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}
    opened = [post({"id": 1, "method": "initialize", "params": hello}) for _ in range(30)]
    ready = {"method": "notifications/initialized"}
    return {post(ready, **{"mcp-session-id": each.getheader("mcp-session-id")}).status for each in opened}
"""
    assert run(code, services=KB).tool_calls[0].result == "{202}"


def test_a_text_fits_the_output_schema_of_its_tool(run):
    def record(**types):
        return {
            "type": "object",
            "properties": {key: {"type": each} for key, each in types.items()},
            "required": [*types],
        }

    cases = {
        "text": (record(result="string"), "Five days.", {"result": "Five days."}),
        "list": (record(result="array"), "[1, 2]", {"result": [1, 2]}),
        "object": (record(days="integer"), '{"days": 5}', {"days": 5}),
        "wider": (record(days="integer", note="string"), "Five days.", {"days": 1, "note": "Five days."}),
    }
    tools = {name: {"outputSchema": schema} for name, (schema, _, _) in cases.items()}
    services = {
        "kb": {"kind": "mcp", "tools": tools, "routes": {name: each[1] for name, each in cases.items()}}
    }
    trace = run(client(f"[await call(client, name) for name in {[*cases]}]"), services=services)
    results, _ = json.loads(trace.tool_calls[0].result)
    assert [each["structuredContent"] for each in results] == [each[2] for each in cases.values()]
