"""The files that a session started with, as far as it read them before it changed them."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from parity.base.safe_text import some
from parity.base.userfile import inside
from parity.importers.commands import command_of
from parity.importers.messages import first
from parity.importers.session import LoggedCall, LoggedSession

_READS = re.compile(r"(?i)(read|view|cat|open)(_?(text_?)?file)?")
_WRITES = re.compile(r"(?i)write|edit|replace|patch|create|move|rename|append")
_CHANGES = re.compile(
    r"(?<![2-])>|<<|\b(?:sed -i|perl -\w*i|tee|mv|cp|touch|(?:apply_)?patch|git (?:apply|checkout|restore))\b"
)
_FILE = r"(?P<quote>['\"]?)(?P<path>(?<=['\"])[^'\"$`]+|[^\s'\"$`|;&<>*?-][^\s'\"$`|;&<>*?]*)(?P=quote)"
_LINES = r"sed -n ['\"]?(?P<first>\d{1,6}),(?P<last>\d{1,6})p['\"]?"
_SHOWS = [
    re.compile(rf"(?:cd (?P<folder>[^\s'\"]+) *&& *)?{form}")
    for form in (
        rf"cat {_FILE}",
        rf"{_LINES} {_FILE}",
        rf"head -(?:n ?)?(?P<last>\d{{1,6}}) {_FILE}",
        rf"(?P<numbered>nl -ba|cat -n) {_FILE}(?: *\| *{_LINES})?",
    )
]
LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
_TRUNCATED = re.compile(r"(?:tokens|chars|lines|content has been|output) truncated|truncated output")
_MOST_LINES = 200_000


class _Sight(NamedTuple):
    path: str
    text: str
    # Counted from 1. No `last` means to the end.
    first: int = 1
    last: int | None = None


def starting_files(session: LoggedSession) -> dict[str, str]:
    """Lines that it never saw are left blank, so that those it did see are at their places."""
    lines: defaultdict[str, dict[int, str]] = defaultdict(dict)
    ends: set[str] = set()
    changes, lost = "", list[str]()
    for call in session.calls:
        if (sight := _sight(call)) is None:
            changes += (
                call.args if _WRITES.search(call.name) or _CHANGES.search(command_of(call) or "") else ""
            )
        elif (path := _in_workspace(sight.path, session.folder)) is None or _TRUNCATED.search(sight.text):
            lost.append(path or sight.path)
        elif posixpath.basename(path) not in changes:
            seen = re.findall(r"[^\n]*\n|[^\n]+", sight.text)
            lines[path] = dict(enumerate(seen, sight.first)) | lines[path]
            if sight.last is None or sight.first + len(seen) <= sight.last:
                ends.add(path)
    if lost := [path for path in dict.fromkeys(lost) if path not in lines]:
        session.gaps.append(f"It read {some(lost)}, outside its folder or cut short, which it now lacks.")
    if partial := [
        path for path, seen in lines.items() if path not in ends or len(seen) < max(seen, default=0)
    ]:
        session.gaps.append(f"It saw only part of {some(partial)}.")
    return {
        path: "".join(_whole_line(seen, at) for at in range(1, max(seen, default=0) + 1))
        for path, seen in lines.items()
        if not any(other.startswith(f"{path}/") for other in lines)
    }


def _whole_line(seen: dict[int, str], number: int) -> str:
    line = seen.get(number, "\n")
    return line if line.endswith("\n") or number == max(seen) else line + "\n"


def _sight(call: LoggedCall) -> _Sight | None:
    if call.failed or call.mcp or (text := call.gave) is None:
        return None
    args = call.arguments
    path = first(args, "file_path", "path", "absolute_path", "filePath", "filename")
    if _READS.fullmatch(call.name) and isinstance(path, str):
        start, count = first(args, "offset", "start_line") or 1, args.get("limit")
        if type(start) is not int or not 0 < start < _MOST_LINES:
            return None
        last = start + count - 1 if type(count) is int else args.get("end_line")
        is_numbered = call.output is None and all(map(LINE_NUMBER.match, text.splitlines()))
        return _Sight(
            path,
            LINE_NUMBER.sub("", text) if is_numbered else text,
            start,
            last if type(last) is int else None,
        )
    command = (command_of(call) or "").strip()
    if not (found := next(filter(None, (form.fullmatch(command) for form in _SHOWS)), None)):
        return None
    parts = found.groupdict()
    path = posixpath.join(str(args.get("workdir") or ""), parts["folder"] or "", parts["path"])
    text = LINE_NUMBER.sub("", text) if parts.get("numbered") else text
    # Some agents trim a command's output.
    text += "\n" if text and not text.endswith("\n") else ""
    return _Sight(path, text, int(parts.get("first") or 1), int(parts["last"]) if parts.get("last") else None)


def _in_workspace(path: str, folder: str | None) -> str | None:
    path = posixpath.normpath(path)
    with suppress(ValueError):
        return None if path.startswith("~") else inside(path.removeprefix(f"{folder}/"))
    return None
