"""Pairing up two sequences, so that one insertion does not make everything after it differ."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TypeAlias

from rapidfuzz.distance import LCSseq

Pair: TypeAlias = tuple[int | None, int | None]
Keys: TypeAlias = tuple[Sequence[Hashable], Sequence[Hashable]]

# The search keeps one bit for each pair of items, which makes 125 MB at this size.
_MAX_CELLS = 10**9


def align(*stages: Keys) -> list[Pair]:
    """Return pairs of indexes in order, with None opposite an item that has no partner.

    Each stage holds a key for every item of both sides. The items that one stage leaves between its matches
    are tried again with the looser keys of the next.
    """
    left, right = stages[0]
    return list(_align(stages, range(len(left)), range(len(right))))


def _align(stages: Sequence[Keys], left: range, right: range) -> Iterator[Pair]:
    if not (stages and left and right):
        yield from ((index, None) for index in left)
        yield from ((None, index) for index in right)
        return
    left_keys, right_keys = stages[0]
    # rapidfuzz compares hashes, which can collide. Small integers cannot.
    numbers: dict[Hashable, int] = {}
    left_numbers = [numbers.setdefault(left_keys[index], len(numbers)) for index in left]
    right_numbers = [numbers.setdefault(right_keys[index], len(numbers)) for index in right]

    blocks = _matching_blocks(left_numbers, right_numbers)
    # An empty block at the end makes the loop handle the items after the last match.
    blocks.append((len(left), len(right), 0))
    left_end = right_end = 0
    for left_start, right_start, size in blocks:
        yield from _align(stages[1:], left[left_end:left_start], right[right_end:right_start])
        left_end = left_start + size
        right_end = right_start + size
        yield from zip(left[left_start:left_end], right[right_start:right_end], strict=True)


def _matching_blocks(left: list[int], right: list[int]) -> list[tuple[int, int, int]]:
    """Return the runs of equal items, each as its start on the left, its start on the right, and its size.

    The common prefix is matched first, so that of several equal items the last counts as the extra one.
    """
    shorter = min(len(left), len(right))
    head = 0
    while head < shorter and left[head] == right[head]:
        head += 1
    tail = 0
    while tail < shorter - head and left[-1 - tail] == right[-1 - tail]:
        tail += 1
    left_middle = left[head : len(left) - tail]
    right_middle = right[head : len(right) - tail]

    blocks = []
    if head:
        blocks.append((0, 0, head))
    if len(left_middle) * len(right_middle) > _MAX_CELLS:
        # Too large to search, so items match only at the same position.
        for index in range(head, shorter - tail):
            if left[index] == right[index]:
                blocks.append((index, index, 1))
    else:
        for block in LCSseq.editops(left_middle, right_middle).as_matching_blocks():
            if block.size:
                blocks.append((head + block.a, head + block.b, block.size))
    if tail:
        blocks.append((len(left) - tail, len(right) - tail, tail))
    return blocks
