"""Reading dates and times: how far one is from the run, and in which form it is written."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

from parity.trace.placeholders import spelled_offset

_NEAR_DAYS = 2
# A bare time of day has no date to go by, so it must fall close to the run itself.
_NEAR_SECONDS = 1800
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
WEEKDAY = r"(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?,? )?"
ISO_DAY = r"[12]\d{3}[-/](?:0[1-9]|1[0-2])[-/](?:0[1-9]|[12]\d|3[01])"
DAY = rf"(?:{MONTH} {{1,2}}\d\d?,? \d{{4}}|\d\d? {MONTH},? \d{{4}}|\d\d?/\d\d?/\d{{4}}|{ISO_DAY})"
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:[ \u202f]?[AP]M)?"
ZONE = r"(?:Z| ?(?:UTC|GMT))?(?: ?[+-]\d\d:?\d\d)?(?: \(Coordinated Universal Time\))?"
_DAY_SECONDS = 86_400
_DAY_MINUTES = 1440
# By the number of digits.
_UNIX_UNITS = {10: "s", 13: "ms", 16: "us", 19: "ns"}
_COMMON_FORMS = ("YYYY-MM-DDThh:mm:ssZ", "YYYY-MM-DD")
# For each spelling of a time of day: the suffix of its groups in `_TIME_OF_DAY`, and its separator.
_CLOCK_SEPARATORS = {"": ":", "2": "-", "3": ""}
_TIME_OF_DAY = re.compile(
    r"(?:(?<!\d)(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d))?|(?<=\d[T_])(?P<h2>\d\d)-(?P<m2>\d\d)-(?P<s2>\d\d)"
    r"|(?<=\d{8}[T_-])(?P<h3>\d\d)(?P<m3>\d\d)(?P<s3>\d\d))"
    r"(?P<fraction>[.,]\d+|(?<=-\d\d)-\d{3,6})?(?:[ \u202f]?(?P<half>[AP]M))?"
    r"(?P<name>Z| ?(?:UTC|GMT))?(?P<zone> ?(?P<zh>[+-]\d\d):?(?P<zm>\d\d))?"
)


class RunTime(NamedTuple):
    """When a run began, and how many seconds it has taken."""

    start: float
    seconds: float


def offset_and_form(kind: str, value: str, run: RunTime | None) -> tuple[str, str] | None:
    """Return how far `value` is from the run and how it is written, such as `("+1h", "as unix ms")`.

    The offset is empty for a time during the run, and the form is empty where it is the usual one.
    Return None if the value is not near the run, and so did not come from its clock.
    """
    if kind == "EPOCH":
        return _describe_epoch(value, run)
    if kind == "TIME":
        return _describe_time(value, run)
    return _describe_date(value, run)


def moment_of(value: str, run: RunTime) -> tuple[float, bool]:
    """Return the whole second that a time near the run stands for, and whether it is a whole minute."""
    if re.fullmatch(r"[\d.]+", value):
        moment = float(value[:10])
        has_fraction = bool(value[10:].strip("0."))
    else:
        seconds, _ = _read_time_of_day(value)
        has_fraction = bool(re.search(r"\d\d[:-]\d\d[.,]0*[1-9]", value))
        moment = round(_midnight_before(value, run)) + (seconds or 0)
    return moment, moment % 60 == 0 and not has_fraction


def _midnight_before(value: str, run: RunTime) -> float:
    seconds, without_time = _read_time_of_day(value)
    near = _near_days(without_time, run)
    if near:
        return _midnight(near[0][0])
    return run.start + _after_start(seconds or 0, run) - (seconds or 0)


def _near_days(value: str, run: RunTime) -> list[tuple[date, str]]:
    today = datetime.fromtimestamp(run.start, UTC).date()
    return [
        (day, form) for day, form in _read_days(value, today.year) if abs((day - today).days) <= _NEAR_DAYS
    ]


def _midnight(day: date) -> float:
    return datetime.combine(day, datetime.min.time(), UTC).timestamp()


def _after_start(seconds: int, run: RunTime) -> float:
    """Return how long after the run's start a time of day comes. The minute before the start counts too."""
    return (seconds - run.start + 60) % _DAY_SECONDS - 60


def _describe_epoch(value: str, run: RunTime | None) -> tuple[str, str] | None:
    seconds = int(value[:10])
    if run and abs(seconds - run.start) > _NEAR_DAYS * _DAY_SECONDS:
        return None
    digits = value.partition(".")[0]
    return _offset(seconds, run), f"as unix {_UNIX_UNITS[len(digits)]}"


def _describe_time(value: str, run: RunTime | None) -> tuple[str, str] | None:
    if run is None:
        return None
    seconds, _ = _read_time_of_day(value)
    after_start = _after_start(seconds or 0, run)
    if after_start + 60 > _NEAR_SECONDS:
        return None
    return _offset(run.start + after_start, run), ""


