"""The dictionary that comes from the agents' code and requests: texts and numbers that they may act on.

Such a text may be a real id or the name of a real file. So there is a dictionary only where no call can have
an effect that outlasts its run.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Self, TypeVar

from parity.generate.known_values import values_shown_in
from parity.generate.pattern_values import matching_text

T = TypeVar("T")
_LONGEST_TEXT = 60
# What no command line or file can carry, and what would lead out of the workspace.
_UNFIT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]|://|\.\.|^www\.")
# As in `dictionary.py`.
_NOT_PLAIN = re.compile(r"[/~`;|<>\\]|\$\(")
# How often the change is drawn from, and not the code around it.
_NEAR_SHARE = 0.7
# How often an argument's word is one that the agent has shown to the model.
_SHOWN_SHARE = 0.25


@dataclass(frozen=True)
class Words:
    # For what the model says.
    texts: Sequence[str] = ()
    # Those that are harmless even where a tool takes them for a path or a part of a command.
    plain_texts: Sequence[str] = ()
    # Each with its two neighbours.
    numbers: Sequence[float] = ()

    @classmethod
    def of(cls, texts: Iterable[str], numbers: Iterable[float], patterns: Iterable[str]) -> Self:
        samples = [matching_text(each, 1, _LONGEST_TEXT, limit=_LONGEST_TEXT) for each in patterns]
        distinct = dict.fromkeys([*texts, *filter(None, samples)])
        fit = [text for text in distinct if 0 < len(text) <= _LONGEST_TEXT and not _UNFIT.search(text)]
        around = dict.fromkeys(number + step for number in numbers for step in (0, 1, -1))
        return cls(
            texts=fit,
            plain_texts=[text for text in fit if not _NOT_PLAIN.search(text)],
            numbers=[int(each) if each == int(each) else each for each in around],
        )

    @classmethod
    def shown_in(cls, texts: Iterable[str]) -> Self:
        found = [values_shown_in(text) for text in texts]
        words = [word for each, _ in found for word in each]
        return cls.of(words, [number for _, each in found for number in each], [])


@dataclass(frozen=True)
class CodeWords:
    """Each method returns None if the code has nothing of the kind."""

    near: Words = Words()
    far: Words = Words()
    # Every name and text in the change.
    names: frozenset[str] = frozenset()
    # From the reference's instructions, tools and results, which an agent in any language has.
    shown: Words = Words()

    def text(self, chance: Random) -> str | None:
        return _draw(chance, self.near.texts, self.far.texts)

    def plain_text(self, chance: Random) -> str | None:
        from_code = _draw(chance, self.near.plain_texts, self.far.plain_texts)
        return _or_shown(chance, from_code, self.shown.plain_texts)

    def number(self, chance: Random) -> float | None:
        return _or_shown(chance, _draw(chance, self.near.numbers, self.far.numbers), self.shown.numbers)

    def whole_number(self, chance: Random, least: int, most: int) -> int | None:
        near, far = (
            [each for each in words.numbers if isinstance(each, int) and least <= each <= most]
            for words in (self.near, self.far)
        )
        return _draw(chance, near, far)


def _or_shown(chance: Random, from_code: T | None, shown: Sequence[T]) -> T | None:
    is_shown = shown and (from_code is None or chance.random() < _SHOWN_SHARE)
    return chance.choice(shown) if is_shown else from_code


def _draw(chance: Random, near: Sequence[T], far: Sequence[T]) -> T | None:
    pool = near if near and (not far or chance.random() < _NEAR_SHARE) else far
    return chance.choice(pool) if pool else None
