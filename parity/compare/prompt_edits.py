"""Splitting a changed prompt into edits, one for each run of sentences that differs.

Words would be too small a unit: an accepted "not" would cover a "not" that is later added to any other rule.
The whole text would be too large, since many a prompt also holds something of its scenario.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby

from parity.base import Json
from parity.base.align import align
from parity.compare.facets.shared.facet import DraftEdit
from parity.compare.text_changes import Same, TextChange, text_changes, words_of
from parity.compare.text_edits import quoted, without_id_numbers
from parity.trace.placeholders import unnumbered

# A sentence or the rest of a line, with the white space that follows it.
_SENTENCE = re.compile(r"(?=.).*?(?:[.!?](?:\s+|\Z)|[。！？\n]\s*|\Z)", re.DOTALL)
# With more passages than this the prompt was written anew, and a list of them tells a reader nothing.
_MAX_PASSAGES = 12
_MAX_WORD_CHANGES = 3
# So many words at its start tell one prompt from another.
_NAMING_WORDS = 3


def prompt_edits(reference: str, candidate: str, same: Same) -> list[DraftEdit]:
    """Return the edits that turn one prompt into the other. They all have one cause."""
    pattern = ["prompt", words_of(re.sub(r"\d+", "", reference[:200]))[:_NAMING_WORDS]]
    passages = changed_passages(reference, candidate, same)
    if len(passages) > _MAX_PASSAGES:
        removed = "".join(passage.removed for passage in passages)
        added = "".join(passage.added for passage in passages)
        words = f"the prompt is rewritten in {len(passages):,} places"
        return [DraftEdit(words, _texts(removed, added), pattern, at=passages[0].at)]

    edits = [_edit(passage, reference, pattern, same) for passage in passages]
    # The same passage in a second place is another edit, which an earlier waiver must not cover.
    times = Counter[str]()
    for index, edit in enumerate(edits):
        identity = without_id_numbers(repr(edit.exact))
        times[identity] += 1
        if times[identity] > 1:
            edits[index] = replace(edit, exact=edit.exact | {"times": times[identity]})
    return edits


def changed_passages(reference: str, candidate: str, same: Same) -> list[TextChange]:
    """Return each run of whole sentences in which two texts differ."""
    ours = _SENTENCE.findall(reference)
    theirs = _SENTENCE.findall(candidate)
    our_offsets = list(accumulate(map(len, ours), initial=0))
    their_offsets = list(accumulate(map(len, theirs), initial=0))
    # The last sentence of a text gains a space when another is put after it.
    keys = ([unnumbered(each).rstrip() for each in ours], [unnumbered(each).rstrip() for each in theirs])

    def is_kept(pair: tuple[int | None, int | None]) -> bool:
        i, j = pair
        if i is None or j is None:
            return False
        is_last_in_one = (i == len(ours) - 1) != (j == len(theirs) - 1)
        if is_last_in_one:
            return same(ours[i].rstrip(), theirs[j].rstrip())
        return same(ours[i], theirs[j])

    passages = []
    our_count = 0
    their_count = 0
    for kept, group in groupby(align(keys), is_kept):
        pairs = list(group)
        at = (our_offsets[our_count], their_offsets[their_count])
        our_count += sum(i is not None for i, _ in pairs)
        their_count += sum(j is not None for _, j in pairs)
        if not kept:
            removed = reference[at[0] : our_offsets[our_count]]
            added = candidate[at[1] : their_offsets[their_count]]
            passages.append(TextChange(removed, added, at))
    return passages


def _edit(passage: TextChange, reference: str, pattern: Json, same: Same) -> DraftEdit:
    exact = _texts(passage.removed, passage.added)
    if not passage.removed:
        # A rule can mean something else under another heading.
        before = _SENTENCE.findall(reference[: passage.at[0]])
        exact |= {"after": before[-1].strip()} if before else {"at": "start"}
    changes = [passage._replace(at=(0, 0))]
    if passage.removed and passage.added:
        changes = text_changes(passage.removed, passage.added, same) or changes
    at = (passage.at[0] + changes[0].at[0], passage.at[1] + changes[0].at[1])
    if len(changes) > _MAX_WORD_CHANGES:
        changes = [passage]
    return DraftEdit(f"in the prompt, {', '.join(_describe(changes))}", exact, pattern, at=at)


def _texts(removed: str, added: str) -> dict[str, Json]:
    return {verb: text for verb, text in (("removed", removed), ("added", added)) if text}


def _describe(changes: list[TextChange]) -> Iterator[str]:
    for change in changes:
        removed, added, _ = change
        if removed.strip() != added.strip():
            removed = removed.strip()
            added = added.strip()
        if removed and added:
            yield f"{quoted(removed)} → {quoted(added)}"
        elif added:
            yield f"{quoted(added)} added"
        else:
            yield f"{quoted(removed)} removed"
