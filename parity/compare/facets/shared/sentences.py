"""Finding what a reworded text has lost: a whole sentence, or a number or negation within one."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from parity.base.align import align
from parity.trace.placeholders import PLACEHOLDER, unnumbered

_ATTACHMENT = r"\[[\w.+/-]+ sha256:[0-9a-f]{16}(?: \{[^\n]*?\})?\]"
_BREAK = re.compile(rf"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|({_ATTACHMENT})")
# A line that starts in lower case goes on with a sentence that the margin broke.
_SOFT_WRAP = re.compile(r"(?<=[\w,])[ \t]*\r?\n[ \t]*(?=[a-z]+[ ,.])")
_LIST_MARK = re.compile(r"^\s*(?:[-*•#>]+|\d{1,3}[.)])\s+")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|neither|nor|without|cannot|avoid|refrain|forbidden)\b|n['’]t\b"
)
_NUMBER = re.compile(r"(?:(?<!\S)-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)*")
# "One" is more often a pronoun.
_NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS, 2)}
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
    # Which of a side's texts it is in, and its place there.
    text_index: int
    index: int
    text: str

    @cached_property
    def key(self) -> str:
        """The sentence without its spacing, case and emphasis."""
        words = re.sub("[*`]", "", self.text).lower().split()
        return " ".join(words).rstrip(".!:")

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[^\W\d_]+", unnumbered(self.text).lower()))

    @cached_property
    def values(self) -> list[str]:
        """What no rewording may change: numbers, masked values and attachments."""
        if re.fullmatch(_ATTACHMENT, self.text):
            return [self.text]
        if self.text.startswith('{"') and '"type":' in self.text:
            # A part of a message that is no text, such as an image given by its address.
            return re.findall(r'(?:url|uri|_id)":"([^"]*)"', self.text)
        masked = [
            match["kind"].replace("TIMESTAMP", "DATE") + (match["offset"] or "")
            for match in PLACEHOLDER.finditer(self.text)
        ]
        unmasked = PLACEHOLDER.sub("", self.text).lower()
        with_digits = re.sub("[a-z]+", lambda word: _DIGITS.get(word[0], "x"), unmasked)
        numbers = [re.sub(r"\.0+$|,", "", number) for number in _NUMBER.findall(with_digits)]
        return masked + numbers


@dataclass
class _Group:
    """Sentences of the reference, and the candidate's that stand for them."""

    ours: list[_Sentence] = field(default_factory=list)
    theirs: list[_Sentence] = field(default_factory=list)


@lru_cache(maxsize=256)
def find_losses(reference: tuple[str, ...], candidate: tuple[str, ...]) -> list[Loss]:
    """Return what the candidate's texts have lost. A sentence that moved, even to another text, is kept."""
    ours = _sentences(reference)
    theirs = _sentences(candidate)
    unchanged = {sentence.key for sentence in ours} & {sentence.key for sentence in theirs}
    our_changed = [sentence for sentence in ours if sentence.key not in unchanged]
    their_changed = [sentence for sentence in theirs if sentence.key not in unchanged]
    groups = _similar_groups(our_changed, their_changed)

    our_unpaired = set(our_changed)
    their_unpaired = set(their_changed)
    for group in groups:
        our_unpaired.difference_update(group.ours)
        their_unpaired.difference_update(group.theirs)

    # A sentence with no partner is compared with whatever stands between the same two unchanged sentences.
    gaps: defaultdict[int, _Group] = defaultdict(_Group)
    anchors_passed = 0
    keys = ([sentence.key for sentence in ours], [sentence.key for sentence in theirs])
    for i, j in align(keys):
        if i is not None and j is not None:
            anchors_passed += 1
        if i is not None and ours[i] in our_unpaired:
            gaps[anchors_passed].ours.append(ours[i])
        if j is not None and theirs[j] in their_unpaired:
            gaps[anchors_passed].theirs.append(theirs[j])

    results = [_loss_in(group, is_similar=True) for group in groups]
    results += [_loss_in(gap, is_similar=False) for gap in gaps.values() if gap.ours]
    found = [loss for loss in results if loss]
    return sorted(found, key=lambda loss: (loss.text, loss.sentence))


