"""Masking the paths and ports that differ from run to run, however they are spelled."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

_SLASH = r"(?:\\*/|%2[Ff])"
_TEMP = re.compile(
    r"(?:(?<![\w.~>-])|(?<=\\[nrt]))"
    r"(?:(?:/private)?(?:/var/folders/[^/\s]+/[^/\s]+/T|/var/tmp|/tmp)/"
    r"|[A-Za-z]:\\+Users\\+[^\\]+\\+AppData\\+Local\\+Temp\\+)"
    r"(?P<name>pytest-of-[\w.-]+/pytest-\d+|[\w.-]*[\w-])(?P<more>(?=/|\\+(?![nrt\"\\])))?"
)
# The names that Python's tempfile, mktemp and Rust's tempfile make.
_TEMP_NAME = r"(?:(?<=<TMP>/)|(?<=<TMP as a/b>/))(?:tmp[a-z0-9_]{8}|tmp\.\w{8,10}|\.tmp\w{6})(?![A-Za-z0-9])"
_RANDOM_DIGITS = 12
# The end of a row and the start of the next, with any border and padding.
_ROW_BREAK = r"(?:[^\w\n]*\n[^\w\n]*)?"


class _Rule(NamedTuple):
    # A text that every match holds, and that is much quicker to look for than the pattern.
    trigger: str
    pattern: str
    placeholder: str
    # Whether a match is a whole path, whose spelling the placeholder may name.
    is_path: bool = False


class PathMasker:
    """Masks a run's own folders and ports, and the folders of the machine that it ran on."""

    def __init__(
        self,
        own: Mapping[str, Path],
        machine: Iterable[tuple[str, Path]],
        *ports: int,
        copies: Path | None = None,
    ) -> None:
        """`own` and `machine` give each folder under the name of its placeholder.

        `own["RUN"]` is the folder with the random name, and holds the run's other folders. `copies` mirrors
        the machine's folders: a path below it reads as the path that it mirrors.
        """
        self._run_name = own["RUN"].name
        self._inner_names = "|".join(re.escape(path.name) for name, path in own.items() if name != "RUN")
        self._rules: list[_Rule] = []
        if copies:
            self._rules.append(_Rule(self._run_name, _whole_path_pattern(copies), ""))
        self._rules += _own_folder_rules(own)
        self._rules += _machine_folder_rules(machine)
        for port in ports:
            self._rules += _port_rules(port)
        self._rules.append(_Rule("<TMP", _TEMP_NAME, "<RANDOM>"))

    def replace(self, text: str, keep: Callable[[str], bool], *, with_forms: bool = False) -> str:
        """Return `text` with placeholders for the folders and ports, except the matches that `keep` accepts.

        With `with_forms`, the placeholder of a folder that is not spelled as an absolute path says how it is
        spelled, as in `<WORKSPACE as -a-b>`.
        """
        for rule in self._rules:
            if rule.trigger in text:
                text = re.sub(rule.pattern, partial(_replace_match, rule, keep, with_forms), text)
        return text

    def fragments(self, screen: str) -> Iterator[range]:
        """Yield the spans of the run folder's random digits, where a layout wrapped or cut them."""
        digits = self._run_name[-_RANDOM_DIGITS:]
        wrapped = _ROW_BREAK.join(f"({digit})" for digit in digits)
        endings = []
        for start in range(1, len(digits)):
            ending = digits[start:]
            # A short ending could be any text, unless it is between an ellipsis and one of the run's folders.
            if len(ending) <= 7:
                ending = rf"(?:(?<=…)|(?<=\.\.\.)){ending}(?=/(?:{self._inner_names}))"
            endings.append(ending)
        for match in re.finditer(f"{wrapped}|({'|'.join(endings)})", screen):
            for group, found in enumerate(match.groups(), 1):
                if found is not None:
                    yield range(*match.span(group))


def _own_folder_rules(own: Mapping[str, Path]) -> Iterator[_Rule]:
    run_name = own["RUN"].name
    for name, path in _longest_first(own.items()):
        yield _Rule(run_name, _any_spelling_pattern(path), f"<{name}>", is_path=True)
    # The agent may have cut a path short, inside the random name.
    prefixes = "|".join(re.escape(run_name[:length]) for length in range(len(run_name), 6, -1))
    yield _Rule(run_name[:7], f"(?:{prefixes})(?![0-9a-z])", "<RUN>")
    # The agent may have hashed a path, to name a folder after it.
    for name, path in own.items():
        digest = hashlib.sha256(bytes(path)).hexdigest()
        yield _Rule(digest, digest, f"<{name}_HASH>")


