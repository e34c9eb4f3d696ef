"""Rewrite the generated parts of the manual: `make reference`.

In a page, `<!-- keys: NAME -->` opens the table of the model with that name, and `<!-- commands -->` the help
of every command. `<!-- exceptions -->` opens the table of what does not fail. `<!-- end -->` closes each.
"""

import json
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel

from parity.cli import JOBS, main
from parity.compare.exceptions import Allowed
from parity.config.agent import AgentConfig
from parity.config.key_descriptions import INHERITANCE_DESCRIPTIONS, describe_keys
from parity.config.project import Config
from parity.scenario.model import Scenario

PAGES = sorted(Path(__file__).parent.glob("reference/*.md"))
BLOCK = re.compile(r"(<!-- (?:keys: (\w+)|commands|exceptions) -->\n).*?(<!-- end -->)", re.DOTALL)
_WORDS = {
    str: "text",
    int: "whole number",
    float: "number",
    bool: "true or false",
    date: "date",
    Any: "any JSON",
}
# A longer list of choices is on a page of its own.
_MOST_CHOICES = 8


def models_in(kind: Any, found: dict[str, type[BaseModel]]) -> dict[str, type[BaseModel]]:
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        for part in get_args(kind):
            models_in(part, found)
    elif kind.__name__ not in found:
        found[kind.__name__] = kind
        for field in kind.model_fields.values():
            models_in(field.annotation, found)
    return found


MODELS = models_in(Config | Scenario, {})


def regenerated(text: str) -> str:
    def block(found: re.Match[str]) -> str:
        if found[2]:
            lines = _table(MODELS[found[2]])
        else:
            lines = _exceptions() if "exceptions" in found[1] else _commands()
        return found[1] + "".join(f"{line}\n" for line in lines) + found[3]

    return BLOCK.sub(block, text)


def _exceptions() -> Iterator[str]:
    yield from ["| Level | Difference | Reason |", "|---|---|---|"]
    for row in Allowed:
        yield f"| {row.level} | {row.what} | {row.reason} |"


def _table(model: type[BaseModel]) -> Iterator[str]:
    yield from ["| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
    # A model's own keys go ahead of those that it inherits.
    own = [name for name in model.__annotations__ if name in model.model_fields]
    for name in dict.fromkeys([*own, *model.model_fields]):
        field, key = model.model_fields[name], name.removesuffix("_")
        is_shown = field.default and not isinstance(field.default, BaseModel)
        default = "required" if field.is_required() else f"`{json.dumps(field.default)}`" if is_shown else ""
        yield f"| `{key}` | {_takes(field.annotation)} | {default} | {describe_keys(model)[key]} |"
    if model is AgentConfig:
        yield from (f"| `{key}` | text |  | {text} |" for key, text in INHERITANCE_DESCRIPTIONS.items())
    if key := model.short_form:
        yield from ["", f"Bare text in the place of these keys is short for `{key}`."]


def _takes(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _takes(parts[0])
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_takes(part) for part in parts if part is not NoneType))
    if origin is Literal:
        return ", ".join(f"`{part}`" for part in parts) if len(parts) <= _MOST_CHOICES else "name"
    if origin in (list, dict):
        return "list" if origin is list else "table"
    return _WORDS.get(kind, "keys")


def _commands() -> Iterator[str]:
    root = click.Context(main, info_name="parity", terminal_width=100, **main.context_settings)
    yield from ["```text", main.get_help(root), "```"]
    for command in (command for commands in JOBS.values() for command in commands):
        yield from _help(command, root)


def _help(command: click.Command, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, command.name)
    yield from ["", f"## {context.command_path}", "", "```text", command.get_help(context), "```"]
    for below in getattr(command, "commands", {}).values():
        yield from _help(below, context)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8")
