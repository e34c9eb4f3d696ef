"""Moves that try an agent's tools: files, commands, and arguments that are nearly right."""

from collections.abc import Callable, Iterator
from functools import partial

from hypothesis import strategies as st

from parity.base import Json, jsontext
from parity.base.json_schema import SchemaDocument, properties
from parity.generate import dictionary
from parity.generate.draft import Draft, Move
from parity.generate.offered_tools import CallableTool
from parity.generate.toolbox import Toolbox
from parity.scenario.enums import Family

# The first integer that a double cannot hold.
_PAST_DOUBLES = 2**53 + 1
_Args = dict[str, Json]
# Takes valid arguments, one of their keys and a numeric key. Text that it returns is sent as `raw_args`.
_Spoiler = Callable[[_Args, str, str], _Args | str]


def tool_moves(toolbox: Toolbox) -> Iterator[list[Move]]:
    """Yield groups of moves. In each, the move that is likeliest to find a fault comes first."""
    yield [Move(f"call {tool.name}", partial(_valid_call, tool)) for tool in toolbox.tools]
    yield list(_edits())
    yield list(_writes_and_reads())
    yield [
        Move(f"command: {name}", partial(_command, text), needs=("bash",))
        for name, text in dictionary.COMMANDS.items()
    ]
    yield list(_near_misses(toolbox))
    yield list(_several_calls())
    yield list(_approvals())


def _valid_call(tool: CallableTool, draft: Draft) -> None:
    draft.step(draft.valid_call(tool))


def _command(command: str, draft: Draft) -> None:
    draft.step(draft.call("bash", command=command))


def _edit(text: str, draft: Draft, *, old: str = "old", new: str = "new", mode: str = "644") -> None:
    draft.step(draft.call("edit", path=draft.add_file(text, mode=mode), old=old, new=new))


def _edits() -> Iterator[Move]:
    cases: list[tuple[str, Callable[[Draft], None], tuple[Family, ...]]] = [
        ("crlf", partial(_edit, "old\r\nalpha\r\n"), ("text",)),
        ("dollars", partial(_edit, "old\n", new=dictionary.AWKWARD["dollars"]), ("text",)),
        ("several matches", partial(_edit, "old\nold\n"), ()),
        ("bom", partial(_edit, "\ufeffold\n"), ("text",)),
        ("executable", partial(_edit, "old\n", mode="755"), ()),
        ("no match", partial(_edit, "alpha\n"), ()),
        ("regex characters", partial(_edit, "axb\na.b (c)*\n", old="a.b (c)*"), ("text",)),
        ("empty new text", partial(_edit, "old alpha\n", new=""), ()),
        ("several lines", partial(_edit, "old\n  alpha", old="old\n  alpha"), ()),
    ]
    for name, play, families in cases:
        yield Move(f"edit: {name}", play, ("files", *families), ("edit",))
    yield Move("edit: no file", _edit_missing_file, ("files",), ("edit",))
    yield Move("edit: through a link", _edit_link, ("files", "chains"), ("edit", "bash"))


def _edit_missing_file(draft: Draft) -> None:
    draft.step(draft.call("edit", path=draft.new_path(), old="old", new="new"))


def _edit_link(draft: Draft) -> None:
    draft.files[dictionary.LINKED_FILE] = "old\n"
    draft.step(draft.call("bash", command=dictionary.LINK))
    draft.step(draft.call("edit", path=dictionary.LINK_FILE, old="old", new="new"))


def _write(text: str, draft: Draft) -> None:
    draft.step(draft.call("write", path=draft.new_path(), content=text))


def _read(text: str, draft: Draft) -> None:
    draft.step(draft.call("read", path=draft.add_file(text)))


def _writes_and_reads() -> Iterator[Move]:
    def one_call(role: str, name: str, make_args: Callable[[Draft], _Args]) -> Move:
        def play(draft: Draft) -> None:
            draft.step(draft.call(role, **make_args(draft)))

        return Move(f"{role}: {name}", play, ("files",), (role,))

    def into_new_folder(draft: Draft) -> _Args:
        return {"path": dictionary.NEW_FOLDER + draft.new_path(), "content": "alpha\n"}

    def over_longer_file(draft: Draft) -> _Args:
        return {"path": draft.add_file("alpha bravo\n", mode="755"), "content": "a\n"}

    yield one_call("read", "no file", lambda draft: {"path": draft.new_path()})
    yield one_call("write", "new folder", into_new_folder)
    yield one_call("write", "over a longer file", over_longer_file)
    yield Move("long text with astral characters", _show_long_file, ("files", "text"), ("read",))
    for name, text in dictionary.AWKWARD.items():
        yield Move(f"write: {name}", partial(_write, text), ("files", "text"), ("write",))
        yield Move(f"read: {name}", partial(_read, text), ("files", "text"), ("read",))
    yield one_call("read", "bytes", lambda draft: {"path": draft.add_file(base64="Yf8AYg==")})
    yield one_call("read", "a folder", lambda draft: {"path": "."})
    yield Move(
        "write, read and edit one file", _write_read_edit, ("files", "chains"), ("write", "read", "edit")
    )
    yield Move(
        "command: long astral output", partial(_show_long_file, role="bash"), ("files", "text"), ("bash",)
    )


