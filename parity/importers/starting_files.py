"""Reconstructs the files that a session started with, from what it read before it changed them."""

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from parity.base.printable_text import short_list
from parity.base.validation import valid_relative_path
from parity.importers.message_parser import first_value
from parity.importers.session import LoggedCall, LoggedSession
from parity.importers.shell_commands import command_of

LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)

_READ_TOOL = re.compile(r"(?i)(read|view|cat|open)(_?(text_?)?file)?")
_WRITE_TOOL = re.compile(r"(?i)write|edit|replace|patch|create|move|rename|append")
_WRITE_COMMAND = re.compile(
    r"(?<![2-])>|<<|\b(?:sed -i|perl -\w*i|tee|mv|cp|touch|(?:apply_)?patch|git (?:apply|checkout|restore))\b"
)
_CD_PREFIX = r"(?:cd (?P<folder>[^\s'\"]+) *&& *)?"
_FILE = r"(?P<quote>['\"]?)(?P<path>(?<=['\"])[^'\"$`]+|[^\s'\"$`|;&<>*?-][^\s'\"$`|;&<>*?]*)(?P=quote)"
_SED_LINES = r"sed -n ['\"]?(?P<first>\d{1,6}),(?P<last>\d{1,6})p['\"]?"
_READ_COMMANDS = [
    re.compile(rf"{_CD_PREFIX}cat {_FILE}"),
    re.compile(rf"{_CD_PREFIX}{_SED_LINES} {_FILE}"),
    re.compile(rf"{_CD_PREFIX}head -(?:n ?)?(?P<last>\d{{1,6}}) {_FILE}"),
    re.compile(rf"{_CD_PREFIX}(?P<numbered>nl -ba|cat -n) {_FILE}(?: *\| *{_SED_LINES})?"),
]
_TRUNCATION_NOTICE = re.compile(r"(?:tokens|chars|lines|content has been|output) truncated|truncated output")
_MAX_LINE_NUMBER = 200_000

# The lines of one file that the session saw, by line number.
_SeenLines = dict[int, str]


class _FileRead(NamedTuple):
    path: str
    text: str
    # The lines that were asked for, counted from 1. A `last_line` of None means to the end.
    first_line: int = 1
    last_line: int | None = None


def starting_files(session: LoggedSession) -> dict[str, str]:
    """Return the text of each file by its path, and add a gap to the session for what is missing.

    Lines that the session never saw are left blank, so that the others keep their line numbers.
    """
    files: defaultdict[str, _SeenLines] = defaultdict(dict)
    read_to_the_end: set[str] = set()
    unusable: list[str] = []
    # The arguments of every call so far that may have changed a file.
    writes = ""
    for call in session.calls:
        read = _file_read_by(call)
        if read is None:
            if _may_write(call):
                writes += call.args
            continue
        path = _workspace_path(read.path, session.folder)
        if path is None or _TRUNCATION_NOTICE.search(read.text):
            unusable.append(path or read.path)
        elif posixpath.basename(path) not in writes:
            lines = re.findall(r"[^\n]*\n|[^\n]+", read.text)
            # Where two reads overlap, the earlier one counts.
            files[path] = dict(enumerate(lines, read.first_line)) | files[path]
            if read.last_line is None or read.first_line + len(lines) <= read.last_line:
                read_to_the_end.add(path)

    missing = [path for path in dict.fromkeys(unusable) if path not in files]
    if missing:
        session.gaps.append(
            f"It read {short_list(missing)}, outside its folder or cut short, which it now lacks."
        )
    partial = [path for path, seen in files.items() if path not in read_to_the_end or _has_holes(seen)]
    if partial:
        session.gaps.append(f"It saw only part of {short_list(partial)}.")

    texts = {}
    for path, seen in files.items():
        is_folder = any(other.startswith(f"{path}/") for other in files)
        if not is_folder:
            texts[path] = _join_lines(seen)
    return texts


def _may_write(call: LoggedCall) -> bool:
    return bool(_WRITE_TOOL.search(call.name) or _WRITE_COMMAND.search(command_of(call) or ""))


def _has_holes(seen: _SeenLines) -> bool:
    return len(seen) < max(seen, default=0)


def _join_lines(seen: _SeenLines) -> str:
    last_number = max(seen, default=0)
    lines = []
    for number in range(1, last_number + 1):
        line = seen.get(number, "\n")
        if number < last_number and not line.endswith("\n"):
            line += "\n"
        lines.append(line)
    return "".join(lines)


def _file_read_by(call: LoggedCall) -> _FileRead | None:
    """Return what the call read, or None if it is not a plain, successful read of one file."""
    text = call.tool_output
    if call.failed or call.mcp or text is None:
        return None
    path = first_value(call.arguments, "file_path", "path", "absolute_path", "filePath", "filename")
    if _READ_TOOL.fullmatch(call.name) and isinstance(path, str):
        return _read_by_tool(call, path, text)
    return _read_by_command(call, text)


def _read_by_tool(call: LoggedCall, path: str, text: str) -> _FileRead | None:
    args = call.arguments
    first_line = first_value(args, "offset", "start_line") or 1
    if type(first_line) is not int or not 0 < first_line < _MAX_LINE_NUMBER:
        return None
    last_line = None
    if type(args.get("limit")) is int:
        last_line = first_line + args["limit"] - 1
    elif type(args.get("end_line")) is int:
        last_line = args["end_line"]
    if call.unwrapped_result is None and all(LINE_NUMBER.match(line) for line in text.splitlines()):
        text = LINE_NUMBER.sub("", text)
    return _FileRead(path, text, first_line, last_line)


def _read_by_command(call: LoggedCall, text: str) -> _FileRead | None:
    match = _match_read_command(command_of(call) or "")
    if match is None:
        return None
    parts = match.groupdict()
    working_folder = str(call.arguments.get("workdir") or "")
    path = posixpath.join(working_folder, parts["folder"] or "", parts["path"])
    if parts.get("numbered"):
        text = LINE_NUMBER.sub("", text)
    # Some agents trim a command's output.
    if text and not text.endswith("\n"):
        text += "\n"
    first_line = int(parts.get("first") or 1)
    last_line = int(parts["last"]) if parts.get("last") else None
    return _FileRead(path, text, first_line, last_line)


def _match_read_command(command: str) -> re.Match[str] | None:
    for pattern in _READ_COMMANDS:
        match = pattern.fullmatch(command.strip())
        if match:
            return match
    return None


def _workspace_path(path: str, folder: str | None) -> str | None:
    """Return the path relative to the session's folder, or None if it lies outside."""
    path = posixpath.normpath(path)
    if path.startswith("~"):
        return None
    try:
        return valid_relative_path(path.removeprefix(f"{folder}/"))
    except ValueError:
        return None
