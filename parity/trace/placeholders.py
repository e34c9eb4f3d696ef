"""Writing and reading placeholders, and deciding whether two texts that hold some are the same.

The commonest kind of value has a bare placeholder. Any other says how it differs, as in
`<TIMESTAMP +1h as unix ms>`.
"""

import math
import re
from collections.abc import Callable

from parity.base import Json, jsontext
from parity.base.secret_masking import SECRET_WITHOUT_DIGEST, Secrets, without_digests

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
_MINUTES_PER_UNIT = {"d": 1440, "h": 60, "m": 1}
# Starts the detail of an id that is the same in every run of its agent.
ALWAYS = "always "


def placeholder(kind: str, *details: str) -> str:
    return "<" + " ".join([kind, *filter(None, details)]) + ">"


def spelled_offset(minutes: int) -> str:
    """Spell a number of minutes as an offset, such as `+1d2h`. Zero gives an empty text."""
    if not minutes:
        return ""
    text = "-" if minutes < 0 else "+"
    rest = abs(minutes)
    for unit, size in _MINUTES_PER_UNIT.items():
        count, rest = divmod(rest, size)
        if count:
            text += f"{count}{unit}"
    return text


def minutes_of(offset: str | None) -> int:
    """Return the minutes of an offset that `spelled_offset` wrote."""
    if not offset:
        return 0
    minutes = sum(int(count) * _MINUTES_PER_UNIT[unit] for count, unit in re.findall(r"(\d+)(\D)", offset))
    return -minutes if "-" in offset else minutes


def escape_lookalikes(text: str) -> str:
    """Mark any text of the agent's own that looks like a placeholder, so that it never equals one."""
    return _LOOKALIKE.sub("<LITERAL ", text)


def strip_placeholder_details(text: str, number: Callable[[str], str] = lambda value: "<UUID:0>") -> str:
    """Return `text` with no details in its placeholders, as the first normalizing rules wrote them.

    Those rules also hid a UUID that is not random. `number` gives the placeholder for such a UUID.
    """
    if "<" not in text:
        return text

    def without_details(match: re.Match[str]) -> str:
        kind = match["kind"]
        if match["number"]:
            return f"<{kind}:{match['number']}>"
        if kind == "UUID" and match["detail"]:
            return number(match["detail"])
        return f"<{kind}>"

    return PLACEHOLDER.sub(without_details, text).replace("<LITERAL ", "<")


def unnumbered(text: str) -> str:
    """Return `text` with only the kind left of each placeholder, to find the texts that belong together."""
    if "<" not in text:
        return text
    return PLACEHOLDER.sub(_kind_only, text)


def _kind_only(match: re.Match[str]) -> str:
    # No id has the number zero, so the result is still unlike any other text.
    return f"<{match['kind']}:0>" if match["number"] else f"<{match['kind']}>"


class PlaceholderMatcher:
    """Decides whether a text of the reference and one of the candidate are the same, placeholders and all.

    It pairs the two traces' ids one to one as it meets them, so that an extra id on one side shifts nothing.
    """

    def __init__(self, seconds: tuple[float, float]) -> None:
        """`seconds` says how long the reference's run and the candidate's took, or is infinite if unknown."""
        self._reference_seconds, self._candidate_seconds = seconds
        self._candidate_ids: dict[str, str] = {}  # By the reference's id that each is paired with.
        self._paired_candidate_ids: set[str] = set()

    def same(self, reference: str, candidate: str) -> bool:
        if "<" not in reference:
            return reference == candidate
        if SECRET_WITHOUT_DIGEST in reference or SECRET_WITHOUT_DIGEST in candidate:
            # Under the first two normalizing rules, a secret had no digest.
            reference = without_digests(reference)
            candidate = without_digests(candidate)
        # Splitting gives five items at a time: a piece of text, and the kind, the number, the offset and the
        # detail of the placeholder after it.
        left = PLACEHOLDER.split(reference)
        right = PLACEHOLDER.split(candidate)
        if left[::5] != right[::5] or left[1::5] != right[1::5]:
            return False
        if list(map(bool, left[2::5])) != list(map(bool, right[2::5])):
            return False
        is_same = True
        # Go on after a difference, so that every id is paired.
        for index in range(1, len(left), 5):
            if not self._same_placeholder(left[index : index + 4], right[index : index + 4]):
                is_same = False
        return is_same

    def _same_placeholder(self, left: list[str], right: list[str]) -> bool:
        kind, left_number, left_offset, left_detail = left
        _, right_number, right_offset, right_detail = right
        if left_number:
            return self._pair_ids(kind + left_number, kind + right_number) and left_detail == right_detail
        # A slow run hides a fixed duration that a quick one shows.
        if kind == "DURATION" and left_detail and not right_detail:
            return _is_within(left_detail, self._candidate_seconds)
        if kind == "DURATION" and right_detail and not left_detail:
            return _is_within(right_detail, self._reference_seconds)
        return self._same_offset(left_offset, right_offset) and _share_a_form(left_detail, right_detail)

    def _pair_ids(self, reference_id: str, candidate_id: str) -> bool:
        """Pair the two ids unless either has a partner. Return whether they are partners."""
        if reference_id not in self._candidate_ids and candidate_id not in self._paired_candidate_ids:
            self._candidate_ids[reference_id] = candidate_id
            self._paired_candidate_ids.add(candidate_id)
        return self._candidate_ids.get(reference_id) == candidate_id

    def _same_offset(self, left: str | None, right: str | None) -> bool:
        """Return whether two offsets are no further apart than the length of a run can explain."""
        seconds_apart = abs(minutes_of(left) - minutes_of(right)) * 60
        slack = max(_slack(left, self._reference_seconds), _slack(right, self._candidate_seconds))
        return seconds_apart <= slack + 60


def _slack(offset: str | None, run_seconds: float) -> float:
    """Return by how many seconds a time with this offset may be off.

    A trace from elsewhere has no clock, so its placeholder may hide any time, unless it has an offset.
    """
    if offset and math.isinf(run_seconds):
        return 0
    return run_seconds


def _is_within(duration: str, run_seconds: float) -> bool:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)s", duration)
    return match is not None and float(match[1]) <= run_seconds


def _share_a_form(left_detail: str | None, right_detail: str | None) -> bool:
    """Return whether two details name a form in common. A value such as 1/1/2027 fits two forms."""
    if left_detail == right_detail:
        return True
    left_forms = (left_detail or "").removeprefix("as ").split(" or ")
    right_forms = (right_detail or "").removeprefix("as ").split(" or ")
    return not set(left_forms).isdisjoint(right_forms)


def matches_written_value(value: Json, written: Json) -> bool:
    """Return whether a user who wrote `written` meant the masked `value`.

    A bare placeholder stands for any of its kind, and a secret may be written out.
    """
    text = jsontext.canonical(value)
    without_details = strip_placeholder_details(text)
    accepted = (text, without_details, without_digests(without_details))
    if jsontext.canonical(written) in accepted:
        return True
    return jsontext.canonical(Secrets().hide_in(written)) in accepted
