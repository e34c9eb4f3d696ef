"""Finding the values that change from run to run: times, durations and fresh ids.

Each rule is as narrow as it can be. Masking too little gives a false alarm that the user can see and
mend with a mask rule; masking too much gives a false match that nobody sees.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from parity.trace.moments import CLOCK, DAY, ISO_DAY, MONTH, WEEKDAY, ZONE, Span, details

_NUMBER = r"\d{1,15}(?:\.\d{1,20})?(?:e-\d\d?)?"
_HEX = "[0-9a-fA-F]"
DASHED_UUID = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"
_TIMER_WORDS = ("duration", "elapsed", "latency", "took", "wall")
_TIMER_KEY = (
    r"(?i:(?:duration|elapsed|latency|took|wall_?time)(?:_?time)?"
    r"(?:_?(?:api_)?(?:[mun]?s|secs?|millis|(?:milli)?seconds))?)\\*[\"']? ?[:=] ?"
)
_UNIT = r" ?(?:[mµμun]s|s|secs?|(?:milli|micro|nano)?seconds?)"

_RULES = {
    "UUID": rf"{DASHED_UUID}"
    # Without dashes only the version and variant digits tell a UUID from an MD5 digest.
    rf"|{_HEX}{{12}}[47]{_HEX}{{3}}[89abAB]{_HEX}{{15}}",
    "ULID": r"(?=\d*[A-Za-z])(?:[0-7][0-9A-HJKMNP-TV-Z]{25}|01[0-9a-hjkmnp-tv-z]{24})",
    "TIMESTAMP": rf"{ISO_DAY}[T_]\d\d-\d\d-\d\d(?:[-.]\d{{3,6}}(?![\w-]{{5}}-))?Z?"
    rf"|20\d\d[01]\d[0-3]\d[T_-][0-2]\d[0-5]\d[0-5]\dZ?"
    rf"|{WEEKDAY}{MONTH} {{1,2}}\d\d? {CLOCK}(?: UTC)?(?: \d{{4}})?"
    rf"|{WEEKDAY}{DAY}(?:T|,? (?:at )?){CLOCK}{ZONE}",
    "DATE": WEEKDAY + DAY,
    "TIME": r"[0-2]?\d:[0-5]\d:[0-5]\d(?:\.\d{1,9})?",
    "TIMER": rf"{_TIMER_KEY}(?P<reading>{_NUMBER})(?![.\d]*(?:{_UNIT}\b| ?(?:min|hour|day)))",
    "DURATION": rf"(?<!\.)(?:\d{{1,3}}m ?)?{_NUMBER}{_UNIT}",
    "EPOCH": r"(?<!\d\.)[12]\d{9}(?:\.\d{1,9}|(?:\d{3}){0,3})",
}
# A value starts a word, or follows an escaped line break or a colour code. The two lookaheads only repeat
# how the rules start, which more than halves the time that a text takes.
_START = (
    r"(?=[0-9A-Za-fltw])(?<![A-Za-z0-9](?<!\\[nrt])(?<!\dm))"
    rf"(?=[0-9A-Z]|{_HEX}{{8}}|(?i:{'|'.join(_TIMER_WORDS)}))"
)
_VOLATILE = re.compile(
    _START + "(?:" + "|".join(f"(?P<{kind}>{rule})" for kind, rule in _RULES.items()) + ")(?![A-Za-z0-9])"
)
# Every rule needs one of these three, and each is far quicker to look for than the rules are.
_DIGITS = re.compile(r"\d(?:\d{3}|:\d| ?(?:[mµμun]?s|milli|micro|nano))")
_ID_CHARACTERS = bytes(ord("x" if chr(n).isalnum() or chr(n) == "-" else " ") for n in range(256))
_MEASURED = re.compile(
    r"(?i)(?:took|elapsed|duration|latency|time|spent|real|user|sys)\b\W{0,4}$"
    r"|\b(?:done|finished|completed|succeeded|failed|exited|passed|ran|built)\b.{0,24}\bin $"
    r"|\b(?:finished|completed) after $"
)
_PERHAPS_MEASURED = re.compile(r"(?:\bin |[(\[])$")
_CHOSEN = re.compile(
    r"(?i)time[d ]*out|limit|retry|again|wait|sleep|delay|every|expire|max|transition|animation"
)
_STOPWATCH = re.compile(r"(?i)(?:took|elapsed)\W{1,4}$")
_DIGEST = re.compile(r"(?i)md5|hash|digest|checksum|etag")
_KEY_UNIT = re.compile(r"(?i)([mun]?s|secs?|millis|(?:milli)?seconds)\W+$")
_PER_SECOND = {"m": 1e3, "u": 1e6, "µ": 1e6, "μ": 1e6, "mic": 1e6, "n": 1e9}
# The nil and the highest UUID, and those that are made from a name.
_FIXED_UUID = re.compile(r"(?i)[0-]+|[f-]+|\w{8}-?\w{4}-?[35]\w{3}-?[89ab]\w{3}-?\w{12}")
_TIME_KEY = re.compile(r"(?:(?i:time|stamp|created|updated|modified|date|\bts|_at)|At)(?:_?[mM]s)?\W{1,5}$")


class Volatile(NamedTuple):
    kind: str
    value: str
    # The value with as much around it as tells it apart.
    evidence: str
    # What is still compared of it.
    details: tuple[str, ...] = ()


def replace_volatile(text: str, run: Span | None, replace: Callable[[Volatile], str]) -> str:
    """`run` is None for a trace from elsewhere."""

    def one(match: re.Match[str]) -> str:
        kind, value = match.lastgroup or "", match[0]
        if kind == "UUID" and len(value) == 36:
            # Nothing around it matters, and a listing may hold very many.
            return replace(Volatile(kind, value, value, (value,) if _FIXED_UUID.fullmatch(value) else ()))
        before = text[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
        if kind == "TIMER":
            # Under a key that the scenario has, the reading is its data, and the agent may have spoilt it.
            key, reading = value.removesuffix(match["reading"]), match["reading"]
            if not _is_timer(before, key, reading):
                return value
            unit = _KEY_UNIT.search(key)
            too_long = _too_long(reading + (unit[1].lower() if unit else "ms"), run)
            return key + replace(Volatile("DURATION", reading, key, too_long))
        shown = _shown(kind, value, before, text[match.end() : match.end() + 10], run)
        kind = "TIMESTAMP" if kind == "EPOCH" else kind
        return value if shown is None else replace(Volatile(kind, value, value, shown))

    return _VOLATILE.sub(one, text)


def may_hold_volatile(text: str) -> bool:
    # A ULID is the shortest id.
    if _DIGITS.search(text) or b"x" * 26 in text.encode("ascii", "replace").translate(_ID_CHARACTERS):
        return True
    return (":" in text or "=" in text) and any(map(text.casefold().__contains__, _TIMER_WORDS))


def _is_timer(before: str, key: str, reading: str) -> bool:
    name = re.sub(r"\W", "", before.rpartition(" ")[2].rpartition(",")[2] + key).lower()
    if _CHOSEN.search(name) or re.search("min|hour|day", name):
        return False
    # A whole `duration` with no unit is more often an appointment's than a stopwatch's.
    return "." in reading or not name.endswith("duration")


def _shown(kind: str, value: str, before: str, after: str, run: Span | None) -> tuple[str, ...] | None:
    """What its placeholder says of it. None if it is not volatile."""
    if kind in ("UUID", "ULID"):
        # One MD5 digest in 32 has the digits of a UUID. `md5sum` puts two spaces or a star after it.
        if len(value) == 32 and (_DIGEST.search(before) or after.startswith(("  ", " *"))):
            return None
        return (value,) if kind == "UUID" and _FIXED_UUID.fullmatch(value) else ()
    if kind == "TIME" and (
        _STOPWATCH.search(before) or (run is None and before.endswith("[") and after[:1] == "]")
    ):
        return ()
    if kind == "DURATION":
        precise = "." in value or bool(re.search(r"[mµμun]s$|(milli|micro|nano)", value))
        is_measured = (
            _MEASURED.search(before)
            or (precise and _PERHAPS_MEASURED.search(before))
            or re.search(r"\.\d{4}", value)
            or after.startswith(" elapsed")
        )
        return _too_long(value, run) if is_measured and not _CHOSEN.search(before[-24:]) else None
    if kind == "EPOCH" and run is None and not _TIME_KEY.search(before):
        return None
    return details(kind, value, run)


def _too_long(duration: str, run: Span | None) -> tuple[str, ...]:
    """Its seconds, if the run cannot have measured it."""
    found = re.fullmatch(rf"(?:(\d+)m ?(?=\d))?({_NUMBER}) ?(mic|\D)\D*", duration)
    assert found
    seconds = int(found[1] or 0) * 60 + float(found[2]) / _PER_SECOND.get(found[3], 1)
    return (f"{seconds:f}".rstrip("0").removesuffix(".") + "s",) if run and seconds > run.seconds else ()
