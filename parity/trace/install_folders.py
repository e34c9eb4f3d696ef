"""A trace's note of where its agent is installed, and putting placeholders in the place of those folders."""

import re
from collections.abc import Iterable

from pydantic import StrictBool, StrictInt

from parity.base import jsontext
from parity.base.validation import StrictModel

# A masked path starts with a slash, which JSON may have escaped, or with the placeholder of a folder.
_PATH_START = re.compile(r"(?:(?<![\w.>\\-])|(?<=\\[nrt]))\\?/|<(?:ROOT|REPO|AGENT|VENV|USER_HOME)>")
_PATH = re.compile(r"(?:/|<(?:ROOT|REPO|AGENT|VENV|USER_HOME)>)[^\n\"\\]{0,1000}")
_INSTALL_PLACEHOLDER = re.compile("(<(?:INSTALL|PACKAGES|CHECKOUT)>)")
_WRITTEN_PATH = re.compile(r"(?:<[A-Z_]+>|(?<![\w.>-]))/[^\s\"']*[\w/]")
_SAME_NAME_GOES_ON = re.compile(r"[\w-]|[.@+]\w")


class InstallFolder(StrictModel):
    """A folder of the agent's install that the trace names. Its path is known only by length and digest."""

    # What it is called in every install, such as `<INSTALL>` or `<PACKAGES>/app`.
    placeholder: str
    length: StrictInt
    digest: str
    # Whether the trace already has the placeholder in its place.
    is_masked: StrictBool = False
    # It is no install, but the releases with these normalizing rules or older ones took it for one.
    until_rules: StrictInt | None = None

    @classmethod
    def of(cls, path: str, placeholder: str, **more: bool | int) -> "InstallFolder":
        return cls(placeholder=placeholder, length=len(path), digest=jsontext.digest(path), **more)


class InstallReplacer:
    """Replaces install folders in masked texts. Of two placeholders for one folder, the first counts."""

    def __init__(self, folders: Iterable[InstallFolder], kept: str = "") -> None:
        """A path that is named in the text `kept` stays as it is."""
        self._kept_paths = tuple(_WRITTEN_PATH.findall(kept))
        # The digests of the folders that were found so far.
        self.found: set[str] = set()
        self._placeholders: dict[str, str] = {}
        lengths = set()
        for folder in folders:
            self._placeholders.setdefault(folder.digest, folder.placeholder)
            lengths.add(folder.length)
        self._lengths = sorted(lengths, reverse=True)

    def replace(self, text: str) -> str:
        pieces = []
        position = 0
        for match in _PATH_START.finditer(text):
            start = match.start()
            if start < position or text.startswith(self._kept_paths, start):
                continue
            folder = self._longest_at(text, start)
            if folder:
                length, digest = folder
                self.found.add(digest)
                pieces += [text[position:start], self._placeholders[digest]]
                position = start + length
        return "".join([*pieces, text[position:]])

    def _longest_at(self, text: str, start: int) -> tuple[int, str] | None:
        """Return the length and the digest of the innermost folder whose path begins at `start`."""
        for length in self._lengths:
            end = start + length
            if length <= 0 or end > len(text) or _SAME_NAME_GOES_ON.match(text, end):
                continue
            digest = jsontext.digest(text[start:end])
            if digest in self._placeholders:
                return length, digest
        return None


def paths_in_place_of_installs(masked: str, text: str) -> list[tuple[str, str]] | None:
    """Return each install placeholder of `masked` with the path that `text` has in its place.

    The result is None if the two differ in anything else. This is for a text whose install is not known.
    """
    first, *rest = _INSTALL_PLACEHOLDER.split(masked)
    if not text.startswith(first):
        return None
    paths = []
    start = len(first)
    for index in range(0, len(rest), 2):
        placeholder, after = rest[index : index + 2]
        is_last = index + 2 == len(rest)
        end = len(text) - len(after) if is_last else text.find(after, start + 1)
        if end <= start or not text.startswith(after, end) or not _PATH.fullmatch(text, start, end):
            return None
        paths.append((placeholder, text[start:end]))
        start = end + len(after)
    return paths if start == len(text) else None
