"""Calls that `parity` makes up, with the files that they need. They hold no word from the agents' code."""

import copy
from collections.abc import Callable
from dataclasses import replace

from parity.base import Json, jsontext
from parity.base.json_schema import Schema, SchemaDocument, properties
from parity.generate import dictionary
from parity.generate.arguments import ANY_PATH
from parity.generate.material import Material, NoPlace
from parity.generate.mutant import Mutant, PlainStep
from parity.generate.offered_tools import CallableTool
from parity.generate.programs import PYTHON_PROGRAMS

_Args = dict[str, Json]
# The first integer that a double cannot hold.
_PAST_DOUBLES = 2**53 + 1
# Each takes valid arguments and one of their keys. Text that it returns is sent as `raw_args`.
_Spoiler = Callable[[_Args, str], _Args | str]
_SPOILERS: list[_Spoiler] = [
    lambda args, key: "",
    lambda args, key: "null",
    lambda args, key: jsontext.dumps(args)[:-2] or "{",
    lambda args, key: jsontext.dumps(args)[:-1] + ",}",
    lambda args, key: jsontext.dumps(jsontext.dumps(args)),
    lambda args, key: {name: value for name, value in args.items() if name != key},
    lambda args, key: args | {"extra": _PAST_DOUBLES},
    lambda args, key: args | {key: [args.get(key)]},
    lambda args, key: args | {key: ""},
    lambda args, key: args | {key: None},
]
_WRONG_NUMBERS = ["2", _PAST_DOUBLES, 1.5]
_SHARE_WITH_OPTIONS = 0.4
_OLD_TEXTS = ["old", "old", "a.b (c)*", "old\n  alpha"]
# How often an edit's old text is in its file.
_MATCHES = [1, 1, 1, 1, 2, 0]
# Edit tools may match loosely. Each pair is an old text, and what the file has in its place.
_LOOSE_MATCHES = [
    ("old\nalpha", "old \nalpha"),
    ('"old" - a', "\u201cold\u201d \u2013 a"),
    ("old\n  a", "old\n\ta"),
]
_SHARE_OF_LOOSE_MATCHES = 0.25
# With one byte ahead of characters of four bytes, every round limit falls inside a character.
_LONG_TEXT = "a" + "😀" * 20_000 + "a"
# Readers cut or wrap a long line, and give a long file in pages. What follows is then easily lost.
_LONG_FILES = {
    "long file": _LONG_TEXT,
    "long line first": "alpha bravo " * 10_000 + "\ndelta\n" * 30,
    "many lines": "".join(f"line {number}\n" for number in range(2500)),
}
# What a call may find at its path, by the role of its tool.
_PLACES = {
    "read": ["file", "file", "file", "nothing", "bytes", "folder", *_LONG_FILES],
    "write": ["nothing", "nothing", "file", "program", "new folder", "link"],
    "edit": ["file", "file", "file", "file", "program", "nothing", "link"],
}


