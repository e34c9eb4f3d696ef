"""Splitting the difference of two texts into separate changes. Nothing that differs is left out."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby, zip_longest
from typing import Literal, NamedTuple

from parity.base.align import Pair, align
from parity.base.word_diff import MAX_TOKENIZED, differing_middles
from parity.trace.placeholders import PLACEHOLDER, unnumbered

NUMBER = re.compile(r"(?:(?<![^\s(\[=:$])-)?\d+(?:[.,]\d+)*")
_WORD = re.compile(
    rf"{PLACEHOLDER.pattern}|<[A-Z]+ [^<>\n]{{1,160}}>|{NUMBER.pattern}(?![^\W_])"
    # In JSON the letter of `\n` is no part of the next word. A combining mark is a part of its word.
    r"|(?:(?<=\\)(?![nrt])|(?<!\\))[^\W_](?:[^\W_]|[\u0300-\u036f\ufffd])*"
)
# What a change must not cut in two.
_INDIVISIBLE = re.compile(r"-?\d+(?:[.,]\d+)*|\r\n")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BREAK_AND_LINE = re.compile(r"\r?\n(?:(?!\r\n)[^\n])*")
_PREFIX_AND_WORD = re.compile(r"(.*[^\w\s]\s+)(\w+)", re.DOTALL)
_WORD_AND_SUFFIX = re.compile(r"(\w+)(\s*[^\w ].*)", re.DOTALL)
_CHARACTER = re.compile(r"\r\n|.", re.DOTALL)
# A space or comma that is not inside a placeholder.
_SEPARATOR = re.compile(r"[\s,](?![^<>\n]{0,160}>)")
# How many characters around the difference of two very long texts are still read.
_MARGIN = 1000
LINE_ENDS = ("\n", "\r\n")
Where = Literal["start", "line start", "inside", "line end", "end"]
# Whether two placeholders hide the same.
Same = Callable[[str, str], bool]
# A word or a single other character, with its offset.
_Token = tuple[int, str]


class TextChange(NamedTuple):
    removed: str
    added: str
    # Where each starts in its own text.
    at: tuple[int, int]


def text_changes(reference: str, candidate: str, same: Same) -> list[TextChange]:
    """Return the changes that turn the reference's text into the candidate's."""
    return list(_TextDiffer(reference, candidate, same).changes())


def where(change: TextChange, reference: str) -> Where:
    """Return where in the reference's text, or in its line, a change is."""
    start = change.at[0]
    stop = start + len(change.removed)
    if start == 0:
        return "start"
    if stop == len(reference):
        return "end"
    if reference[start - 1] == "\n":
        return "line start"
    return "line end" if reference.startswith(LINE_ENDS, stop) else "inside"


def words_of(text: str) -> list[str]:
    return [match[0] for match in _WORD.finditer(text)]


