"""Lines for the user to paste into `parity.toml`."""

from collections.abc import Iterable, Iterator

from parity.base.tomltext import table
from parity.trace.masking import Mask


def mask_lines(proposed: Iterable[Mask]) -> Iterator[str]:
    if masks := dict.fromkeys(proposed):
        yield from ["", "Some values change from run to run. If that is only noise, add to parity.toml:"]
        for mask in masks:
            yield from ["", *mask_snippet(mask)]


def mask_snippet(mask: Mask) -> list[str]:
    return table("[[masks]]", {key: value for key, value in vars(mask).items() if value is not None})