def _sentences(texts: tuple[str, ...]) -> list[_Sentence]:
    sentences = []
    for text_index, text in enumerate(texts):
        for index, sentence in enumerate(_split_sentences(text)):
            sentences.append(_Sentence(text_index, index, sentence))
    return sentences


def _split_sentences(text: str) -> list[str]:
    sentences = []
    for line in _SOFT_WRAP.sub(" ", text).splitlines():
        for piece in _BREAK.split(_LIST_MARK.sub("", line)):
            if piece and not _is_layout(piece):
                sentences.append(piece.strip())
    return sentences


def _is_layout(piece: str) -> bool:
    """Return whether a piece has no letter or digit outside tags, as with a rule or a fence."""
    without_tags = re.sub(r"</?[a-z_-]+>", "", piece)
    return not re.search(r"[^\W_]", without_tags)


def _similar_groups(ours: list[_Sentence], theirs: list[_Sentence]) -> list[_Group]:
    """Group the sentences that share most of their words. Several may have been joined, or one split."""
    if len(ours) * len(theirs) > _MAX_PAIRS:
        return []
    groups = []
    our_groups: dict[_Sentence, _Group] = {}
    their_groups: dict[_Sentence, _Group] = {}
    for score, old, new in _similar_pairs(ours, theirs):
        old_group = our_groups.get(old)
        new_group = their_groups.get(new)
        if not old_group and not new_group and score > 1 / 4:
            group = _Group([old], [new])
            groups.append(group)
            our_groups[old] = group
            their_groups[new] = group
        elif new_group and not old_group and _belongs_with(old, new_group.ours, new):
            new_group.ours.append(old)
            our_groups[old] = new_group
        elif old_group and not new_group and _belongs_with(new, old_group.theirs, old):
            old_group.theirs.append(new)
            their_groups[new] = old_group
    return groups


def _similar_pairs(
    ours: list[_Sentence], theirs: list[_Sentence]
) -> list[tuple[float, _Sentence, _Sentence]]:
    """Return the pairs that share over half of the shorter sentence's words, the most similar first."""
    scored = []
    for old in ours:
        for new in theirs:
            shared = len(old.words & new.words)
            if shared > min(len(old.words), len(new.words)) / 2:
                scored.append((shared / len(old.words | new.words), old, new))
    return sorted(scored, key=lambda entry: -entry[0])


def _belongs_with(sentence: _Sentence, members: list[_Sentence], partner: _Sentence) -> bool:
    """Return whether `partner` has most of the words that `sentence` would add to a group's `members`."""
    new_words = sentence.words.difference(*(member.words for member in members))
    return len(new_words & partner.words) > len(new_words) / 2


def _loss_in(group: _Group, *, is_similar: bool) -> Loss | None:
    old = " ".join(sentence.text for sentence in group.ours)
    new = " ".join(sentence.text for sentence in group.theirs)
    if not group.theirs:
        summary = "gone, with nothing in its place"
    elif len(group.theirs) < len(group.ours) and len(new) < len(old) / 2:
        summary = "gone, with too little in its place"
    elif _has_changed_value(group, old, new):
        summary = "a number, a value or an attachment changed"
    elif _has_changed_negation(old, new, is_similar=is_similar):
        summary = "a negation changed"
    else:
        return None
    first = group.ours[0]
    return Loss(first.text_index, first.index, old, new or None, summary)


def _has_changed_value(group: _Group, old: str, new: str) -> bool:
    old_values = [value for sentence in group.ours for value in sentence.values]
    new_values = [value for sentence in group.theirs for value in sentence.values]
    if set(old_values) - set(new_values):
        return True
    is_same_wording = _NUMBER.sub("", old) == _NUMBER.sub("", new)
    return is_same_wording and old_values != new_values


def _has_changed_negation(old: str, new: str, *, is_similar: bool) -> bool:
    """Return whether a negation came or went. Between unrelated sentences, only losing all of them counts."""
    old_count = len(_NEGATION.findall(old.lower()))
    new_count = len(_NEGATION.findall(new.lower()))
    if is_similar:
        return old_count != new_count
    return old_count > 0 and new_count == 0
