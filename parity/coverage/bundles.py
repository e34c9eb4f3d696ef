"""The texts and numbers that differ between two minified bundles, whose statements cannot be paired."""

import re
from collections.abc import Iterable, Iterator

from parity.base.secret_detection import RANDOM_RUN
from parity.base.secret_masking import Secrets

# Code that stands between two strings nearly always has a sign that these lack, and so has a chunk's path.
_TEXT = re.compile(rb"""(["'`])([\w .<>@#-]{2,60})\1""")
# A minifier's short names hold digits too.
_NUMBER = re.compile(rb"(?<=[=<>(,:])(?:\d{1,9}e\d|\d{2,9})(?![\w.])")


def changed_in_bundles(old: Iterable[bytes], new: Iterable[bytes], secrets: Secrets) -> Iterator[str | float]:
    """Yield each short text and each number that only one side's bundles hold."""
    one, other = _values(old), _values(new)
    for value in one | other if one and other else ():
        if (value in one) != (value in other) and not _may_be_secret(value, secrets):
            yield value


def _values(bundles: Iterable[bytes]) -> dict[str | float, None]:
    values: list[str | float] = []
    for bundle in bundles:
        values += [text.decode() for _, text in _TEXT.findall(bundle)]
        values += map(float, _NUMBER.findall(bundle))
    return dict.fromkeys(values)


def _may_be_secret(value: str | float, secrets: Secrets) -> bool:
    return isinstance(value, str) and (secrets.hide(value) != value or bool(RANDOM_RUN.search(value)))
