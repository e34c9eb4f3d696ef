"""Moves that try an agent's tools: files, commands, and arguments that are nearly right."""

from collections.abc import Callable, Iterator
from functools import partial

from hypothesis import strategies as st

from parity.base import Json, jsontext
from parity.generate import dictionary
from parity.generate.callable_tools import CallableTool, Toolbox, alternatives, properties, resolved
from parity.generate.draft import Draft, Move
from parity.scenario.kinds import Family

_PAST_DOUBLES = 2**53 + 1
_Args = dict[str, Json]


def tool_moves(toolbox: Toolbox) -> Iterator[list[Move]]:
    """Groups of moves, each with the likeliest to find a fault first."""
    yield [Move(f"call {tool.name}", partial(_valid, tool)) for tool in toolbox.tools]
    yield list(_edits())
    yield list(_writes_and_reads())
    yield [
        Move(f"command: {name}", partial(_command, text), needs=("bash",))
        for name, text in dictionary.COMMANDS.items()
    ]
    yield list(_near_misses(toolbox))
    yield list(_several_calls())
    yield list(_approvals())


def _valid(tool: CallableTool, draft: Draft) -> None:
    draft.step(draft.valid_call(tool))


def _command(command: str, draft: Draft) -> None:
    draft.step(draft.call("bash", command=command))


def _edit(text: str, draft: Draft, *, old: str = "old", new: str = "new", mode: str = "644") -> None:
    draft.step(draft.call("edit", path=draft.file(text, mode=mode), old=old, new=new))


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
    yield Move(
        "edit: no file",
        lambda d: d.step(d.call("edit", path=d.new_path(), old="old", new="new")),
        ("files",),
        ("edit",),
    )
    yield Move("edit: through a link", _edit_link, ("files", "chains"), ("edit", "bash"))


def _edit_link(draft: Draft) -> None:
    draft.files[dictionary.LINKED_FILE] = "old\n"
    draft.step(draft.call("bash", command=dictionary.LINK))
    draft.step(draft.call("edit", path=dictionary.LINK_FILE, old="old", new="new"))


def _write(text: str, draft: Draft) -> None:
    draft.step(draft.call("write", path=draft.new_path(), content=text))


def _read(text: str, draft: Draft) -> None:
    draft.step(draft.call("read", path=draft.file(text)))


def _writes_and_reads() -> Iterator[Move]:
    def move(name: str, role: str, args: Callable[[Draft], _Args]) -> Move:
        return Move(f"{role}: {name}", lambda d: d.step(d.call(role, **args(d))), ("files",), (role,))

    yield move("no file", "read", lambda d: {"path": d.new_path()})
    yield move(
        "new folder", "write", lambda d: {"path": dictionary.NEW_FOLDER + d.new_path(), "content": "alpha\n"}
    )
    yield move(
        "over a longer file",
        "write",
        lambda d: {"path": d.file("alpha bravo\n", mode="755"), "content": "a\n"},
    )
    yield Move("long text with astral characters", _long_file, ("files", "text"), ("read",))
    for name, text in dictionary.AWKWARD.items():
        yield Move(f"write: {name}", partial(_write, text), ("files", "text"), ("write",))
        yield Move(f"read: {name}", partial(_read, text), ("files", "text"), ("read",))
    yield move("bytes", "read", lambda d: {"path": d.file(base64="Yf8AYg==")})
    yield move("a folder", "read", lambda d: {"path": "."})
    yield Move("write, read and edit one file", _chain, ("files", "chains"), ("write", "read", "edit"))
    yield Move("command: long astral output", partial(_long_file, role="bash"), ("files", "text"), ("bash",))


def _long_file(draft: Draft, role: str = "read") -> None:
    # After one byte, every round limit falls inside a character of four.
    draft.files[dictionary.LONG_FILE] = "a" + "😀" * 20_000 + "a"
    args = {"path": dictionary.LONG_FILE} if role == "read" else {"command": dictionary.SHOW_LONG_FILE}
    draft.step(draft.call(role, **args))


