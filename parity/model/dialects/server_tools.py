"""Turns a call to a tool that the provider runs itself into the items in which the provider reports it.

Served as a function call, it would have the agent look for a tool that the agent never had to implement.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

from parity.base import Json, jsontext
from parity.model.reply import ProviderItem, ReplyCall, ReplyPart
from parity.scenario import provider_terms
from parity.scenario.step import Search

_Tools = Mapping[str, Json]
# By the type of a Responses tool: the items of one use.
_RESPONSES_ITEMS = {
    "file_search": ["file_search_call"],
    "code_interpreter": ["code_interpreter_call"],
    "image_generation": ["image_generation_call"],
    "clock": ["clock_call", "clock_call_output"],
    "programmatic_tool_calling": ["program", "program_output"],
    "video_read": ["video_read_call", "video_read_call_output"],
}
# Anthropic's `code_execution` tool brings these with it.
_CODE_EXECUTION_TOOLS = ("bash_code_execution", "text_editor_code_execution")
# By the key of a Gemini tool: its `toolType` in a reply.
_GEMINI_TOOL_TYPES = {
    "url_context": "URL_CONTEXT",
    "google_maps": "GOOGLE_MAPS",
    "file_search": "FILE_SEARCH",
}


def server_tool_parts(dialect: str, call: ReplyCall, tools: _Tools) -> list[ReplyPart]:
    """Return the parts for a call that the server runs, or none if the call is the client's to run."""
    convert = _CONVERTERS.get(dialect)
    is_function = call.name in tools and "type" not in tools[call.name]
    if convert is None or is_function:
        return []
    return convert(call, tools)


def parsed_arguments(args: str) -> dict[str, Json]:
    """Return a call's arguments, or none if they are not a JSON object."""
    with suppress(ValueError):
        value = jsontext.loads(args)
        if isinstance(value, dict):
            return value
    return {}


def _type_of(name: str, tools: _Tools) -> str:
    return str(tools.get(name, {}).get("type", ""))


def _search(call: ReplyCall) -> list[ReplyPart]:
    return [Search(query=str(parsed_arguments(call.args).get("query", "")))]


def _item(dialect: str, item_type: str, offered: dict[str, Json]) -> ProviderItem:
    """Return an item with those of the `offered` fields that its type has."""
    return ProviderItem(item_type, provider_terms.fitting_fields(dialect, item_type, offered))


def _responses_parts(call: ReplyCall, tools: _Tools) -> list[ReplyPart]:
    tool = tools.get(call.name, {})
    kind = _type_of(call.name, tools)
    args = parsed_arguments(call.args)
    if tool.get("execution") == "client":
        return []
    if kind.startswith("web_search"):
        return _search(call)
    if kind == "tool_search":
        return [ProviderItem("tool_search_call", {"arguments": args}), ProviderItem("tool_search_output")]
    if kind == "shell" and _runs_in_container(tool):
        container = {"type": "container_reference", "container_id": "cntr_parity"}
        use = _item("responses", "shell_call", {"action": args, "environment": container})
        return [use, ProviderItem("shell_call_output")]
    if kind in _RESPONSES_ITEMS:
        use_type, *result_types = _RESPONSES_ITEMS[kind]
        return [_item("responses", use_type, args), *map(ProviderItem, result_types)]
    server = tool if kind == "mcp" else _mcp_server_with(call.name, tools)
    if server is None:
        return []
    fields = {"server_label": server.get("server_label"), "name": call.name, "arguments": call.args}
    return [_item("responses", "mcp_call", fields | {"output": "", "status": "completed"})]


def _runs_in_container(shell: dict[str, Json]) -> bool:
    environment = shell.get("environment")
    return isinstance(environment, dict) and str(environment.get("type")).startswith("container")


def _mcp_server_with(name: str, tools: _Tools) -> Json:
    """Return the declaration of the remote MCP server that names this tool, if the agent has no such tool."""
    if name in tools:
        return None
    for tool in tools.values():
        listed = tool.get("allowed_tools") or tool.get("configs")
        if isinstance(listed, dict) and "tool_names" in listed:
            listed = listed["tool_names"]
        if tool.get("type") in ("mcp", "mcp_toolset") and isinstance(listed, list | dict) and name in listed:
            return tool
    return None


def _anthropic_parts(call: ReplyCall, tools: _Tools) -> list[ReplyPart]:
    kind = _type_of(call.name, tools)
    args = parsed_arguments(call.args)
    server = tools[call.name] if kind == "mcp_toolset" else _mcp_server_with(call.name, tools)
    if server is not None:
        fields = {"name": call.name, "server_name": server.get("mcp_server_name"), "input": args}
        return [_item("anthropic", "mcp_tool_use", fields), ProviderItem("mcp_tool_result")]
    is_implied = call.name in _CODE_EXECUTION_TOOLS and bool(_type_of("code_execution", tools))
    if not (kind or is_implied):
        return []
    # Its other typed tools, such as `bash` and `computer`, are the client's to run.
    use = _item("anthropic", "server_tool_use", {"name": call.name, "input": args})
    if "name" not in use.fields:
        return []
    family = "tool_search" if call.name.startswith("tool_search") else call.name
    return [use, ProviderItem(f"{family}_tool_result")]


def _gemini_parts(call: ReplyCall, tools: _Tools) -> list[ReplyPart]:
    kind = _type_of(call.name, tools)
    args = parsed_arguments(call.args)
    if kind in ("", "computer_use"):
        return []
    if "search" in kind and kind not in _GEMINI_TOOL_TYPES:
        return _search(call)
    if kind == "code_execution":
        code = _item("gemini", "executableCode", {"language": "PYTHON", "code": ""} | args)
        return [code, ProviderItem("codeExecutionResult", {"outcome": "OUTCOME_OK", "output": ""})]
    use = {"id": call.id, "toolType": _GEMINI_TOOL_TYPES.get(kind)}
    return [_item("gemini", "toolCall", use | {"args": args}), _item("gemini", "toolResponse", use)]


def _interactions_parts(call: ReplyCall, tools: _Tools) -> list[ReplyPart]:
    kind = _type_of(call.name, tools)
    if kind == "google_search":
        return _search(call)
    family = "mcp_server_tool" if kind == "mcp_server" else kind
    if kind == "function" or f"{family}_call" not in provider_terms.item_types("interactions"):
        return []
    fields = {"arguments": parsed_arguments(call.args), "name": call.name, "server_name": call.name}
    return [_item("interactions", f"{family}_call", fields), ProviderItem(f"{family}_result")]


def _bedrock_parts(call: ReplyCall, tools: _Tools) -> list[ReplyPart]:
    if _type_of(call.name, tools) != "system":
        return []
    args = parsed_arguments(call.args)
    use = {"toolUseId": call.id, "name": call.name, "input": args, "type": "server_tool_use"}
    return [ProviderItem("toolUse", use), ProviderItem("toolResult", {"status": "success"})]


_CONVERTERS: dict[str, Callable[[ReplyCall, _Tools], list[ReplyPart]]] = {
    "responses": _responses_parts,
    "anthropic": _anthropic_parts,
    "gemini": _gemini_parts,
    "interactions": _interactions_parts,
    "bedrock": _bedrock_parts,
}