class _TextDiffer:
    """Pairs lines first, then the words of the lines between. Marks and spaces never pair by chance.

    The methods take spans, which are ranges of offsets into the old text and the new.
    """

    def __init__(self, reference: str, candidate: str, same: Same) -> None:
        self._old = reference
        self._new = candidate
        self._same = same

    def changes(self) -> Iterator[TextChange]:
        # Words of a prefix or a suffix could otherwise pair with the same words in the text.
        affix = self._prefix_or_suffix()
        if affix:
            yield from _split_by_line(affix)
            return
        head, tail = self._skippable_ends()
        old = _Lines(self._old, head, tail)
        new = _Lines(self._new, head, tail)
        old_done = new_done = head
        for old_block, new_block in _matching_blocks(align((old.keys, new.keys))):
            old_span = old.span(old_block.start, old_block.stop)
            new_span = new.span(new_block.start, new_block.stop)
            yield from self._diff_words(range(old_done, old_span.start), range(new_done, new_span.start))
            old_done = old_span.stop
            new_done = new_span.stop
            if self._is_unchanged(_cut(self._old, old_span), _cut(self._new, new_span)):
                continue
            # Paired lines may still differ in their line ends, or in which ids they hold.
            for i, j in zip(old_block, new_block, strict=True):
                if not self._is_unchanged(old.lines[i], new.lines[j]):
                    yield from self._diff_words(old.span(i, i + 1), new.span(j, j + 1))
        yield from self._diff_words(range(old_done, old.offsets[-1]), range(new_done, new.offsets[-1]))

    def _is_unchanged(self, old: str, new: str) -> bool:
        return self._same(old, new) if "<" in old else old == new

    def _skippable_ends(self) -> tuple[int, int]:
        """Return how many characters to skip at the start and the end of texts too long to read whole."""
        old = self._old
        if max(len(old), len(self._new)) <= MAX_TOKENIZED:
            return 0, 0
        start, middle, _ = differing_middles(old, self._new)
        # Each cut is between two words, and far enough from the difference to leave a placeholder whole.
        head_cut = _SEPARATOR.search(old, max(start - 2 * _MARGIN, 0), max(start - _MARGIN, 0))
        tail_cut = _SEPARATOR.search(old, start + len(middle) + _MARGIN)
        head = old[: head_cut.end()] if head_cut else ""
        tail = old[tail_cut.end() :] if tail_cut else ""
        # Equal placeholders may hide different ids, and then that end must be read.
        head_size = len(head) if self._is_unchanged(head, head) else 0
        tail_size = len(tail) if self._is_unchanged(tail, tail) else 0
        return head_size, tail_size

    def _prefix_or_suffix(self) -> TextChange | None:
        """Return the one change if a text is the other with something put before or after it."""
        short, long = sorted((self._old, self._new), key=len)
        size = len(long) - len(short)
        if not size or "<" in short:
            return None
        if long.startswith(short):
            start = len(short)
            seam = start
        elif long.endswith(short):
            start = 0
            seam = size
        else:
            return None
        # A number or a line end that the seam goes through has changed as a whole.
        near_seam = _INDIVISIBLE.finditer(long, max(seam - 2, 0), seam + 2)
        if any(match.start() < seam < match.end() for match in near_seam):
            return None
        is_added = len(self._new) > len(self._old)
        return _one_sided(long[start : start + size], (start, start), is_added=is_added)

    def _diff_words(self, old_span: range, new_span: range) -> Iterator[TextChange]:
        old_done = old_span.start
        new_done = new_span.start
        for old, new in self._paired_words(old_span, new_span):
            yield from self._diff_gap(range(old_done, old.start()), range(new_done, new.start()))
            if not self._same(old[0], new[0]):
                yield TextChange(old[0], new[0], (old.start(), new.start()))
            old_done = old.end()
            new_done = new.end()
        yield from self._diff_gap(range(old_done, old_span.stop), range(new_done, new_span.stop))

    def _paired_words(self, old_span: range, new_span: range) -> list[tuple[re.Match[str], re.Match[str]]]:
        if not old_span or not new_span or max(len(old_span), len(new_span)) > MAX_TOKENIZED:
            return []
        old_words = list(_WORD.finditer(self._old, old_span.start, old_span.stop))
        new_words = list(_WORD.finditer(self._new, new_span.start, new_span.stop))
        old_keys = [unnumbered(word[0]) for word in old_words]
        new_keys = [unnumbered(word[0]) for word in new_words]
        loose_keys = (list(map(_loose_key, old_keys)), list(map(_loose_key, new_keys)))
        pairs = align((old_keys, new_keys), loose_keys)
        return [(old_words[i], new_words[j]) for i, j in pairs if i is not None and j is not None]

    def _diff_gap(self, old_span: range, new_span: range) -> Iterator[TextChange]:
        """Yield the changes between two pairs of words, a line at a time."""
        old = _cut(self._old, old_span)
        new = _cut(self._new, new_span)
        if old == new and "<" not in old:
            return
        old_lines = _line_spans(self._old, old_span)
        new_lines = _line_spans(self._new, new_span)
        is_one_line = len(old_lines) == 1 and len(new_lines) == 1
        if not old_lines or not new_lines or is_one_line or _extends_other(old, new):
            yield from self._diff_tokens(old_span, new_span)
            return

        is_at_start = old_span.start == 0 and old_span.stop < len(self._old)
        if is_at_start:
            # What was put in front of a text leaves its last lines paired.
            pairs = list(zip_longest(reversed(old_lines), reversed(new_lines)))
            pairs.reverse()
            no_old_line = range(old_span.start, old_span.start)
            no_new_line = range(new_span.start, new_span.start)
        else:
            pairs = list(zip_longest(old_lines, new_lines))
            no_old_line = range(old_span.stop, old_span.stop)
            no_new_line = range(new_span.stop, new_span.stop)
        for old_line, new_line in pairs:
            yield from self._diff_tokens(old_line or no_old_line, new_line or no_new_line)

    def _diff_tokens(self, old_span: range, new_span: range) -> Iterator[TextChange]:
        """Yield the changes that are left after trimming the tokens that both spans start and end with."""
        old = _tokens(self._old, old_span)
        new = _tokens(self._new, new_span)
        if self._trims_end_first(old_span):
            tail = _common_prefix(old[::-1], new[::-1])
            head = _common_prefix(old[: len(old) - tail], new[: len(new) - tail])
        else:
            head = _common_prefix(old, new)
            tail = _common_prefix(old[head:][::-1], new[head:][::-1])
        old_stop = len(old) - tail
        new_stop = len(new) - tail

        # Trimmed tokens may still differ in their line ends, or in which ids they hide.
        trimmed = zip(old[:head] + old[old_stop:], new[:head] + new[new_stop:], strict=True)
        for (old_at, old_token), (new_at, new_token) in trimmed:
            if not self._same(old_token, new_token):
                yield TextChange(old_token, new_token, (old_at, new_at))

        old_at = old[head][0] if head < len(old) else old_span.stop
        new_at = new[head][0] if head < len(new) else new_span.stop
        removed = "".join(token for _, token in old[head:old_stop])
        added = "".join(token for _, token in new[head:new_stop])
        middle = TextChange(removed, added, (old_at, new_at))
        is_at_end = old_at + len(removed) == len(self._old)
        for change in _split_off_affix(middle, is_at_start=old_at == 0, is_at_end=is_at_end):
            yield from _split_by_line(change)

    def _trims_end_first(self, old_span: range) -> bool:
        """Return whether a span opens the text, so that what differs in it is more likely a prefix."""
        if old_span.start != 0:
            return False
        if old_span.stop != len(self._old):
            return True
        return not (self._new.startswith(self._old) or self._old.startswith(self._new))