def _chain(draft: Draft) -> None:
    path = draft.new_path()
    draft.step(draft.call("write", path=path, content=f"old {draft.draw(draft.texts)}"))
    draft.step(draft.call("read", path=path))
    draft.step(draft.call("edit", path=path, old="old", new="new"))


def _near_misses(toolbox: Toolbox) -> Iterator[Move]:
    for name, change in _CHANGES.items():
        for tool in toolbox.tools:
            if not name.startswith("number") or _numeric(tool):
                yield Move(f"{tool.name} with {name}", partial(_near_miss, tool, change), ("near-misses",))


def _near_miss(tool: CallableTool, change: Callable[[_Args, str, str], _Args | str], draft: Draft) -> None:
    args = draft.valid_call(tool)["args"]
    # With no argument to spoil, one that the tool does not have is a near miss too.
    key, number = (draft.draw(st.sampled_from(keys or ["extra"])) for keys in (sorted(args), _numeric(tool)))
    changed = change(args, key, number)
    draft.step({"tool": tool.name, "raw_args" if isinstance(changed, str) else "args": changed})


def _numeric(tool: CallableTool) -> list[str]:
    return [
        key
        for key, schema in properties(tool.schema).items()
        if any(
            each.get("type") in ("integer", "number")
            for each in alternatives(resolved(schema, tool.schema), tool.schema)
        )
    ]


# Each takes valid arguments, one of their keys and a numeric key. Text is sent as `raw_args`.
_CHANGES: dict[str, Callable[[_Args, str, str], _Args | str]] = {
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
    def together(name: str, needs: tuple[str, ...], calls: Callable[[Draft], list[Json]]) -> Move:
        return Move(name, lambda d: d.step(*calls(d)), ("parallel",), needs)

    def two_edits(draft: Draft) -> list[Json]:
        path = draft.file("alpha\nbravo\n")
        return [draft.call("edit", path=path, old=old, new=old.upper()) for old in ("alpha", "bravo")]

    slow_first = (dictionary.SLOW_APPEND, dictionary.QUICK_APPEND)
    yield together("two calls", ("any",), lambda d: [d.valid_call(), d.lasting_call()])
    yield together(
        "a slow call before a quick one", ("bash",), lambda d: [d.call("bash", command=c) for c in slow_first]
    )
    yield together("two edits of one file", ("edit",), two_edits)
    yield together(
        "a failing call before another",
        ("read",),
        lambda d: [d.call("read", path=d.new_path()), d.lasting_call()],
    )
    yield together(
        "two calls with empty ids",
        ("any",),
        lambda d: [c | {"id": ""} for c in (d.valid_call(), d.lasting_call())],
    )
    yield together("the same call twice", ("any",), lambda d: [d.lasting_call()] * 2)
    yield together("ten calls", ("any",), lambda d: [d.valid_call() for _ in range(10)])
    yield Move(
        "text between two calls",
        lambda d: d.step(d.valid_call(), d.valid_call(), text="And this.", text_after=1),
        ("parallel",),
        ("any",),
    )


def _approvals() -> Iterator[Move]:
    def on_stdin(draft: Draft) -> None:
        for (name, command), line in zip(dictionary.DELETIONS.items(), "yn", strict=True):
            draft.files[name] = "alpha\n"
            draft.step(draft.call("bash", command=command))
            draft.turns[-1].setdefault("stdin", []).append(line)
        draft.settings["may_fail"] = True

    def denial(draft: Draft) -> None:
        draft.step(draft.lasting_call())
        draft.turns[-1].setdefault("permissions", []).append("deny")

    yield Move(
        "one deletion allowed and one refused", on_stdin, ("approvals",), ("bash",), answers_by="stdin"
    )
    yield Move("a permission refused", denial, ("approvals",), ("any",), answers_by="permissions")
