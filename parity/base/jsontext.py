"""Reading and writing JSON without loss.

Agents produce integers past 64 bits, long decimals, NaN and lone surrogates. orjson rounds or refuses
them and `json` rounds the decimals, so any document that holds agent data passes through here.
"""

import hashlib
import json
import math
import re
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from json.encoder import encode_basestring

from parity.base import Json

# Deeper documents would exhaust Python's stack in the code that walks them.
MAX_DEPTH = 100
# Python refuses to convert between int and text past 4,300 digits.
_MAX_INT_DIGITS = 4000
SURROGATE = re.compile("[\ud800-\udfff]")
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


@dataclass(frozen=True)
class Verbatim:
    """JSON text that `dumps` writes as it is."""

    text: str


def number(text: str) -> int | float | Decimal:
    """Return the simplest Python number that holds the value of `text` exactly."""
    if len(text) < _MAX_INT_DIGITS and text.lstrip("+-").isdigit():
        return int(text)
    try:
        exact = Decimal(text)
    except InvalidOperation:
        raise ValueError(f"the number {text[:30]} is out of range") from None
    rounded = float(exact)
    return rounded if Decimal(repr(rounded)) == exact else exact


def _dict_without_repeated_keys(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f'the key "{key}" is repeated')
            seen.add(key)
    return result


_DECODER = json.JSONDecoder(
    parse_float=number, parse_int=number, object_pairs_hook=_dict_without_repeated_keys
)
# The fast decoder and encoders leave integers and writing to C. They are used wherever they lose nothing.
_FAST_DECODER = json.JSONDecoder(parse_float=number, object_pairs_hook=_dict_without_repeated_keys)
_FAST_ENCODERS = {
    sort_keys: json.JSONEncoder(
        ensure_ascii=False, check_circular=False, separators=(",", ":"), sort_keys=sort_keys
    )
    for sort_keys in (False, True)
}
# A number that the fast encoder may not spell canonically: a fraction, an exponent, or very many digits.
_UNUSUAL_NUMBER = re.compile(r"\d(?:\.\d|e[-+]|\d{40})")


def loads(text: str, max_depth: int = MAX_DEPTH) -> Json:
    """Parse `text`. Raises ValueError, also for a repeated key, which parsers resolve differently."""
    try:
        try:
            value = _FAST_DECODER.decode(text)
        except ValueError:
            value = _DECODER.decode(text)
        # Counting brackets is much faster than walking the value.
        brackets = text.count("[") + text.count("{")
        too_deep = brackets > max_depth and nests_deeper(value, max_depth)
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"it nests deeper than {MAX_DEPTH} levels")
    return value


def nests_deeper(value: Json, max_depth: int = MAX_DEPTH) -> bool:
    level = [value]
    for _ in range(max_depth + 1):
        containers = [item for item in level if isinstance(item, (dict, list))]
        if not containers:
            return False
        level = []
        for container in containers:
            level.extend(container.values() if type(container) is dict else container)
    return True


def dumps(value: Json, *, indent: bool = False) -> str:
    """Return JSON text that is always valid UTF-8: lone surrogates are written as escapes."""
    if indent:
        return _escape_surrogates(_write(value, newline="\n", canonical=False))
    text = _write_fast(value, sort_keys=False)
    if text is None:
        text = _write(value, newline="", canonical=False)
    return _escape_surrogates(text)


def canonical(value: Json) -> str:
    """Return the one spelling that equal values share: keys sorted, no spaces, `1.0` as `1`."""
    if type(value) is str:
        return _escape_surrogates(encode_basestring(value))
    text = _write_fast(value, sort_keys=True)
    if text is None or _UNUSUAL_NUMBER.search(text):
        text = _write(value, newline="", canonical=True)
    return _escape_surrogates(text)


def digest(value: Json) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:16]


def canonical_text(text: str) -> str:
    """Return the canonical spelling of JSON text. Text that is not JSON stays as it is."""
    try:
        return canonical(loads(text))
    except ValueError:
        return text


def join_surrogates(text: str) -> str:
    """Turn surrogate pairs into the characters they spell, as a trip through JSON does."""
    if text.isascii() or not _SURROGATE_PAIR.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def _escape_surrogates(text: str) -> str:
    if text.isascii():
        return text
    return join_surrogates(text).encode("utf-8", "backslashreplace").decode()


def _write_fast(value: Json, sort_keys: bool) -> str | None:
    """Write `value` with the C encoder. Return None if it holds a Decimal, a Verbatim or a huge integer."""
    if type(value) is int and -(10**40) < value < 10**40:
        return str(value)
    try:
        return _FAST_ENCODERS[sort_keys].encode(value)
    except (TypeError, ValueError):
        return None


def _write(value: Json, newline: str, canonical: bool) -> str:
    """Write any value. `newline` is a line break with the current indentation, or empty for one line."""
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | Decimal):
        return _write_number(value, canonical)
    if isinstance(value, Verbatim):
        return value.text
    inner = newline + "  " if newline else ""
    if isinstance(value, dict):
        colon = ": " if newline else ":"
        keys = sorted(value) if canonical else value
        parts = [encode_basestring(key) + colon + _write(value[key], inner, canonical) for key in keys]
        brackets = "{}"
    elif isinstance(value, list | tuple):
        parts = [_write(item, inner, canonical) for item in value]
        brackets = "[]"
    else:
        raise ValueError(f"a {type(value).__name__} cannot be written as JSON")
    if not parts:
        return brackets
    body = f",{inner}".join(parts)
    return f"{brackets[0]}{inner}{body}{newline}{brackets[1]}"


def _write_number(value: int | float | Decimal, canonical: bool) -> str:
    if isinstance(value, int) and abs(value) < 10**40:
        return str(value)
    if isinstance(value, float) and not (canonical and math.isfinite(value)):
        return json.dumps(value)
    exact = Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
    sign, digits, exponent = exact.as_tuple()
    # The exponent of NaN and of infinity is a letter.
    if not canonical or not isinstance(exponent, int):
        return str(exact)
    # Decimal.normalize() would round to the context's precision.
    significant = "".join(map(str, digits)).rstrip("0")
    if not significant:
        return "0"
    exponent += len(digits) - len(significant)
    if 0 <= exponent <= 40:
        minus = "-" if sign else ""
        return minus + significant + "0" * exponent
    return str(Decimal((sign, digits[: len(significant)], exponent)))