class _Lines:
    """The lines of a text, without `head` characters at its start and `tail` at its end."""

    def __init__(self, text: str, head: int, tail: int) -> None:
        self.lines: list[str] = _LINE.findall(text, head, len(text) - tail)
        # Where each line starts, and where the last one ends.
        self.offsets = list(accumulate(map(len, self.lines), initial=head))
        # Lines are paired whatever their line ends and the numbers of their ids.
        comparable = unnumbered("".join(self.lines).replace("\r\n", "\n"))
        self.keys: list[str] = _LINE.findall(comparable)

    def span(self, first_line: int, stop_line: int) -> range:
        return range(self.offsets[first_line], self.offsets[stop_line])


def _cut(text: str, span: range) -> str:
    return text[span.start : span.stop]


def _line_spans(text: str, span: range) -> list[range]:
    return [range(*match.span()) for match in _LINE.finditer(text, span.start, span.stop)]


def _loose_key(word: str) -> str:
    """Return a key by which any two numbers pair, as do two words that differ only in case."""
    return "0" if NUMBER.fullmatch(word) else word.casefold()


def _extends_other(old: str, new: str) -> bool:
    """Return whether one text starts or ends with the other, whatever their line ends."""
    short, long = sorted((old.replace("\r\n", "\n"), new.replace("\r\n", "\n")), key=len)
    return long.startswith(short) or long.endswith(short)


