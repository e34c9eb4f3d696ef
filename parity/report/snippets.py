"""Lines for the user to paste into `parity.toml`."""

from collections.abc import Iterable, Iterator

from parity.base.tomltext import table
from parity.trace.masking import Mask


def mask_lines(proposed: Iterable[Mask]) -> Iterator[str]:
    """Yield advice to add the proposed masks, with each mask once, or nothing if there are none."""
    masks = dict.fromkeys(proposed)
    if masks:
        yield ""
        yield "Some values change from run to run. If that is only noise, add to parity.toml:"
    for mask in masks:
        yield ""
        yield from mask_snippet(mask)


def mask_snippet(mask: Mask) -> list[str]:
    keys = {key: value for key, value in vars(mask).items() if value is not None}
    return table("[[masks]]", keys)
