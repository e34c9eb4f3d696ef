"""Text as words, for telling which part of two values differs."""

import re
import unicodedata

from rapidfuzz.distance import Postfix, Prefix

from parity.base.align import align

MAX_TOKENIZED = 200_000
_MOST_NAMED = 3
_TOKEN = re.compile(r"<[A-Z_]+(?::\d+)?(?: [^<>\n]{1,160})?>|[^\W_]+|.", re.DOTALL)


def tokens(text: str) -> list[str]:
    """Placeholders, words and single other characters. Joined, they give `text` back."""
    return _TOKEN.findall(text)


def changed_spans(left: list[str], right: list[str]) -> list[tuple[range, range]]:
    """Each stretch of `left` that differs, with what stands in its place in `right`."""
    spans = []
    next_i = next_j = 0
    for i, j in [*align((left, right)), (len(left), len(right))]:
        if i is not None and j is not None:
            if (i, j) != (next_i, next_j):
                spans.append((range(next_i, i), range(next_j, j)))
            next_i, next_j = i + 1, j + 1
    return spans


def literal(text: str) -> str:
    """A regex for `text` that escapes less than `re.escape` does, since a person reads it."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text).replace("\n", r"\n")


def differs_beyond(reference: object, rerun: object, candidate: object) -> bool:
    """Whether the candidate's text also differs from the reference's where the reference is steady."""
    if not (isinstance(reference, str) and isinstance(rerun, str) and isinstance(candidate, str)):
        return False
    ours, again, theirs = (tokens(text[:MAX_TOKENIZED]) for text in (reference, rerun, candidate))
    if candidate == rerun or sorted(ours) == sorted(again) == sorted(theirs):
        return False
    noisy = {index for span, _ in noisy_spans(ours, again) for index in range(span.start - 1, span.stop + 1)}
    return any(not noisy.issuperset(span or [span.start]) for span, _ in changed_spans(ours, theirs))


def noisy_spans(left: list[str], right: list[str]) -> list[tuple[range, range]]:
    """Changed spans, joined where only a mark such as `.` or `-` lies between, as inside one value."""
    joined: list[tuple[range, range]] = []
    for a, b in changed_spans(left, right):
        if joined and "".join(left[joined[-1][0].stop : a.start]) in tuple("._-+/"):
            first = joined.pop()
            a, b = range(first[0].start, a.stop), range(first[1].start, b.stop)
        joined.append((a, b))
    return joined


def differing_middles(left: str, right: str) -> tuple[int, str, str]:
    """How many characters the two start with alike, and each less the start and the end that they share."""
    head = Prefix.similarity(left, right)
    tail = Postfix.similarity(left[head:], right[head:])
    return head, left[head : len(left) - tail], right[head : len(right) - tail]


def named_lookalikes(left: str, right: str) -> str:
    """Where only a few characters differ, the names of those beyond ASCII, which may be drawn like others."""
    _, ours, theirs = differing_middles(left, right)
    odd = [each for each in dict.fromkeys(ours + theirs) if not each.isascii()]
    few = odd if len(odd) <= _MOST_NAMED else []
    return ", ".join(f"U+{ord(each):04X} {unicodedata.name(each, '')}".rstrip() for each in few)


def holds_words(shown: str, text: str) -> bool:
    """Any white space equals any other, so a sentence is found where the agent broke it over two rows."""
    shown, wanted = (" ".join(unicodedata.normalize("NFC", each).split()) for each in (shown, text))
    return wanted in shown