def _describe_date(value: str, run: RunTime | None) -> tuple[str, str] | None:
    """Describe a date, which may have a time of day."""
    seconds, value = _read_time_of_day(value)
    if run is None:
        # Any leap year serves for a date that names none.
        return "", _spell_forms(form for _, form in _read_days(value, 2000))

    near = _near_days(value, run)
    if not near:
        return None
    forms = _spell_forms(form for _, form in near)
    day, _ = near[0]
    midnight = _midnight(day)
    if seconds is not None:
        return _offset(midnight + seconds, run), forms
    is_day_of_run = run.start - _DAY_SECONDS < midnight <= run.start + run.seconds
    if is_day_of_run:
        return "", forms
    today = datetime.fromtimestamp(run.start, UTC).date()
    return spelled_offset((day - today).days * _DAY_MINUTES), forms


def _spell_forms(forms: Iterable[str]) -> str:
    joined = " or ".join(dict.fromkeys(forms))
    if not joined or joined in _COMMON_FORMS:
        return ""
    return f"as {joined}"


def _offset(moment: float, run: RunTime | None) -> str:
    # A clock that shows no seconds is up to a minute behind.
    if run is None or -60 <= moment - run.start <= run.seconds:
        return ""
    # A clock that is cut to seconds must not decide which way the common half minute is rounded.
    return spelled_offset(round((moment - run.start + 1) / 60))


def _read_time_of_day(value: str) -> tuple[int | None, str]:
    """Return the seconds after midnight, and `value` with the time replaced by its form, such as `hh:mm`.

    The seconds are in UTC, which is every agent's zone. They are None if `value` has no time of day.
    """
    match = _TIME_OF_DAY.search(value)
    if not match:
        return None, value
    suffix = next(suffix for suffix in _CLOCK_SEPARATORS if match["h" + suffix])
    hours, minutes, seconds = match.group("h" + suffix, "m" + suffix, "s" + suffix)
    hour = int(hours)
    fields = ["hh", "mm", "ss"] if seconds else ["hh", "mm"]
    form = _CLOCK_SEPARATORS[suffix].join(fields)

    if match["half"]:
        form += " AM"
        hour %= 12
        if match["half"] == "PM":
            hour += 12

    form += match["name"] or ""
    minutes_east = 0
    if match["zone"]:
        sign = match["zh"][0]
        minutes_east = int(match["zh"]) * 60 + int(sign + match["zm"])
        # The form names no zone: that changes with daylight saving, and the time is compared anyway.
        form += re.sub(r"[+-].*", "+zone" if minutes_east else "Z", match["zone"])

    total = (hour * 60 + int(minutes) - minutes_east) * 60 + int(seconds or 0)
    return total, value[: match.start()] + form + value[match.end() :]


def _read_days(value: str, default_year: int) -> Iterator[tuple[date, str]]:
    """Yield each day that `value` can mean, with the form that `value` then has, such as `MM/DD/YYYY`."""
    value = re.sub(r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*", _weekday_form, value)
    for year, month, day, form in _readings(value, default_year):
        # A reading such as month 13 is no day.
        with suppress(ValueError):
            yield date(year, month, day), form


def _readings(value: str, default_year: int) -> list[tuple[int, int, int, str]]:
    """Return each way to read `value` as a year, a month and a day, with its form."""
    named = re.search(MONTH, value)
    if named:
        name = named[0]
        numbers = re.findall(r"\d+", value)
        year = int(numbers[1]) if len(numbers) > 1 else default_year
        month = _MONTHS.index(name[:3].lower()) + 1
        day = int(numbers[0])
        form = re.sub(r"\d{4}", "YYYY", value)
        form = re.sub(r"\d+", "D", form).replace("  ", " ")
        return [(year, month, day, form.replace(name, name_form)) for name_form in _month_forms(name)]

    slashed = re.search(r"\b(\d\d?)/(\d\d?)/(\d{4})", value)
    if slashed:
        first, second, year = map(int, slashed.groups())
        return [
            (year, first, second, value.replace(slashed[0], "MM/DD/YYYY")),
            (year, second, first, value.replace(slashed[0], "DD/MM/YYYY")),
        ]

    iso = re.search(r"(\d{4})([-/]?)(\d\d)([-/]?)(\d\d)", value)
    if iso:
        year, month, day = map(int, iso.group(1, 3, 5))
        return [(year, month, day, value.replace(iso[0], f"YYYY{iso[2]}MM{iso[4]}DD"))]
    return []


def _month_forms(name: str) -> list[str]:
    if name == "May":
        return ["Mon", "Month"]  # Its short name is its full name.
    return ["Mon"] if len(name) == 3 else ["Month"]


def _weekday_form(match: re.Match[str]) -> str:
    return "Weekday" if match[0].endswith("day") else "Wkd"
