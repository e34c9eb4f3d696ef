"""Calls and answers in text, guessed from the form that an agent's instructions ask of its model."""

import re
from typing import NamedTuple

from parity.base.patterns import fill
from parity.config.agent import AnswerCall, AnswerForm, Tool
from parity.generate.pack_tools import PACK_TOOLS, guess_tool
from parity.model.conversation import ModelRequest

_EDIT_BLOCK = "{path}\n```\n<<<<<<< SEARCH\n%s=======\n%s\n>>>>>>> REPLACE\n```"
_FUNCTION = re.compile(r"^def (\w+)\((.*)\) ->", re.MULTILINE)


class Convention(NamedTuple):
    tools: dict[str, Tool]
    answer: AnswerForm | None = None


def guess_convention(request: ModelRequest) -> Convention:
    told = "\n".join(item.text for item in request.items if item.kind in ("system", "user"))
    if request.tools:
        return Convention({}, _submission(told, None) if guess_tool("bash", request.tools) else None)
    if "<<<<<<< SEARCH" in told:
        return _edit_blocks(told)
    if "final_answer" in (functions := dict(_FUNCTION.findall(told))):
        return _code(functions, "<code>\n%s\n</code>" if "<code>" in told else "```py\n%s\n```")
    if fence := re.search(r"^```(\w*bash\w*|sh|shell)$", told, re.MULTILINE):
        block = f"```{fence[1]}\n{{command}}\n```"
    elif tag := re.search(r"(?s)<((?:\w+_)?(?:bash|shell|execute|run|command))>.*?</\1>", told):
        block = f"<{tag[1]}>{{command}}</{tag[1]}>"
    else:
        return Convention({})
    return Convention({"bash": Tool(text=block)}, _submission(told, block))


def _edit_blocks(told: str) -> Convention:
    texts = {"write": _EDIT_BLOCK % ("", "{content}"), "edit": _EDIT_BLOCK % ("{old}\n", "{new}")}
    if re.search("add .{0,20} to the chat", told):
        texts["read"] = "Please add {path} to the chat."
    return Convention({name: Tool(text=text) for name, text in texts.items()})


def _code(functions: dict[str, str], block: str) -> Convention:
    """Only functions that take nothing but strings, since the pack takes each argument in a text for one."""
    tools = {}
    for function, signature in functions.items():
        types = dict(re.findall(r"(\w+): (\w+)", signature))
        if function == "final_answer" or set(types.values()) - {"string", "str"}:
            continue
        declared = {
            function: {"parameters": {"properties": {name: {} for name in types}, "required": [*types]}}
        }
        roles = ((role, tool) for role in PACK_TOOLS if types and (tool := guess_tool(role, declared)))
        name, mapped = next(roles, (function, Tool()))
        values = {each: str(mapped.args.get(each, f"{{{each}}}")) for each in types}
        arguments = (
            f"{each}={value[:-1] + '.json}' if value.startswith('{') else repr(value)}"
            for each, value in values.items()
        )
        tools[name] = Tool(text=block % f"print({function}({', '.join(arguments)}))")
    return Convention(tools, AnswerForm(text=block % "final_answer({text.json})"))


def _submission(told: str, block: str | None) -> AnswerForm | None:
    """For an agent that ends only when a command prints a given word, and takes the rest for the answer."""
    if not (word := re.search(r"echo ([A-Z]+(?:_[A-Z]+){2,})\b", told)):
        return None
    command = f"echo {word[1]}; printf %s {{text.shell}}"
    if block:
        return AnswerForm(text=fill(block, {"command": command}))
    return AnswerForm(call=AnswerCall(name="bash", args={"command": command}))