class NewCalls:
    def __init__(self, mutant: Mutant, material: Material, step: PlainStep | None = None) -> None:
        """The calls are for the agent that `step` answers, or else for the main one."""
        self._mutant = mutant
        toolbox = mutant.toolbox_at(step) if step else None
        self._material = replace(material, toolbox=toolbox) if toolbox else material

    def any_tool(self) -> CallableTool:
        tools = self._material.toolbox.tools
        tool: CallableTool = self._material.deal(("tools", *(each.name for each in tools)), lambda: tools)
        return tool

    def valid(self, tool: CallableTool) -> dict[str, Json]:
        """Return a call that should work."""
        material = self._material
        match tool.role:
            case "read":
                args = {"path": self._add_file(self._material.fixed_text())}
            case "write":
                args = {"path": self._new_path(), "content": self._material.fixed_text()}
            case "edit":
                args = {
                    "path": self._add_file(f"{self._material.fixed_text()} old\n"),
                    "old": "old",
                    "new": self._material.fixed_text(),
                }
            case "bash":
                args = {"command": material.pick(dictionary.QUICK_COMMANDS)}
            case _:
                args = material.arguments(tool, tool.schema)
        if tool.program:
            args[tool.program] = material.deal("programs", lambda: PYTHON_PROGRAMS)
        return self._call(tool, args)

    def awkward_rounds(self, tool: CallableTool) -> list[PlainStep]:
        """Return the rounds of a call with valid arguments, whose command or file may be an awkward one."""
        material = self._material
        if tool.role == "bash":
            command = material.deal("commands", self._commands)
            if command == dictionary.SHOW_LONG_FILE:
                self._mutant.files[dictionary.LONG_FILE] = {"text": _LONG_TEXT}
            return [{"calls": [self._call(tool, {"command": command})]}]
        if tool.role not in _PLACES or not material.allows("files"):
            return [{"calls": [self.valid(tool)]}]

        text = self._material.fixed_text()
        args = {"content": self._material.fixed_text()} if tool.role == "write" else {}
        if tool.role == "edit":
            args = {"old": material.pick(_OLD_TEXTS), "new": self._material.fixed_text()}
            matches = material.deal("matches", lambda: _MATCHES)
            in_file = args["old"]
            if material.allows("text") and material.chance.random() < _SHARE_OF_LOOSE_MATCHES:
                args["old"], in_file = material.deal("loose matches", lambda: _LOOSE_MATCHES)
                text += dictionary.AWKWARD["compatibility forms"]
            text += f"\n{in_file}\n" * matches
        place = material.deal(("places", tool.role), lambda: self._places(str(tool.role)))
        rounds = [self.command(dictionary.LINK)] if place == "link" else []
        return [*rounds, {"calls": [self._call(tool, {"path": self._path_of(place, text), **args})]}]

    def near_miss(self, tool: CallableTool) -> dict[str, Json]:
        """Return a call whose arguments are nearly right."""
        material = self._material
        args = self.valid(tool)["args"]
        numeric = {*_numeric_keys(tool.schema)}.union(*map(_numeric_keys, self._schemas_of_options(tool)))
        changes = [{key: number} for key in sorted(numeric) for number in _WRONG_NUMBERS]
        spoiler = material.deal(("near misses", tool.name), lambda: [*_SPOILERS, *changes])
        # With no argument to spoil, one that the tool does not have is a near miss too.
        key = material.pick(sorted(args) or ["extra"])
        spoilt = spoiler(args, key) if callable(spoiler) else args | spoiler
        return {"tool": tool.name, "raw_args" if isinstance(spoilt, str) else "args": spoilt}

    def command(self, command: str) -> PlainStep:
        """Return a round that runs one of the dictionary's commands."""
        shell = self._material.toolbox.with_role("bash")
        if shell is None:
            raise NoPlace
        return {"calls": [self._call(shell, {"command": command})]}

    def _call(self, tool: CallableTool, args: _Args) -> dict[str, Json]:
        args = tool.own_arguments(args)
        for schema in self._schemas_of_options(tool):
            if self._material.chance.random() < _SHARE_WITH_OPTIONS:
                options = self._material.arguments(tool, schema)
                args |= {key: value for key, value in options.items() if key not in args}
        args = self._with_paths(args)
        for key, values in self._material.toolbox.values.get(tool.name, {}).items():
            args[key] = copy.deepcopy(self._material.pick(values))
        return {"tool": tool.name, "args": args}

    def _schemas_of_options(self, tool: CallableTool) -> list[Schema]:
        """Options are given only where they can do no harm, and not to a shell, whose options race."""
        if self._material.words is None or tool.role == "bash":
            return []
        schemas = [tool.open_schema if tool.role else {}, tool.added]
        return [schema for schema in schemas if properties(schema)]

    def _commands(self) -> list[str]:
        long_file = [dictionary.SHOW_LONG_FILE] if self._material.allows("files", "text") else []
        return [*dictionary.COMMANDS.values(), *long_file]

    def _places(self, role: str) -> list[str]:
        material = self._material
        can_link = material.toolbox.with_role("bash") and material.allows("chains")
        left_out = {"link": not can_link} | dict.fromkeys(_LONG_FILES, not material.allows("text"))
        return [place for place in _PLACES[role] if not left_out.get(place)]

    def _path_of(self, place: str, text: str) -> str:
        match place:
            case "nothing":
                return self._new_path()
            case "new folder":
                return dictionary.NEW_FOLDER + self._new_path()
            case "folder":
                return "."
            case "bytes":
                path = self._new_path()
                self._mutant.files[path] = {"base64": "Yf8AYg=="}
                return path
            case "link":
                self._mutant.files[dictionary.LINKED_FILE] = {"text": text}
                return dictionary.LINK_FILE
        path = self._add_file(_LONG_FILES.get(place, text))
        if place == "program":
            self._mutant.files[path]["mode"] = "755"
        return path

    def _with_paths(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {key: self._with_paths(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._with_paths(each) for each in value]
        return self._add_file(self._material.fixed_text()) if value == ANY_PATH else value

    def _add_file(self, text: str) -> str:
        path = self._new_path()
        self._mutant.files[path] = {"text": text}
        return path

    def _new_path(self) -> str:
        """Return a path at which the workspace has nothing."""
        files = self._mutant.files
        while True:
            self._mutant.paths_made += 1
            path: str = self._material.pick(dictionary.FILE_NAMES).format(self._mutant.paths_made)
            if path not in files and path.partition("/")[0] not in files:
                return path


def _numeric_keys(schema: Schema) -> list[str]:
    document = SchemaDocument(schema)
    return [
        key
        for key, each in properties(schema).items()
        if {"integer", "number"}.intersection(document.declared_types(each))
    ]
