"""What a placeholder says of the value that it hides, and when two texts that hold some are the same.

The commonest kind of value has a bare one. Any other says how it differs: `<TIMESTAMP +1h as unix ms>`.
"""

import math
import re
from collections.abc import Callable

from parity.base import Json, jsontext
from parity.base.secrets import BARE, Secrets, without_digests

FOLDERS = ("WORKSPACE", "HOME", "TMP", "RUN", "ROOT", "USER_HOME")
_KINDS = "|".join(
    ["UUID", "ULID", "TEMP", "TIMESTAMP", "DATE", "TIME", "DURATION", "AGENT", "VENV", *FOLDERS]
)
# A user's mask may have reached into the detail.
_DETAIL = r'(?:[^<>"\\\n]|<MASKED>){1,160}'
PLACEHOLDER = re.compile(
    rf"<(?P<kind>{_KINDS})(?::(?P<number>\d{{1,9}}))?(?P<offset> [+-](?:\d{{1,9}}[dhm])+(?=[ >]))?"
    rf"(?: (?P<detail>{_DETAIL}))?>"
)
_LOOKALIKE = re.compile(rf"<(?=(?:{_KINDS}|[A-Z]+_HASH|PORT|RANDOM|MASKED|SECRET|LITERAL)[:> ])")
_MINUTES = {"d": 1440, "h": 60, "m": 1}
# Of an id that is the same in every run of its agent.
ALWAYS = "always "


def placeholder(kind: str, *details: str) -> str:
    return f"<{' '.join(filter(None, [kind, *details]))}>"


def spelled_offset(minutes: int) -> str:
    parts, rest = [], abs(minutes)
    for unit, size in _MINUTES.items():
        count, rest = divmod(rest, size)
        parts += [f"{count}{unit}"] if count else []
    return ("-" if minutes < 0 else "+") + "".join(parts) if parts else ""


def escaped(text: str) -> str:
    """So that an agent's own text never equals a placeholder."""
    return _LOOKALIKE.sub("<LITERAL ", text)


def coarse(text: str, number: Callable[[str], str] = lambda value: "<UUID:0>") -> str:
    """As the first rules wrote it. `number` gives the placeholder of a UUID that is no longer hidden."""

    def bare(found: re.Match[str]) -> str:
        if found["number"]:
            return f"<{found['kind']}:{found['number']}>"
        return (
            number(found["detail"]) if found["kind"] == "UUID" and found["detail"] else f"<{found['kind']}>"
        )

    return PLACEHOLDER.sub(bare, text).replace("<LITERAL ", "<") if "<" in text else text


def unnumbered(text: str) -> str:
    """With only the kind of each placeholder, for finding what belongs together."""
    if "<" not in text:
        return text
    # Zero is no id's number, and leaves a placeholder unlike any other text.
    return PLACEHOLDER.sub(lambda found: f"<{found['kind']}{':0' if found['number'] else ''}>", text)


class Likeness:
    """Pairs two traces' ids one to one as they are met, so that an extra id on one side shifts nothing."""

    def __init__(self, seconds: tuple[float, float]) -> None:
        """How long each run took. That is infinite where it is not known."""
        self._seconds = seconds
        self._forward: dict[str, str] = {}
        self._backward: dict[str, str] = {}

    def same(self, reference: str, candidate: str) -> bool:
        if "<" not in reference:
            return reference == candidate
        if BARE in reference or BARE in candidate:
            # Under the first two rules, a secret had no digest.
            reference, candidate = without_digests(reference), without_digests(candidate)
        # The text around the placeholders, and after each piece of it the four groups of one.
        ours, theirs = PLACEHOLDER.split(reference), PLACEHOLDER.split(candidate)
        if ours[::5] != theirs[::5] or ours[1::5] != theirs[1::5]:
            return False
        if [*map(bool, ours[2::5])] != [*map(bool, theirs[2::5])]:
            return False
        # Every id is paired, even after one that differs.
        agreed = [self._agree(ours[at : at + 4], theirs[at : at + 4]) for at in range(1, len(ours), 5)]
        return all(agreed)

    def _agree(self, ours: list[str], theirs: list[str]) -> bool:
        (kind, left, our_offset, our_detail), (_, right, their_offset, their_detail) = ours, theirs
        if left:
            left, right = kind + left, kind + right
            if left not in self._forward and right not in self._backward:
                self._forward[left], self._backward[right] = right, left
            return self._forward.get(left) == right and our_detail == their_detail
        details = our_detail or "", their_detail or ""
        if kind == "DURATION" and bool(details[0]) != bool(details[1]):
            # A slow run hides a fixed duration that a quick one shows.
            shown = re.fullmatch(r"(\d+(?:\.\d+)?)s", details[0] or details[1])
            return bool(shown and float(shown[1]) <= self._seconds[details.index("")])
        apart = abs(minutes_of(our_offset) - minutes_of(their_offset))
        # A value such as 1/1/2027 fits two forms.
        forms = [set(detail.removeprefix("as ").split(" or ")) for detail in details]
        # A trace from elsewhere has no clock, so its bare placeholder may hide any moment.
        lengths = zip(self._seconds, (our_offset, their_offset), strict=True)
        slack = max(0 if math.isinf(seconds) and offset else seconds for seconds, offset in lengths)
        return apart * 60 <= slack + 60 and not forms[0].isdisjoint(forms[1])


def minutes_of(offset: str | None) -> int:
    minutes = sum(int(count) * _MINUTES[unit] for count, unit in re.findall(r"(\d+)(\D)", offset or ""))
    return -minutes if "-" in (offset or "") else minutes


def reads_as(value: Json, written: Json) -> bool:
    """Whether a user who wrote `written` meant `value`. A bare placeholder stands for any of its kind."""
    text = jsontext.canonical(value)
    meant = jsontext.canonical(written), jsontext.canonical(Secrets().hide_in(written))
    return any(each in (text, coarse(text), without_digests(coarse(text))) for each in meant)
