"""Calls and answers in text, guessed from the form that an agent's instructions ask of its model."""

import re
from typing import NamedTuple

from parity.base import jsontext
from parity.base.patterns import fill
from parity.config.agent import AnswerCall, AnswerForm, Tool
from parity.generate.pack_tools import PACK_TOOLS, guess_tool
from parity.model.conversation import ModelRequest

_EDIT_BLOCK = "{path}\n```\n<<<<<<< SEARCH\n%s=======\n%s\n>>>>>>> REPLACE\n```"
_FUNCTION = re.compile(r"^def (\w+)\((.*)\) ->", re.MULTILINE)
_LISTED_TOOL = re.compile(r"^Tool Name: (.+)\nTool Arguments: (\{.*\})$", re.MULTILINE)
_LISTED_ARGUMENT = re.compile(r"'(\w+)': \{'description': .*?, 'type': '(.*?)'\}")
_SHELL_FENCE = re.compile(r"^```(\w*bash\w*|sh|shell)$", re.MULTILINE)
_SHELL_TAG = re.compile(r"(?s)<((?:\w+_)?(?:bash|shell|execute|run|command))>.*?</\1>")
_SUBMIT_COMMAND = re.compile(r"echo ([A-Z]+(?:_[A-Z]+){2,})\b")


class Convention(NamedTuple):
    """The `tools` and the `answer` that an agent's config needs."""

    tools: dict[str, Tool]
    answer: AnswerForm | None = None


def guess_convention(request: ModelRequest) -> Convention:
    instructions = "\n".join(item.text for item in request.items if item.kind in ("system", "user"))
    if request.tools:
        if guess_tool("bash", request.tools):
            return Convention({}, _answer_by_command(instructions, None))
        return Convention({})
    if "<<<<<<< SEARCH" in instructions:
        return _edit_blocks(instructions)
    signatures = dict(_FUNCTION.findall(instructions))
    if "final_answer" in signatures:
        code_block = "<code>\n%s\n</code>" if "<code>" in instructions else "```py\n%s\n```"
        return _python_calls(signatures, code_block)
    if "Action Input:" in instructions and "Final Answer:" in instructions:
        return _actions(instructions)
    shell_block = _shell_block(instructions)
    if shell_block:
        return Convention({"bash": Tool(text=shell_block)}, _answer_by_command(instructions, shell_block))
    return Convention({})


def _shell_block(instructions: str) -> str | None:
    """Return the template of a command, if the instructions show one in a fence or a tag."""
    fence = _SHELL_FENCE.search(instructions)
    if fence:
        return f"```{fence[1]}\n{{command}}\n```"
    tag = _SHELL_TAG.search(instructions)
    if tag:
        return f"<{tag[1]}>{{command}}</{tag[1]}>"
    return None


def _edit_blocks(instructions: str) -> Convention:
    """Return the convention of an agent that takes SEARCH and REPLACE blocks."""
    texts = {"write": _EDIT_BLOCK % ("", "{content}"), "edit": _EDIT_BLOCK % ("{old}\n", "{new}")}
    if re.search("add .{0,20} to the chat", instructions):
        texts["read"] = "Please add {path} to the chat."
    return Convention({name: Tool(text=text) for name, text in texts.items()})


def _python_calls(signatures: dict[str, str], block: str) -> Convention:
    """Return the convention of an agent whose model calls functions in a block of Python."""
    tools = {}
    for function, signature in signatures.items():
        types = dict(re.findall(r"(\w+): (\w+)", signature))
        # The pack takes each argument in a text for a string, so other functions are left out.
        if function == "final_answer" or set(types.values()) - {"string", "str"}:
            continue
        name, mapping = _as_pack_tool(function, list(types))
        arguments = ", ".join(f"{parameter}={_as_json(parameter, mapping)}" for parameter in types)
        tools[name] = Tool(text=block % f"print({function}({arguments}))")
    return Convention(tools, AnswerForm(text=block % "final_answer({text.json})"))


def _actions(instructions: str) -> Convention:
    """Return the convention of an agent whose model names an action and gives its input, as in CrewAI."""
    tools = {}
    for function, listing in _LISTED_TOOL.findall(instructions):
        types = dict(_LISTED_ARGUMENT.findall(listing))
        if set(types.values()) - {"str"}:
            continue
        name, mapping = _as_pack_tool(function, list(types))
        arguments = ", ".join(f'"{parameter}": {_as_json(parameter, mapping)}' for parameter in types)
        text = f"Thought: I need a tool.\nAction: {function}\nAction Input: {{{arguments}}}"
        tools[re.sub(r"\W+", "_", name)] = Tool(text=text)
    return Convention(tools, AnswerForm(text="Thought: I know the answer.\nFinal Answer: {text}"))


def _as_pack_tool(function: str, parameters: list[str]) -> tuple[str, Tool]:
    """Return the pack's name and the mapping for a function, or its own name if it is none of the pack's."""
    if parameters:
        schema = {"properties": {name: {} for name in parameters}, "required": parameters}
        for name in PACK_TOOLS:
            mapping = guess_tool(name, {function: {"parameters": schema}})
            if mapping:
                return name, mapping
    return function, Tool()


def _as_json(parameter: str, mapping: Tool) -> str:
    """Return the template for a parameter's value, in quotes."""
    template = str(mapping.args.get(parameter, f"{{{parameter}}}"))
    if template.startswith("{"):
        # `{path}` becomes `{path.json}`, which is filled in with quotes.
        return f"{template[:-1]}.json}}"
    return jsontext.dumps(template)


def _answer_by_command(instructions: str, shell_block: str | None) -> AnswerForm | None:
    """Return the answer's form for an agent that ends only when a command prints a given word.

    Such an agent takes what the command prints after that word for the answer.
    """
    submit = _SUBMIT_COMMAND.search(instructions)
    if not submit:
        return None
    command = f"echo {submit[1]}; printf %s {{text.shell}}"
    if shell_block:
        return AnswerForm(text=fill(shell_block, {"command": command}))
    return AnswerForm(call=AnswerCall(name="bash", args={"command": command}))