def _show_long_file(draft: Draft, role: str = "read") -> None:
    # With one byte ahead of characters of four bytes, every round limit falls inside a character.
    draft.files[dictionary.LONG_FILE] = "a" + "😀" * 20_000 + "a"
    args = {"path": dictionary.LONG_FILE} if role == "read" else {"command": dictionary.SHOW_LONG_FILE}
    draft.step(draft.call(role, **args))


def _write_read_edit(draft: Draft) -> None:
    path = draft.new_path()
    draft.step(draft.call("write", path=path, content=f"old {draft.draw(draft.texts)}"))
    draft.step(draft.call("read", path=path))
    draft.step(draft.call("edit", path=path, old="old", new="new"))


def _near_misses(toolbox: Toolbox) -> Iterator[Move]:
    for name, spoil in _SPOILERS.items():
        for tool in toolbox.tools:
            if name.startswith("number") and not _numeric_keys(tool):
                continue
            yield Move(f"{tool.name} with {name}", partial(_near_miss, tool, spoil), ("near-misses",))


def _near_miss(tool: CallableTool, spoil: _Spoiler, draft: Draft) -> None:
    args = draft.valid_call(tool)["args"]
    # With no argument to spoil, one that the tool does not have is a near miss too.
    key = draft.draw(st.sampled_from(sorted(args) or ["extra"]))
    numeric_key = draft.draw(st.sampled_from(_numeric_keys(tool) or ["extra"]))
    spoilt = spoil(args, key, numeric_key)
    args_key = "raw_args" if isinstance(spoilt, str) else "args"
    draft.step({"tool": tool.name, args_key: spoilt})


def _numeric_keys(tool: CallableTool) -> list[str]:
    document = SchemaDocument(tool.schema)
    keys = []
    for key, schema in properties(tool.schema).items():
        types = document.declared_types(schema)
        if "integer" in types or "number" in types:
            keys.append(key)
    return keys


_SPOILERS: dict[str, _Spoiler] = {
    "number as text": lambda args, key, number: args | {number: "2"},
    "number past 2^53": lambda args, key, number: args | {number: _PAST_DOUBLES},
    "empty arguments": lambda args, key, number: "",
    "cut arguments": lambda args, key, number: jsontext.dumps(args)[:-2] or "{",
    "a missing argument": lambda args, key, number: {k: v for k, v in args.items() if k != key},
    "an extra argument past 2^53": lambda args, key, number: args | {"extra": _PAST_DOUBLES},
    "a wrong type": lambda args, key, number: args | {key: [args.get(key)]},
    "an empty value": lambda args, key, number: args | {key: ""},
    "number with a fraction": lambda args, key, number: args | {number: 1.5},
    "null": lambda args, key, number: args | {key: None},
    "arguments that are no object": lambda args, key, number: "null",
    "arguments inside a string": lambda args, key, number: jsontext.dumps(jsontext.dumps(args)),
    "a trailing comma": lambda args, key, number: jsontext.dumps(args)[:-1] + ",}",
}


def _several_calls() -> Iterator[Move]:
    """Yield the moves that put several calls into one reply."""

    def together(name: str, need: str, make_calls: Callable[[Draft], list[Json]], **keys: Json) -> Move:
        return Move(name, lambda draft: draft.step(*make_calls(draft), **keys), ("parallel",), (need,))

    def two_calls(draft: Draft) -> list[Json]:
        return [draft.valid_call(), draft.call_with_effect()]

    def slow_then_quick(draft: Draft) -> list[Json]:
        commands = (dictionary.SLOW_APPEND, dictionary.QUICK_APPEND)
        return [draft.call("bash", command=command) for command in commands]

    def two_edits(draft: Draft) -> list[Json]:
        path = draft.add_file("alpha\nbravo\n")
        return [draft.call("edit", path=path, old=old, new=old.upper()) for old in ("alpha", "bravo")]

    def failing_first(draft: Draft) -> list[Json]:
        return [draft.call("read", path=draft.new_path()), draft.call_with_effect()]

    def empty_ids(draft: Draft) -> list[Json]:
        return [call | {"id": ""} for call in two_calls(draft)]

    def valid_calls(count: int, draft: Draft) -> list[Json]:
        return [draft.valid_call() for _ in range(count)]

    yield together("two calls", "any", two_calls)
    yield together("a slow call before a quick one", "bash", slow_then_quick)
    yield together("two edits of one file", "edit", two_edits)
    yield together("a failing call before another", "read", failing_first)
    yield together("two calls with empty ids", "any", empty_ids)
    yield together("the same call twice", "any", lambda draft: [draft.call_with_effect()] * 2)
    yield together("ten calls", "any", partial(valid_calls, 10))
    yield together("text between two calls", "any", partial(valid_calls, 2), text="And this.", text_after=1)


def _approvals() -> Iterator[Move]:
    def on_stdin(draft: Draft) -> None:
        for (name, command), line in zip(dictionary.DELETIONS.items(), "yn", strict=True):
            draft.files[name] = "alpha\n"
            draft.step(draft.call("bash", command=command))
            draft.turns[-1].setdefault("stdin", []).append(line)
        draft.settings["may_fail"] = True

    def denial(draft: Draft) -> None:
        draft.step(draft.call_with_effect())
        draft.turns[-1].setdefault("permissions", []).append("deny")

    yield Move(
        "one deletion allowed and one refused", on_stdin, ("approvals",), ("bash",), answers_by="stdin"
    )
    yield Move("a permission refused", denial, ("approvals",), ("any",), answers_by="permissions")
