"""The edits between two accessibility trees, node by node. A word diff would trip on quotes and indents."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from rapidfuzz.distance import Postfix, Prefix

from parity.base import Json
from parity.base.align import Pair, align
from parity.base.printable_text import counted
from parity.compare.facets.shared.facet import DraftEdit, whole_values
from parity.trace.placeholders import unnumbered

_CONTENT_ROLES = ("text:", "article", "group", "heading", "link", "img")
_MAX_CHARACTERS = 70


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
            label = "once more" if is_repeat else "added"
            words = f"{label}: {theirs.describe(new)}"
            pattern = ["added", theirs.shape(new)]
        elif how == "removed":
            words = f"removed: {ours.describe(old)}"
            pattern = ["removed", ours.shape(old)]
        elif isinstance(how, tuple):
            words = f"{ours.describe(old)} → {theirs.describe(new)}"
            pattern = _differing_words(ours.nodes[old.start], theirs.nodes[new.start])
        else:
            words = f"under another parent: {_shorten(ours.nodes[old.start])}"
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
            return f"{_shorten(first)}, and {counted(len(others), 'more line')}"
        return _shorten(first)

    def shape(self, span: slice) -> list[str]:
        """Return the role of the parent of some nodes, and the nodes less what they say."""
        shapes = dict.fromkeys(map(_node_shape, self.nodes[span]))
        return [_parent_role(self.lines, span.start), *shapes]


def _parent_role(lines: list[str], index: int) -> str:
    """Return the role of the parent of a node, or "" for the root."""
    node = lines[index].lstrip(" ")
    indent = lines[index].removesuffix(node)
    for above in reversed(range(index)):
        if not lines[above].startswith(indent):
            return lines[above].strip().partition(" ")[0]
    return ""


def _node_shape(node: str) -> str:
    """Return a control whole, and only the role of any other node, whose text depends on the scenario."""
    role = node.partition(" ")[0]
    return role if role in _CONTENT_ROLES else node


def _differing_words(old: str, new: str) -> list[str]:
    """Return the words of each node, without those that both start and end with."""
    old_words = old.split(" ")
    new_words = new.split(" ")
    head = Prefix.similarity(old_words, new_words)
    tail = Postfix.similarity(old_words[head:], new_words[head:])
    return [" ".join(words[head : len(words) - tail]) for words in (old_words, new_words)]


def _shorten(node: str) -> str:
    return node if len(node) <= _MAX_CHARACTERS else node[:_MAX_CHARACTERS] + "…"
