"""What a reworded text has lost: a sentence with nothing in its place, or a number or negation within one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from parity.base.align import align
from parity.trace.placeholders import PLACEHOLDER, unnumbered

_ATTACHMENT = r"\[[\w.+/-]+ sha256:[0-9a-f]{16}(?: \{[^\n]*?\})?\]"
_BREAK = re.compile(rf"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|({_ATTACHMENT})")
_LIST_MARK = re.compile(r"^\s*(?:[-*•#>]+|\d{1,3}[.)])\s+")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|neither|nor|without|cannot|avoid|refrain|forbidden)\b|n['’]t\b"
)
_NUMBER = re.compile(r"(?:(?<!\S)-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)*")
# "One" is more often a pronoun.
_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLED = {word: str(number) for number, word in enumerate(_WORDS, 2)}
# Partners are sought among all pairs of changed sentences. Past this many, only their places count.
_MAX_PAIRS = 1_000_000


class Loss(NamedTuple):
    # Which of the reference's texts, and which sentence of it.
    text: int
    sentence: int
    reference: str
    # None where nothing stands in its place.
    candidate: str | None
    summary: str


@dataclass(frozen=True)
class _Sentence:
    text: int
    index: int
    said: str

    @cached_property
    def key(self) -> str:
        """Less its spacing, case and emphasis."""
        return " ".join(re.sub("[*`]", "", self.said).lower().split()).rstrip(".!:")

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[^\W\d_]+", unnumbered(self.said).lower()))

    @cached_property
    def values(self) -> list[str]:
        """What no rewording may change: numbers, hidden values and attachments."""
        if re.fullmatch(_ATTACHMENT, self.said):
            return [self.said]
        if self.said.startswith('{"') and '"type":' in self.said:
            # A part of a message that is no text, such as an image given by its address.
            return re.findall(r'(?:url|uri|_id)":"([^"]*)"', self.said)
        hidden = [
            found["kind"].replace("TIMESTAMP", "DATE") + (found["offset"] or "")
            for found in PLACEHOLDER.finditer(self.said)
        ]
        plain = re.sub(
            "[a-z]+", lambda word: _SPELLED.get(word[0], "x"), PLACEHOLDER.sub("", self.said).lower()
        )
        return hidden + [re.sub(r"\.0+$|,", "", number) for number in _NUMBER.findall(plain)]


_Group = tuple[list[_Sentence], list[_Sentence]]


@lru_cache(maxsize=256)
def losses(reference: tuple[str, ...], candidate: tuple[str, ...]) -> list[Loss]:
    """A sentence that only moved, even into another text, is not lost."""
    ours, theirs = sides = [*_sentences(reference)], [*_sentences(candidate)]
    keys = [each.key for each in ours], [each.key for each in theirs]
    shared = set(keys[0]) & set(keys[1])
    groups = _partners(*([each for each in side if each.key not in shared] for side in sides))
    taken = [{each for group in groups for each in group[side]} for side in (0, 1)]
    # What has no partner is held against whatever else stands between the same two unchanged sentences.
    gaps: defaultdict[int, _Group] = defaultdict(lambda: ([], []))
    anchors = 0
    for pair in align(keys):
        anchors += None not in pair
        for side, at in enumerate(pair):
            if at is not None and keys[side][at] not in shared and sides[side][at] not in taken[side]:
                gaps[anchors][side].append(sides[side][at])
    found = [_loss(*group, is_alike=True) for group in groups]
    found += [_loss(*gap, is_alike=False) for gap in gaps.values() if gap[0]]
    return sorted(filter(None, found), key=lambda loss: loss[:2])


def _sentences(texts: tuple[str, ...]) -> Iterator[_Sentence]:
    for number, text in enumerate(texts):
        # A line that starts in lower case goes on with the sentence that the margin broke.
        lines = re.sub(r"(?<=[\w,])[ \t]*\r?\n[ \t]*(?=[a-z]+[ ,.])", " ", text).splitlines()
        pieces = (piece for line in lines for piece in _BREAK.split(_LIST_MARK.sub("", line)))
        # A tag by itself, like a rule or a fence, is layout.
        said = (p.strip() for p in pieces if p and re.search(r"[^\W_]", re.sub(r"</?[a-z_-]+>", "", p)))
        yield from (_Sentence(number, index, each) for index, each in enumerate(said))


def _partners(ours: list[_Sentence], theirs: list[_Sentence]) -> list[_Group]:
    """Sentences that share most of their words. Several may have been joined, or one split."""
    if len(ours) * len(theirs) > _MAX_PAIRS:
        return []
    scored = [
        (shared / len(a.words | b.words), a, b)
        for a in ours
        for b in theirs
        if (shared := len(a.words & b.words)) > min(len(a.words), len(b.words)) / 2
    ]
    homes: tuple[dict[_Sentence, _Group], dict[_Sentence, _Group]] = {}, {}
    groups = []
    for score, *pair in sorted(scored, key=lambda each: -each[0]):
        found = [home.get(each) for home, each in zip(homes, pair, strict=True)]
        if not any(found) and score > 1 / 4:
            groups.append(([pair[0]], [pair[1]]))
            homes[0][pair[0]] = homes[1][pair[1]] = groups[-1]
        elif not all(found) and (group := found[0] or found[1]):
            side = found.index(None)
            # It joins only if the words that are its own are there too.
            own = pair[side].words.difference(*(each.words for each in group[side]))
            if len(own & pair[1 - side].words) > len(own) / 2:
                group[side].append(pair[side])
                homes[side][pair[side]] = group
    return groups


def _loss(ours: list[_Sentence], theirs: list[_Sentence], *, is_alike: bool) -> Loss | None:
    left, right = (" ".join(each.said for each in side) for side in (ours, theirs))
    values = [[value for each in side for value in each.values] for side in (ours, theirs)]
    negations = [len(_NEGATION.findall(text.lower())) for text in (left, right)]
    is_same_wording = _NUMBER.sub("", left) == _NUMBER.sub("", right)
    if not theirs or (len(theirs) < len(ours) and len(right) < len(left) / 2):
        summary = "gone, with too little in its place" if theirs else "gone, with nothing in its place"
    elif set(values[0]) - set(values[1]) or (is_same_wording and values[0] != values[1]):
        summary = "a number, a value or an attachment changed"
    elif negations[0] != negations[1] if is_alike else negations[0] and not negations[1]:
        summary = "a negation changed"
    else:
        return None
    return Loss(ours[0].text, ours[0].index, left, right or None, summary)
