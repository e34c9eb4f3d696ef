"""Checks JSON as Google's servers read it into protocol buffers, which is more leniently than a schema says.

https://protobuf.dev/programming-guides/json/
"""

import re
from functools import lru_cache

from parity.base import Json
from parity.scenario.provider_schemas import Checker, Problem, Shape
from parity.scenario.provider_schemas.checker import Path

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_SNAKE_CASE_BOUNDARY = re.compile(r"(?<=[a-z\d])_([a-z\d])")


class ProtobufChecker(Checker):
    def check(self, value: Json, shape: Shape, path: Path = ()) -> list[Problem]:
        if value is None:
            return []
        # A list of one may be the bare value.
        if shape.item and not isinstance(value, list):
            value = [value]
        return super().check(value, shape, path)

    def fits_scalar(self, value: Json, shape: Shape) -> bool:
        if super().fits_scalar(value, shape):
            return True
        if not isinstance(value, str):
            # An enum's value may be given by its number.
            return bool(shape.values) and type(value) is int
        if shape.values:
            return value.upper() in map(str.upper, shape.values)
        if "boolean" in shape.scalars:
            return value in ("true", "false")
        return not shape.scalars.isdisjoint(("integer", "number")) and bool(_NUMBER.fullmatch(value))

    def field_name(self, key: str) -> str:
        return _camel_case(key) if "_" in key else key

    def tags_of(self, shape: Shape) -> list[str]:
        # Protocol buffers have no tagged unions.
        return []


@lru_cache(maxsize=1024)
def _camel_case(key: str) -> str:
    return _SNAKE_CASE_BOUNDARY.sub(lambda match: match[1].upper(), key)
