"""Finding the values that change from run to run: times, durations and fresh ids.

Each rule is as narrow as it can be. Masking too little gives a false alarm that the user can see and
fix with a mask rule; masking too much gives a false match that nobody sees.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from parity.trace.timestamps import CLOCK, DAY, ISO_DAY, MONTH, WEEKDAY, ZONE, RunTime, offset_and_form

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
    "EPOCH": r"(?<!\d\.)[12]\d{9}(?:(?:\d{3})?\.\d{1,9}|(?:\d{3}){0,3})",
}
# A value starts a word, or follows an escaped line break or a colour code. The two lookaheads only repeat
# how the rules start, which more than halves the time that a text takes.
_START = (
    r"(?=[0-9A-Za-fltw])(?<![A-Za-z0-9](?<!\\[nrt])(?<!\dm))"
    rf"(?=[0-9A-Z]|{_HEX}{{8}}|(?i:{'|'.join(_TIMER_WORDS)}))"
)
_ANY_RULE = "|".join(f"(?P<{kind}>{rule})" for kind, rule in _RULES.items())
_VOLATILE = re.compile(f"{_START}(?:{_ANY_RULE})(?![A-Za-z0-9])")

# Every rule needs these digits, a long run of id characters, or one of `_TIMER_WORDS`. Each of the three is
# far quicker to look for than the rules are.
_VOLATILE_DIGITS = re.compile(r"\d(?:\d{3}|:\d| ?(?:[mµμun]?s|milli|micro|nano))")
# A table for `bytes.translate` that turns each character of an id into an x.
_ID_CHARACTERS = bytes(ord("x" if chr(n).isalnum() or chr(n) == "-" else " ") for n in range(256))
# A ULID, with 26 characters, is the shortest id.
_SHORTEST_ID = b"x" * 26

_BEFORE_A_MEASUREMENT = re.compile(
    r"(?i)(?:took|elapsed|duration|latency|time|spent|real|user|sys)\b\W{0,4}$"
    r"|\b(?:done|finished|completed|succeeded|failed|exited|passed|ran|built)\b.{0,24}\bin $"
    r"|\b(?:finished|completed) after $"
)
_MAYBE_BEFORE_A_MEASUREMENT = re.compile(r"(?:\bin |[(\[])$")
# Words near a duration that someone chose, and that is therefore behaviour.
_CONFIGURED_DURATION = re.compile(
    r"(?i)time[d ]*out|limit|retry|again|wait|sleep|delay|every|expire|max|transition|animation"
)
_BEFORE_A_STOPWATCH = re.compile(r"(?i)(?:took|elapsed)\W{1,4}$")
_BEFORE_A_DIGEST = re.compile(r"(?i)md5|hash|digest|checksum|etag")
_KEY_UNIT = re.compile(r"(?i)([mun]?s|secs?|millis|(?:milli)?seconds)\W+$")
# By the start of the unit's name.
_UNITS_PER_SECOND = {"m": 1e3, "u": 1e6, "µ": 1e6, "μ": 1e6, "mic": 1e6, "n": 1e9}
# The nil and the highest UUID, and those that are made from a name.
_FIXED_UUID = re.compile(r"(?i)[0-]+|[f-]+|\w{8}-?\w{4}-?[35]\w{3}-?[89ab]\w{3}-?\w{12}")
_TIME_KEY = re.compile(r"(?:(?i:time|stamp|created|updated|modified|date|\bts|_at)|At)(?:_?[mM]s)?\W{1,5}$")
# What leads up to a random part, and the part: an object's place in memory as Python prints it, and the
# digits that make a temporary file's name unique.
_RANDOM_PARTS = (
    re.compile(r"( at )(0x[0-9a-f]{9,16})(?=>)"),
    re.compile(r"(<TMP>/(?:[A-Za-z][A-Za-z0-9]{0,40}[-_.]){0,4}?)([0-9a-f]{12,32})(?![A-Za-z0-9])"),
)


class Volatile(NamedTuple):
    """A value in a text that changes from run to run."""

    kind: str
    value: str
    # The text to look for in the scenario, to tell whether the scenario supplied the value.
    evidence: str
    # What its placeholder still says of the value, and is therefore compared.
    details: tuple[str, ...] = ()
    # For a duration whose key names the unit.
    unit: str = ""


def replace_volatile(text: str, run: RunTime | None, replace: Callable[[Volatile], str]) -> str:
    """Put `replace(found)` in the place of each volatile value. `run` is None for a trace from elsewhere."""

    def replace_match(match: re.Match[str]) -> str:
        kind = match.lastgroup or ""
        value = match[0]
        if kind == "UUID" and len(value) == 36:
            # The text around a UUID with dashes does not matter, and a listing may hold very many.
            return replace(Volatile(kind, value, value, _uuid_details(value)))
        start, end = match.span()
        before = text[max(0, start - 40) : start].rpartition("\n")[2]
        if kind == "TIMER":
            return _replace_timer(match, before, run, replace)
        details = _details(kind, value, before, text[end : end + 10], run)
        if details is None:
            return value
        if kind == "EPOCH":
            kind = "TIMESTAMP"
        return replace(Volatile(kind, value, value, details))

    return _VOLATILE.sub(replace_match, text)


def replace_random_parts(text: str, keep: Callable[[str], bool]) -> str:
    if ">" not in text:
        return text
    for rule in _RANDOM_PARTS:
        text = rule.sub(lambda match: match[0] if keep(match[2]) else f"{match[1]}<RANDOM>", text)
    return text


def may_hold_volatile(text: str) -> bool:
    """Return False if `replace_volatile` would surely find nothing. This check is much faster."""
    if _VOLATILE_DIGITS.search(text):
        return True
    if _SHORTEST_ID in text.encode("ascii", "replace").translate(_ID_CHARACTERS):
        return True
    if ":" in text or "=" in text:
        lowered = text.casefold()
        for word in _TIMER_WORDS:
            if word in lowered:
                return True
    return False


def _replace_timer(
    match: re.Match[str], before: str, run: RunTime | None, replace: Callable[[Volatile], str]
) -> str:
    """Replace the number in a match such as `elapsed_ms: 12`, and keep the key."""
    reading = match["reading"]
    key = match[0].removesuffix(reading)
    if not _is_timer(before, key, reading):
        return match[0]
    unit_match = _KEY_UNIT.search(key)
    unit = unit_match[1].lower() if unit_match else "ms"
    details = _duration_details(reading + unit, run)
    # The key is the evidence: under a key that the scenario has, the reading is the scenario's data, and the
    # agent may have spoilt it.
    if not unit_match and "." in reading:
        unit = "s"
    return key + replace(Volatile("DURATION", reading, key, details, unit))


def _is_timer(before: str, key: str, reading: str) -> bool:
    # The match may start inside the name, as in `retry_duration`.
    start_of_name = before.rpartition(" ")[2].rpartition(",")[2]
    name = re.sub(r"\W", "", start_of_name + key).lower()
    if _CONFIGURED_DURATION.search(name) or re.search("min|hour|day", name):
        return False
    # A whole `duration` with no unit is more often an appointment's than a stopwatch's.
    return "." in reading or not name.endswith("duration")


def _details(kind: str, value: str, before: str, after: str, run: RunTime | None) -> tuple[str, ...] | None:
    """Return what the placeholder says of `value`, or None if the text around shows it is not volatile."""
    if kind == "ULID":
        return ()
    if kind == "UUID":
        # One MD5 digest in 32 has the digits of a UUID. `md5sum` puts two spaces or a star after it.
        is_digest = _BEFORE_A_DIGEST.search(before) or after.startswith(("  ", " *"))
        return None if is_digest else _uuid_details(value)
    if kind == "DURATION":
        return _duration_details(value, run) if _is_measured(value, before, after) else None
    if kind == "TIME":
        is_log_prefix = run is None and before.endswith("[") and after.startswith("]")
        if is_log_prefix or _BEFORE_A_STOPWATCH.search(before):
            return ()
    if kind == "EPOCH" and run is None and not _TIME_KEY.search(before):
        return None
    return offset_and_form(kind, value, run)


def _uuid_details(uuid: str) -> tuple[str, ...]:
    """Return the UUID itself if it is not random, so that it is still compared."""
    return (uuid,) if _FIXED_UUID.fullmatch(uuid) else ()


def _is_measured(duration: str, before: str, after: str) -> bool:
    """Return whether a duration reads as one that was measured, and not as one that someone chose."""
    if _CONFIGURED_DURATION.search(before[-24:]):
        return False
    if _BEFORE_A_MEASUREMENT.search(before) or after.startswith(" elapsed"):
        return True
    if re.search(r"\.\d{4}", duration):
        return True
    is_precise = "." in duration or re.search(r"[mµμun]s$|(milli|micro|nano)", duration)
    return bool(is_precise and _MAYBE_BEFORE_A_MEASUREMENT.search(before))


def read_duration(duration: str) -> tuple[float, float]:
    """Return a duration such as `1m 2.5s` in seconds, and the seconds that its last digit counts."""
    match = re.fullmatch(rf"(?:(\d+)m ?(?=\d))?({_NUMBER}) ?(mic|\D)\D*", duration)
    if not match:
        return 0, 0
    minutes, number, unit = match.groups()
    per_second = _UNITS_PER_SECOND.get(unit, 1)
    decimals = len(number.partition(".")[2])
    return int(minutes or 0) * 60 + float(number) / per_second, 1 / (10**decimals * per_second)


def _duration_details(duration: str, run: RunTime | None) -> tuple[str, ...]:
    """Return the duration in seconds if it is longer than the run, which then cannot have measured it."""
    seconds, _ = read_duration(duration)
    if run is None or seconds <= run.seconds:
        return ()
    digits = f"{seconds:f}".rstrip("0").removesuffix(".")
    return (f"{digits}s",)
