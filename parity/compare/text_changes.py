"""Two texts as the separate changes that turn one into the other. Nothing that differs is left out."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby, zip_longest
from typing import Literal, NamedTuple

from parity.base.align import Pair, align
from parity.base.words import MAX_TOKENIZED, differing_middles
from parity.trace.placeholders import PLACEHOLDER, unnumbered

NUMBER = re.compile(r"(?:(?<![^\s(\[=:$])-)?\d+(?:[.,]\d+)*")
_WORD = re.compile(
    rf"{PLACEHOLDER.pattern}|<[A-Z]+ [^<>\n]{{1,160}}>|{NUMBER.pattern}(?![^\W_])"
    # In JSON the letter of `\n` is no part of the next word. A combining mark is a part of its word.
    r"|(?:(?<=\\)(?![nrt])|(?<!\\))[^\W_](?:[^\W_]|[\u0300-\u036f\ufffd])*"
)
_WHOLE = re.compile(r"-?\d+(?:[.,]\d+)*|\r\n")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_UNIT = re.compile(r"\r\n|.", re.DOTALL)
_GAP = re.compile(r"[\s,](?![^<>\n]{0,160}>)")
_MARGIN = 1000
LINE_ENDS = ("\n", "\r\n")
Where = Literal["start", "line start", "inside", "line end", "end"]
# Whether two placeholders hide the same.
Same = Callable[[str, str], bool]


class TextChange(NamedTuple):
    removed: str
    added: str
    # Where each starts in its own text.
    at: tuple[int, int]


def text_changes(reference: str, candidate: str, same: Same) -> list[TextChange]:
    return list(_Differ(reference, candidate, same).changes())


def where(change: TextChange, reference: str) -> Where:
    start, stop = change.at[0], change.at[0] + len(change.removed)
    if start == 0 or stop == len(reference):
        return "start" if start == 0 else "end"
    if reference[start - 1] == "\n":
        return "line start"
    return "line end" if reference.startswith(LINE_ENDS, stop) else "inside"


def words_of(text: str) -> list[str]:
    return [found[0] for found in _WORD.finditer(text)]


def _loosely(word: str) -> str:
    return "0" if NUMBER.fullmatch(word) else word.casefold()


def _unit(unit: str) -> str:
    return "\n" if unit == "\r\n" else unit


class _Differ:
    """Lines are paired first, then the words of the lines between. Marks and spaces never pair by chance."""

    def __init__(self, reference: str, candidate: str, same: Same) -> None:
        self._a, self._b, self._same = reference, candidate, same

    def changes(self) -> Iterator[TextChange]:
        # Words of a prefix or a suffix could otherwise pair with the same words in the text.
        if affix := self._affix():
            yield from _by_line(affix)
            return
        head, tail = self._shared_ends()
        lines = [_LINE.findall(text, head, len(text) - tail) for text in (self._a, self._b)]
        starts = [[*accumulate(map(len, side), initial=head)] for side in lines]
        keys = [_LINE.findall(unnumbered("".join(side).replace("\r\n", "\n"))) for side in lines]
        i = j = head
        for left, right in _stretches(align((keys[0], keys[1]))):
            yield from self._words(range(i, starts[0][left.start]), range(j, starts[1][right.start]))
            i, j = starts[0][left.stop], starts[1][right.stop]
            if self._is_unchanged(self._a[starts[0][left.start] : i], self._b[starts[1][right.start] : j]):
                continue
            for m, n in zip(left, right, strict=True):
                if not self._is_unchanged(lines[0][m], lines[1][n]):
                    yield from self._words(range(*starts[0][m : m + 2]), range(*starts[1][n : n + 2]))
        yield from self._words(range(i, starts[0][-1]), range(j, starts[1][-1]))

    def _is_unchanged(self, a: str, b: str) -> bool:
        return self._same(a, b) if "<" in a else a == b

    def _shared_ends(self) -> tuple[int, int]:
        """How much need not be read at the start and at the end of texts that are too long to read whole."""
        a, b = self._a, self._b
        if max(len(a), len(b)) <= MAX_TOKENIZED:
            return 0, 0
        start, middle, _ = differing_middles(a, b)
        # Each cut is between two words, and far enough from the difference to leave a placeholder whole.
        head = _GAP.search(a, max(start - 2 * _MARGIN, 0), max(start - _MARGIN, 0))
        tail = _GAP.search(a, start + len(middle) + _MARGIN)
        ends = a[: head.end()] if head else "", a[tail.end() :] if tail else ""
        first, last = (len(end) if self._is_unchanged(end, end) else 0 for end in ends)
        return first, last

    def _affix(self) -> TextChange | None:
        short, long = sorted((self._a, self._b), key=len)
        size = len(long) - len(short)
        if not size or "<" in short or not (long.startswith(short) or long.endswith(short)):
            return None
        start, seam = (len(short),) * 2 if long.startswith(short) else (0, size)
        # A number or a line end that the seam goes through is another one.
        near = max(seam - 2, 0)
        if any(each.start() < seam < each.end() for each in _WHOLE.finditer(long, near, seam + 2)):
            return None
        text = long[start : start + size]
        return TextChange(*(("", text) if long is self._b else (text, "")), (start, start))

    def _words(self, left: range, right: range) -> Iterator[TextChange]:
        i, j = left.start, right.start
        if left and right and max(len(left), len(right)) <= MAX_TOKENIZED:
            ours, theirs = [*_WORD.finditer(self._a, i, left.stop)], [*_WORD.finditer(self._b, j, right.stop)]
            exact = [unnumbered(word[0]) for word in ours], [unnumbered(word[0]) for word in theirs]
            for m, n in align(exact, ([*map(_loosely, exact[0])], [*map(_loosely, exact[1])])):
                if m is not None and n is not None:
                    a, b = ours[m], theirs[n]
                    yield from self._between(range(i, a.start()), range(j, b.start()))
                    if not self._same(a[0], b[0]):
                        yield TextChange(a[0], b[0], (a.start(), b.start()))
                    i, j = a.end(), b.end()
        yield from self._between(range(i, left.stop), range(j, right.stop))

    def _between(self, left: range, right: range) -> Iterator[TextChange]:
        """What lies between two pairs of words, a line at a time."""
        a, b = self._a[left.start : left.stop], self._b[right.start : right.stop]
        if a == b and "<" not in a:
            return
        sides = [
            [range(span.start + found.start(), span.start + found.end()) for found in _LINE.finditer(text)]
            for span, text in ((left, a), (right, b))
        ]
        if min(map(len, sides)) < 1 or max(map(len, sides)) < 2 or self._is_affix(a, b):
            yield from self._trimmed(left, right)
            return
        # What was put in front of a text leaves its last lines paired.
        if is_start := left.start == 0 and left.stop < len(self._a):
            sides = [side[::-1] for side in sides]
        pairs = [*zip_longest(*sides)]
        nowhere = [
            range(at, at) for at in ((left.start, right.start) if is_start else (left.stop, right.stop))
        ]
        for ours, theirs in reversed(pairs) if is_start else pairs:
            yield from self._trimmed(ours or nowhere[0], theirs or nowhere[1])

    def _is_affix(self, a: str, b: str) -> bool:
        short, long = sorted((a.replace("\r\n", "\n"), b.replace("\r\n", "\n")), key=len)
        return long.startswith(short) or long.endswith(short)

    def _trimmed(self, left: range, right: range) -> Iterator[TextChange]:
        a, b = (_units(text, span) for text, span in ((self._a, left), (self._b, right)))
        is_start, is_end = left.start == 0, left.stop == len(self._a)
        if is_start and not (is_end and (self._b.startswith(self._a) or self._a.startswith(self._b))):
            tail = _common(a[::-1], b[::-1])
            head = _common(a[: len(a) - tail], b[: len(b) - tail])
        else:
            head = _common(a, b)
            tail = _common(a[head:][::-1], b[head:][::-1])
        kept = [
            *zip(a[:head], b[:head], strict=True),
            *zip(a[len(a) - tail :], b[len(b) - tail :], strict=True),
        ]
        yield from (TextChange(x, y, (i, j)) for (i, x), (j, y) in kept if not self._same(x, y))
        i, j = (side[head][0] if side[head:] else span.stop for side, span in ((a, left), (b, right)))
        removed, added = ("".join(unit for _, unit in side[head : len(side) - tail]) for side in (a, b))
        for change in _split(TextChange(removed, added, (i, j)), i == 0, i + len(removed) == len(self._a)):
            yield from _by_line(change)


def _stretches(pairs: list[Pair]) -> Iterator[tuple[range, range]]:
    """The pairs that follow each other on both sides."""
    for is_gap, group in groupby(pairs, key=lambda pair: None in pair):
        if not is_gap:
            [(m, n), *more] = group
            assert m is not None and n is not None
            yield range(m, m + len(more) + 1), range(n, n + len(more) + 1)


def _units(text: str, span: range) -> list[tuple[int, str]]:
    """Whole words and single other characters, each with where it starts."""
    if len(span) > MAX_TOKENIZED:
        return [(found.start(), found[0]) for found in _LINE.finditer(text, span.start, span.stop)]
    units, at = [], span.start
    while at < span.stop:
        found = _WORD.match(text, at, span.stop) or _UNIT.match(text, at, span.stop)
        assert found is not None
        units.append((at, found[0]))
        at = found.end()
    return units


def _common(a: list[tuple[int, str]], b: list[tuple[int, str]]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((n for n, ((_, x), (_, y)) in pairs if _unit(x) != _unit(y)), min(len(a), len(b)))


def _split(change: TextChange, is_start: bool, is_end: bool) -> list[TextChange]:
    """A prefix or suffix is a change of its own, even where it touches a word, or that word changed."""
    removed, added, (i, j) = change
    if not (removed and added) or NUMBER.fullmatch(removed):
        return [change] if removed or added else []
    short, long = sorted((removed, added), key=len)
    is_added = len(added) > len(removed)
    if is_end and long.startswith(short):
        rest, at = long[len(short) :], (i + len(short), j + len(short))
        return [TextChange("", rest, at) if is_added else TextChange(rest, "", at)]
    if is_start and long.endswith(short):
        rest = long[: -len(short)]
        return [TextChange("", rest, (i, j)) if is_added else TextChange(rest, "", (i, j))]
    if _WORD.fullmatch(removed) and is_start and (found := re.fullmatch(r"(?s)(.*[^\w\s]\s+)(\w+)", added)):
        return [TextChange("", found[1], (i, j)), TextChange(removed, found[2], (i, j + len(found[1])))]
    if _WORD.fullmatch(removed) and is_end and (found := re.fullmatch(r"(?s)(\w+)(\s*[^\w ].*)", added)):
        at = i + len(removed), j + len(found[1])
        return [TextChange(removed, found[1], (i, j)), TextChange("", found[2], at)]
    return [change]


def _by_line(change: TextChange) -> Iterator[TextChange]:
    """Each line that only one side has is a change of its own."""
    removed, added, (i, j) = change
    if removed and added:
        yield change
        return
    text = removed or added
    leads_with_break = text.startswith(LINE_ENDS) and not text.endswith("\n")
    for line in re.finditer(r"\r?\n(?:(?!\r\n)[^\n])*" if leads_with_break else _LINE, text):
        if removed:
            yield TextChange(line[0], "", (i + line.start(), j))
        else:
            yield TextChange("", line[0], (i, j + line.start()))