def _machine_folder_rules(machine: Iterable[tuple[str, Path]]) -> Iterator[_Rule]:
    for name, path in _longest_first(machine):
        if not path.name:
            continue
        # The longest word of the folder's name is in every spelling, unless a link gives it another name.
        trigger = ""
        if path == path.resolve():
            trigger = max(re.split("[^A-Za-z0-9]", path.name), key=len)
        yield _Rule(trigger, _whole_path_pattern(path), f"<{name}>", is_path=True)


def _port_rules(port: int) -> list[_Rule]:
    in_address = rf"(?:(?<=127\.0\.0\.1)|(?<=localhost))(?::|%3[Aa]){port}(?!\d)"
    alone = rf"(?:(?<=\bport[= ])|(?<=\bport: )|(?<=port\":)|(?<=', )){port}(?!\d)"
    return [_Rule(str(port), in_address, ":<PORT>"), _Rule(str(port), alone, "<PORT>")]


def _replace_match(rule: _Rule, keep: Callable[[str], bool], with_forms: bool, match: re.Match[str]) -> str:
    if keep(match[0]):
        return match[0]
    form = _spelling_form(match[0]) if with_forms and rule.is_path else ""
    if not form:
        return rule.placeholder
    return f"{rule.placeholder.removesuffix('>')} as {form}>"


def replace_temp_folders(text: str, replace: Callable[[str], str]) -> str:
    """Put `replace(path)` in the place of each random folder below a temp folder.

    This is for a trace from elsewhere, whose folders are not known.
    """
    # Every temp folder has "tmp", "Temp" or "/T/" in its path.
    if "mp" not in text and "/T/" not in text:
        return text

    def replace_match(match: re.Match[str]) -> str:
        if _looks_random(match["name"], is_folder=match["more"] is not None):
            return replace(match[0].removeprefix("/private"))
        return match[0]

    return _TEMP.sub(replace_match, text)


def _looks_random(name: str, *, is_folder: bool) -> bool:
    looks_generated = name.lstrip(".").startswith("tmp") or bool(re.search(r"\d|[a-z].*[A-Z]", name))
    if is_folder:
        return looks_generated or not name.isalpha()
    has_extension = re.search(r".\.\w{1,5}$", name)
    return looks_generated and len(name) >= 6 and not has_extension


def _spelling_form(spelled: str) -> str:
    """Return `/a/b` written in the same way as the path `spelled`, such as `-a-b` or `%2Fa%2Fb`.

    The result is empty for an ordinary absolute path, even one with JSON's escapes.
    """
    leading = re.match(f"{_SLASH}|-", spelled)
    start = leading[0].lstrip("\\").upper() if leading else ""
    form = f"{start}a{_separator(spelled)}b"
    return "" if form == "/a/b" else form


def _separator(spelled: str) -> str:
    """Return what stands for a slash in the path `spelled`."""
    if "/" in spelled:
        return "/"
    if "%2F" in spelled.upper():
        return "%2F"
    slug_mark = re.search("[-_]", spelled[1:])
    return slug_mark[0] if slug_mark else "-"


def _longest_first(places: Iterable[tuple[str, Path]]) -> list[tuple[str, Path]]:
    return sorted(places, key=lambda place: -len(str(place[1])))


def _spellings(path: Path) -> list[str]:
    """Return `path` as given and with its links resolved, the longest first."""
    resolved = str(path.resolve())
    return sorted({str(path), resolved, resolved.removeprefix("/private")}, key=len, reverse=True)


def _any_spelling_pattern(path: Path) -> str:
    """Return a regex for `path` that also matches it as a slug, and without its first slash.

    The pattern can be this loose because the random name in the path rules out a chance match.
    """
    alternatives = ["".join(map(_character_pattern, spelling[1:])) for spelling in _spellings(path)]
    return f"(?:{_SLASH}|-)?(?:{'|'.join(alternatives)})"


def _character_pattern(character: str) -> str:
    if character == "/":
        return f"(?:{_SLASH}|[-_])"
    if character.isascii() and character.isalnum():
        return character
    in_url = re.escape(quote(character))
    in_json = rf"\\+u{ord(character):04x}"
    return f"(?:{re.escape(character)}|[-_]|{in_url}|{in_json})"


def _whole_path_pattern(path: Path) -> str:
    """Return a regex for `path` as a whole path only, since a project's may be as plain as `/app`."""
    spellings = set()
    for spelling in _spellings(path):
        spellings |= {spelling, quote(spelling)}
    alternatives = []
    for spelling in sorted(spellings, key=len, reverse=True):
        names = map(re.escape, spelling.split("/"))
        alternatives.append(_SLASH.join(names))
    return rf"(?:(?<![\w.>-])|(?<=\\[nrt]))(?:{'|'.join(alternatives)})(?![\w-])"