def _matching_blocks(pairs: list[Pair]) -> Iterator[tuple[range, range]]:
    """Yield the indexes, on each side, of each run of pairs with no gap in it."""
    for is_gap, group in groupby(pairs, key=lambda pair: None in pair):
        if is_gap:
            continue
        block = list(group)
        i, j = block[0]
        assert i is not None and j is not None
        yield range(i, i + len(block)), range(j, j + len(block))


def _tokens(text: str, span: range) -> list[_Token]:
    """Split a span into whole words and single other characters, or into lines if it is very long."""
    if len(span) > MAX_TOKENIZED:
        return [(match.start(), match[0]) for match in _LINE.finditer(text, span.start, span.stop)]
    tokens = []
    offset = span.start
    while offset < span.stop:
        match = _WORD.match(text, offset, span.stop) or _CHARACTER.match(text, offset, span.stop)
        assert match is not None
        tokens.append((offset, match[0]))
        offset = match.end()
    return tokens


def _common_prefix(old: list[_Token], new: list[_Token]) -> int:
    """Return how many tokens both lists start with. The two kinds of line end count as equal."""
    count = 0
    for (_, old_token), (_, new_token) in zip(old, new, strict=False):
        if old_token != new_token and not (old_token in LINE_ENDS and new_token in LINE_ENDS):
            break
        count += 1
    return count


def _one_sided(text: str, at: tuple[int, int], *, is_added: bool) -> TextChange:
    return TextChange("", text, at) if is_added else TextChange(text, "", at)


def _split_off_affix(change: TextChange, *, is_at_start: bool, is_at_end: bool) -> list[TextChange]:
    """Make a text's prefix or suffix a change of its own, even where it touches a word that changed."""
    removed, added, (old_at, new_at) = change
    if not removed and not added:
        return []
    if not removed or not added or NUMBER.fullmatch(removed):
        return [change]

    short, long = sorted((removed, added), key=len)
    is_added = len(added) > len(removed)
    if is_at_end and long.startswith(short):
        at = (old_at + len(short), new_at + len(short))
        return [_one_sided(long[len(short) :], at, is_added=is_added)]
    if is_at_start and long.endswith(short):
        return [_one_sided(long[: -len(short)], change.at, is_added=is_added)]

    if not _WORD.fullmatch(removed):
        return [change]
    prefixed = _PREFIX_AND_WORD.fullmatch(added) if is_at_start else None
    if prefixed:
        prefix, word = prefixed.groups()
        return [TextChange("", prefix, change.at), TextChange(removed, word, (old_at, new_at + len(prefix)))]
    suffixed = _WORD_AND_SUFFIX.fullmatch(added) if is_at_end else None
    if suffixed:
        word, suffix = suffixed.groups()
        at = (old_at + len(removed), new_at + len(word))
        return [TextChange(removed, word, change.at), TextChange("", suffix, at)]
    return [change]


def _split_by_line(change: TextChange) -> Iterator[TextChange]:
    """Make each line that only one side has a change of its own."""
    removed, added, (old_at, new_at) = change
    if removed and added:
        yield change
        return
    text = removed or added
    leads_with_break = text.startswith(LINE_ENDS) and not text.endswith("\n")
    pattern = _BREAK_AND_LINE if leads_with_break else _LINE
    for line in pattern.finditer(text):
        if removed:
            yield TextChange(line[0], "", (old_at + line.start(), new_at))
        else:
            yield TextChange("", line[0], (old_at, new_at + line.start()))
