"""The read, write and edit tools."""

import os
import re
from pathlib import Path

from .failure import ToolError
from .switches import on

# What each file held when the current batch of calls first edited it.
seen = {}


def read(path):
    return _load(Path(path))


def write(path, content):
    target = Path(path)
    if not on("write-needs-folder"):
        target.parent.mkdir(parents=True, exist_ok=True)
    if on("write-adds-line-end") and not content.endswith("\n"):
        content += "\n"
    if on("write-normalizes-unicode"):
        import unicodedata

        content = unicodedata.normalize("NFC", content)
    flags = os.O_WRONLY | os.O_CREAT | (0 if on("write-keeps-old-tail") else os.O_TRUNC)
    with os.fdopen(os.open(target, flags, 0o644), "wb") as file:
        file.write(content.encode())
    return f"Wrote {path}."


def edit(path, old, new):
    target = Path(path) if on("edit-replaces-link") else Path(path).resolve()
    text = _load(target)
    if on("edits-start-from-stale-text"):
        text = seen.setdefault(target, text)
    if on("edit-loses-crlf"):
        text = text.replace("\r\n", "\n")
    if on("edit-loses-bom"):
        text = text.removeprefix("\ufeff")
    pattern = old if on("old-text-is-regex") else re.escape(old)
    count = len(re.findall(pattern, text))
    if count == 0 or (count > 1 and not on("edit-replaces-all")):
        raise ToolError(f"{path}: the old text is there {count} times, not once")
    _replace(target, re.sub(pattern, lambda match: _replacement(new, match[0]), text))
    return f"Edited {path}."


def _replacement(new, matched):
    if on("edit-expands-dollars"):
        # As JavaScript's String.replace does.
        return re.sub(r"\$([$&])", lambda sign: "$" if sign[1] == "$" else matched, new)
    return new


def _load(target):
    try:
        return target.read_bytes().decode()
    except UnicodeDecodeError:
        raise ToolError(f"{target.name} is not UTF-8 text") from None


def _replace(target, text):
    """By rename, so that an interrupt cannot leave half a file."""
    draft = target.with_name(f".{target.name}.draft")
    draft.write_bytes(text.encode())
    if not on("edit-loses-mode"):
        draft.chmod(target.stat().st_mode)
    draft.replace(target)
