"""How two accessibility trees differ, node by node. Word by word, quotes and indents are in the way."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from rapidfuzz.distance import Postfix, Prefix

from parity.base.align import align
from parity.base.safe_text import counted
from parity.compare.facets.shared.facet import EditKey
from parity.trace.placeholders import unnumbered

_CONTENT_ROLES = ("text:", "article", "group", "heading", "link", "img")
_SHOWN = 70


def tree_edits(reference: str, candidate: str) -> Iterator[EditKey]:
    """Every line that differs is in exactly one of them."""
    lines = [text.split("\n") for text in (reference, candidate)]
    starts = [[0, *accumulate(len(line) + 1 for line in side)] for side in lines]
    ours, theirs = whole = [[unnumbered(line) for line in side] for side in lines]
    bare = [[line.lstrip(" ") for line in side] for side in whole]
    roles = [[line.partition(" ")[0] for line in side] for side in bare]

    def kind(pair: tuple[int | None, int | None]) -> object:
        i, j = pair
        if i is None or j is None:
            return "added" if i is None else "removed"
        return pair if bare[0][i] != bare[1][j] else len(theirs[j]) - len(ours[i])

    next_lines = [0, 0]
    for how, group in groupby(align((ours, theirs), (bare[0], bare[1]), (roles[0], roles[1])), kind):
        pairs, at = list(group), [starts[side][next_lines[side]] for side in (0, 1)]
        own = [[pair[side] for pair in pairs if pair[side] is not None] for side in (0, 1)]
        next_lines = [number + len(taken) for number, taken in zip(next_lines, own, strict=True)]
        old, new = ([bare[side][index or 0] for index in own[side]] for side in (0, 1))
        # The depth is part of it, so that the same node in another place is another edit.
        exact = [[whole[side][index or 0] for index in own[side]] for side in (0, 1)]
        if isinstance(how, tuple):
            yield EditKey(f"{_short(old[0])} → {_short(new[0])}", exact, _change(old[0], new[0]), at)
        elif isinstance(how, str):
            nodes = old or new
            is_repeat = how == "added" and all(node in bare[0] for node in nodes)
            more = f", and {counted(len(nodes) - 1, 'more line')}" if nodes[1:] else ""
            side = int(how == "added")
            shape = [_parent(whole[side], own[side][0] or 0), *dict.fromkeys(map(_shape, nodes))]
            yield EditKey(
                f"{'once more' if is_repeat else how}: {_short(nodes[0])}{more}", exact, [how, shape], at
            )
        elif how:
            yield EditKey(f"under another parent: {_short(old[0])}", exact, ["moved", how], at)


def _parent(lines: list[str], index: int) -> str:
    """Its role."""
    indent = lines[index].removesuffix(lines[index].lstrip(" "))
    above = (lines[at] for at in reversed(range(index)) if not lines[at].startswith(indent))
    return next(above, "").strip().partition(" ")[0]


def _shape(node: str) -> str:
    """What a node says is the scenario's, unless it is a control."""
    role = node.partition(" ")[0]
    return role if role in _CONTENT_ROLES else node


def _change(old: str, new: str) -> list[str]:
    """The words between what the two start and end with."""
    words = old.split(" "), new.split(" ")
    head = Prefix.similarity(*words)
    tail = Postfix.similarity(words[0][head:], words[1][head:])
    return [" ".join(side[head : len(side) - tail]) for side in words]


def _short(node: str) -> str:
    return node if len(node) <= _SHOWN else node[:_SHOWN] + "…"
