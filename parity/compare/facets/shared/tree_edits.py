"""How two accessibility trees differ, node by node. Word by word, quotes and indents are in the way."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from rapidfuzz.distance import Postfix, Prefix

from parity.base import Json
from parity.base.align import Pair, align
from parity.base.safe_text import counted
from parity.compare.facets.shared.facet import DraftEdit, whole_values
from parity.trace.placeholders import unnumbered

_CONTENT_ROLES = ("text:", "article", "group", "heading", "link", "img")
_SHOWN = 70


def tree_edits(reference: str, candidate: str) -> Iterator[DraftEdit]:
    """Split the difference of two trees into edits. Every line that differs is in exactly one of them."""
    ours = _Tree(reference)
    theirs = _Tree(candidate)

    def how_changed(pair: Pair) -> object:
        """Return "added", "removed", the pair of a changed node, or by how much a node's indent changed."""
        i, j = pair
        if i is None:
            return "added"
        if j is None:
            return "removed"
        if ours.nodes[i] != theirs.nodes[j]:
            return pair
        return len(theirs.lines[j]) - len(ours.lines[i])

    pairs = align((ours.lines, theirs.lines), (ours.nodes, theirs.nodes), (ours.roles, theirs.roles))
    old = new = slice(0, 0)
    for how, group in groupby(pairs, how_changed):
        run = list(group)
        old = slice(old.stop, old.stop + sum(i is not None for i, _ in run))
        new = slice(new.stop, new.stop + sum(j is not None for _, j in run))
        if how == 0:
            continue
        pattern: Json
        if how == "added":
            is_repeat = all(node in ours.nodes for node in theirs.nodes[new])
            words = f"{'once more' if is_repeat else 'added'}: {theirs.describe(new)}"
            pattern = ["added", theirs.shape(new)]
        elif how == "removed":
            words = f"removed: {ours.describe(old)}"
            pattern = ["removed", ours.shape(old)]
        elif isinstance(how, tuple):
            words = f"{ours.describe(old)} → {theirs.describe(new)}"
            pattern = _differing_words(ours.nodes[old.start], theirs.nodes[new.start])
        else:
            words = f"under another parent: {_short(ours.nodes[old.start])}"
            pattern = ["moved", how]
        # The indent is part of the edit, so that the same node in another place is another edit.
        exact = whole_values(ours.lines[old], theirs.lines[new])
        yield DraftEdit(words, exact, pattern, at=(ours.offsets[old.start], theirs.offsets[new.start]))


class _Tree:
    def __init__(self, text: str) -> None:
        lines = text.split("\n")
        self.offsets = [0, *accumulate(len(line) + 1 for line in lines)]
        self.lines = [unnumbered(line) for line in lines]
        self.nodes = [line.lstrip(" ") for line in self.lines]
        self.roles = [node.partition(" ")[0] for node in self.nodes]

    def describe(self, span: slice) -> str:
        first, *others = self.nodes[span]
        if others:
            return f"{_short(first)}, and {counted(len(others), 'more line')}"
        return _short(first)

    def shape(self, span: slice) -> list[str]:
        """Return the role of the parent of some nodes, and the nodes less what they say."""
        return [_parent(self.lines, span.start), *dict.fromkeys(map(_shape, self.nodes[span]))]


def _parent(lines: list[str], index: int) -> str:
    """Return the role of the parent of a node."""
    indent = lines[index].removesuffix(lines[index].lstrip(" "))
    above = (lines[at] for at in reversed(range(index)) if not lines[at].startswith(indent))
    return next(above, "").strip().partition(" ")[0]


def _shape(node: str) -> str:
    """What a node says is the scenario's, unless it is a control."""
    role = node.partition(" ")[0]
    return role if role in _CONTENT_ROLES else node


def _differing_words(old: str, new: str) -> list[str]:
    """Return the words between what the two start and end with."""
    words = old.split(" "), new.split(" ")
    head = Prefix.similarity(*words)
    tail = Postfix.similarity(words[0][head:], words[1][head:])
    return [" ".join(side[head : len(side) - tail]) for side in words]


def _short(node: str) -> str:
    return node if len(node) <= _SHOWN else node[:_SHOWN] + "…"
