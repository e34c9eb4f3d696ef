"""Finding paths that differ from run to run, however they are spelled."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import quote

_SLASH = r"(?:\\*/|%2[Ff])"
_TEMP = re.compile(
    r"(?:(?<![\w.~>-])|(?<=\\[nrt]))"
    r"(?:(?:/private)?(?:/var/folders/[^/\s]+/[^/\s]+/T|/var/tmp|/tmp)/"
    r"|[A-Za-z]:\\+Users\\+[^\\]+\\+AppData\\+Local\\+Temp\\+)"
    r"(?P<name>pytest-of-[\w.-]+/pytest-\d+|[\w.-]*[\w-])(?P<more>(?=/|\\+(?![nrt\"\\])))?"
)
# What Python's tempfile, mktemp and Rust's tempfile make.
_TEMP_NAME = r"(?:(?<=<TMP>/)|(?<=<TMP as a/b>/))(?:tmp[a-z0-9_]{8}|tmp\.\w{8,10}|\.tmp\w{6})(?![A-Za-z0-9])"
_RANDOM_DIGITS = 12
# The end of a row and the start of the next, with any border and padding.
_ROW_BREAK = r"(?:[^\w\n]*\n[^\w\n]*)?"


class Places:
    """A run's own folders and ports, and the folders of the machine it ran on."""

    def __init__(
        self,
        own: Mapping[str, Path],
        machine: Iterable[tuple[str, Path]],
        *ports: int,
        copies: Path | None = None,
    ) -> None:
        """`own["RUN"]` is the folder with the random name, and holds the others.

        `copies` mirrors the machine's folders. A path below it reads as the path that it mirrors.
        """
        random = self._random = own["RUN"].name
        self._inner = "|".join(re.escape(path.name) for name, path in own.items() if name != "RUN")
        # Each rule is (text that every match holds, pattern, placeholder, whether it is a whole path).
        self._rules = [(random, _as_path(copies), "", False)] if copies else []
        self._rules += [
            (random, _any_spelling(path), f"<{name}>", True) for name, path in _longest_first(own.items())
        ]
        # What is left of a path that the agent cut short, or hashed to name a folder.
        starts = "|".join(re.escape(random[:length]) for length in range(len(random), 6, -1))
        self._rules.append((random[:7], f"(?:{starts})(?![0-9a-z])", "<RUN>", False))
        for name, path in own.items():
            digest = hashlib.sha256(bytes(path)).hexdigest()
            self._rules.append((digest, digest, f"<{name}_HASH>", False))
        for name, path in _longest_first(machine):
            if path.name:
                word = max(re.split("[^A-Za-z0-9]", path.name), key=len) if path == path.resolve() else ""
                self._rules.append((word, _as_path(path), f"<{name}>", True))
        for port in ports:
            in_address = rf"(?:(?<=127\.0\.0\.1)|(?<=localhost))(?::|%3[Aa]){port}(?!\d)"
            alone = rf"(?:(?<=\bport[= ])|(?<=\bport: )|(?<=port\":)|(?<=', )){port}(?!\d)"
            self._rules += [(str(port), in_address, ":<PORT>", False), (str(port), alone, "<PORT>", False)]
        self._rules.append(("<TMP", _TEMP_NAME, "<RANDOM>", False))

    def replace(self, text: str, keep: Callable[[str], bool], *, with_forms: bool = False) -> str:
        """With forms, a folder that is not spelled as an absolute path says how it is."""

        def one(match: re.Match[str], bare: str, is_path: bool) -> str:
            if keep(match[0]):
                return match[0]
            form = _form(match[0]) if with_forms and is_path else ""
            return f"{bare[:-1]} as {form}>" if form else bare

        for needle, pattern, bare, is_path in self._rules:
            if needle in text:
                text = re.sub(pattern, partial(one, bare=bare, is_path=is_path), text)
        return text

    def fragments(self, screen: str) -> Iterator[range]:
        """The random digits of the run's folder where a layout broke them over rows or cut their start."""
        digits = self._random[-_RANDOM_DIGITS:]
        ends = [digits[start:] for start in range(1, len(digits))]
        # A short end could be any text, unless it stands between an ellipsis and one of the run's folders.
        cut = [end if len(end) > 7 else rf"(?:(?<=…)|(?<=\.\.\.)){end}(?=/(?:{self._inner}))" for end in ends]
        broken = _ROW_BREAK.join(f"({digit})" for digit in digits)
        for match in re.finditer(f"{broken}|({'|'.join(cut)})", screen):
            yield from (range(*span) for span in match.regs[1:] if span[0] >= 0)


def replace_temp_folders(text: str, replace: Callable[[str], str]) -> str:
    """In a trace from elsewhere, put `replace(path)` in the place of a random folder below a temp folder."""

    def one(match: re.Match[str]) -> str:
        name, has_more = match["name"], match["more"] is not None
        generated = name.lstrip(".").startswith("tmp") or bool(re.search(r"\d|[a-z].*[A-Z]", name))
        if has_more:
            is_random = generated or not name.isalpha()
        else:
            is_random = generated and len(name) >= 6 and not re.search(r".\.\w{1,5}$", name)
        return replace(match[0].removeprefix("/private")) if is_random else match[0]

    return _TEMP.sub(one, text) if "mp" in text or "/T/" in text else text


def _form(spelled: str) -> str:
    """How `/a/b` would be written in the same way. Empty if it would stay as it is, JSON's escapes aside."""
    mark = next((each for each in ("/", "%2F") if each in spelled.upper()), None)
    mark = mark or next((each for each in spelled[1:] if each in "-_"), "-")
    start = re.match(f"{_SLASH}|-", spelled)
    form = (start[0].lstrip("\\").upper() if start else "") + f"a{mark}b"
    return "" if form == "/a/b" else form


def _longest_first(places: Iterable[tuple[str, Path]]) -> list[tuple[str, Path]]:
    return sorted(places, key=lambda place: -len(str(place[1])))


def _spellings(path: Path) -> list[str]:
    resolved = str(path.resolve())
    return sorted({str(path), resolved, resolved.removeprefix("/private")}, key=len, reverse=True)


def _any_spelling(path: Path) -> str:
    """Also as a slug, and without its first slash: the random name in it rules out a chance match."""

    def character(char: str) -> str:
        if char == "/":
            return f"(?:{_SLASH}|[-_])"
        if char.isascii() and char.isalnum():
            return char
        return f"(?:{re.escape(char)}|[-_]|{re.escape(quote(char))}|\\\\+u{ord(char):04x})"

    bodies = ("".join(map(character, spelling[1:])) for spelling in _spellings(path))
    return f"(?:{_SLASH}|-)?(?:{'|'.join(bodies)})"


def _as_path(path: Path) -> str:
    """Only as a whole path, since a project may live in a folder as plain as `/app`."""
    spellings = {each for spelling in _spellings(path) for each in (spelling, quote(spelling))}
    bodies = (
        _SLASH.join(map(re.escape, each.split("/"))) for each in sorted(spellings, key=len, reverse=True)
    )
    return rf"(?:(?<![\w.>-])|(?<=\\[nrt]))(?:{'|'.join(bodies)})(?![\w-])"
