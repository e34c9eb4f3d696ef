"""Comparing texts word by word, to tell which part of two values differs."""

import re
import unicodedata

from rapidfuzz.distance import Postfix, Prefix

from parity.base.align import align

MAX_TOKENIZED = 200_000
_MAX_NAMED_CHARACTERS = 3
# Marks that join the parts of one value, such as a version or a path.
_JOINING_MARKS = frozenset("._-+/")
_TOKEN = re.compile(r"<[A-Z_]+(?::\d+)?(?: [^<>\n]{1,160})?>|[^\W_]+|.", re.DOTALL)


def tokens(text: str) -> list[str]:
    """Split `text` into placeholders, words and single other characters. Joined, they give `text` back."""
    return _TOKEN.findall(text)


def changed_spans(left: list[str], right: list[str]) -> list[tuple[range, range]]:
    """Return each stretch of `left` that differs, paired with the stretch that replaces it in `right`."""
    spans = []
    left_start = right_start = 0
    # A last pair just past both ends closes a stretch that reaches the end.
    for left_index, right_index in [*align((left, right)), (len(left), len(right))]:
        if left_index is None or right_index is None:
            continue
        if left_index != left_start or right_index != right_start:
            spans.append((range(left_start, left_index), range(right_start, right_index)))
        left_start = left_index + 1
        right_start = right_index + 1
    return spans


def literal_regex(text: str) -> str:
    """Return a regex that matches `text`. It escapes less than `re.escape` does, since a person reads it."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text).replace("\n", r"\n")


def differs_beyond_noise(reference: object, rerun: object, candidate: object) -> bool:
    """Return whether the candidate differs from the reference at a place where the rerun does not."""
    if not (isinstance(reference, str) and isinstance(rerun, str) and isinstance(candidate, str)):
        return False
    if candidate == rerun:
        return False
    reference_tokens = tokens(reference[:MAX_TOKENIZED])
    rerun_tokens = tokens(rerun[:MAX_TOKENIZED])
    candidate_tokens = tokens(candidate[:MAX_TOKENIZED])
    if sorted(reference_tokens) == sorted(rerun_tokens) == sorted(candidate_tokens):
        return False

    # The tokens that vary between the reference's own runs, and one more on each side.
    noisy: set[int] = set()
    for span, _ in noisy_spans(reference_tokens, rerun_tokens):
        noisy.update(range(span.start - 1, span.stop + 1))

    for span, _ in changed_spans(reference_tokens, candidate_tokens):
        # An insertion has an empty span, and counts at the place where it was made.
        changed = span or [span.start]
        if not noisy.issuperset(changed):
            return True
    return False


def noisy_spans(left: list[str], right: list[str]) -> list[tuple[range, range]]:
    """Return the changed spans, joined where only a mark such as `.` lies between, as inside one value."""
    joined: list[tuple[range, range]] = []
    for left_span, right_span in changed_spans(left, right):
        if joined:
            previous_left, previous_right = joined[-1]
            gap = "".join(left[previous_left.stop : left_span.start])
            if gap in _JOINING_MARKS:
                joined.pop()
                left_span = range(previous_left.start, left_span.stop)
                right_span = range(previous_right.start, right_span.stop)
        joined.append((left_span, right_span))
    return joined


def differing_middles(left: str, right: str) -> tuple[int, str, str]:
    """Return the length of the common prefix, and each text without the common prefix and suffix."""
    head = Prefix.similarity(left, right)
    tail = Postfix.similarity(left[head:], right[head:])
    return head, left[head : len(left) - tail], right[head : len(right) - tail]


def named_lookalikes(left: str, right: str) -> str:
    """Name the non-ASCII characters in which two texts differ, since those may look like others.

    The result is empty if there are more than a few.
    """
    _, left_middle, right_middle = differing_middles(left, right)
    distinct = dict.fromkeys(left_middle + right_middle)
    non_ascii = [character for character in distinct if not character.isascii()]
    if len(non_ascii) > _MAX_NAMED_CHARACTERS:
        return ""
    names = [f"U+{ord(character):04X} {unicodedata.name(character, '')}" for character in non_ascii]
    return ", ".join(name.rstrip() for name in names)


def contains_words(shown: str, text: str) -> bool:
    """Return whether `shown` contains `text`, where any white space equals any other.

    A sentence is thus found even where the agent broke it over two rows.
    """
    return _normalize_spaces(text) in _normalize_spaces(shown)


def _normalize_spaces(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
