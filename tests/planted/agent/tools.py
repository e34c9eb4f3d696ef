"""The tools on offer, and turning a call into a result for the model."""

import json

from . import files, shell
from .failure import ToolError
from .switches import on

_MAX_RESULT_BYTES = 4000
_TOOLS = {
    "read": (files.read, "Read a file.", ["path"]),
    "write": (files.write, "Create or overwrite a file.", ["path", "content"]),
    "edit": (files.edit, "Replace the one place where `old` is.", ["path", "old", "new"]),
    "bash": (shell.bash, "Run a shell command.", ["command"]),
}


def schemas():
    return [_schema(name, description, keys) for name, (_, description, keys) in _TOOLS.items()]


def begin_batch():
    files.seen.clear()


def run(call):
    """The text for the model, and whether the call failed."""
    try:
        text, is_error = _dispatch(call["name"], call["args"]), False
    except ToolError as error:
        if on("tool-failure-ends-run"):
            raise SystemExit(f"error: {error}") from None
        text, is_error = f"Error: {error}", True
    text = _truncated(text) or "(no output)"
    if on("stamped-results"):
        from .stamps import stamp

        text += f"\n{stamp()}"
    return text, is_error


def parse(text):
    if not text and not on("empty-arguments-refused"):
        return {}
    if on("cut-arguments-completed") and not text.endswith("}"):
        text += '"}'
    try:
        args = json.loads(text, parse_int=_through_double if on("integers-as-doubles") else int)
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise ToolError("the arguments are not a JSON object")
    return args


def _through_double(digits):
    return int(float(digits))


def _dispatch(name, text):
    if name not in _TOOLS and not on("unknown-tool-crashes"):
        raise ToolError(f"there is no tool named {name}")
    function, _, keys = _TOOLS[name]
    args = parse(text)
    for key in keys:
        if not isinstance(args.get(key), str) or (on("empty-string-is-missing") and not args[key]):
            raise ToolError(f"the argument {key} is missing")
    try:
        return function(*(args[key] for key in keys))
    except OSError as error:
        raise ToolError(f"{args.get('path', name)}: {error.strerror}") from None


def _truncated(text):
    """The start and the end, since a failure is mostly reported last."""
    data = text.encode("utf-8", "replace")
    if len(data) <= _MAX_RESULT_BYTES:
        return text
    half = _MAX_RESULT_BYTES // 2
    errors = "replace" if on("truncation-splits-character") else "ignore"
    head, tail = data[:half].decode("utf-8", errors), data[-half:].decode("utf-8", errors)
    return f"{head}\n[truncated]\n{'' if on('truncation-loses-end') else tail}"


def _schema(name, description, keys):
    properties = {key: {"type": "string"} for key in keys}
    parameters = {"type": "object", "properties": properties, "required": keys}
    if on("schema-titles"):
        parameters |= {"title": f"{name}_args", "$schema": "http://json-schema.org/draft-07/schema#"}
        for key, schema in properties.items():
            schema["title"] = key.title()
    return {"name": name, "description": description, "parameters": parameters}
