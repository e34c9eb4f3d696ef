"""Checks a JSON value against a shape, and says at which places it does not fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal, TypeAlias

from parity.base import Json
from parity.scenario.provider_schemas.shape import ObjectType, Shape

Kind: TypeAlias = Literal["unknown_field", "missing_field", "wrong_type", "unknown_value"]
Path: TypeAlias = tuple[str | int, ...]

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", type(None): "null"}


class MapKey(str):
    """A key in a path that the sender chose, such as the name of a tool's parameter."""


@dataclass(frozen=True)
class Problem:
    kind: Kind
    # Keys and indexes, from the value that was checked down to the field or the value at fault.
    path: Path
    # The value at the path. None for a missing field.
    value: Json
    # What may be at the path. None for an unknown field.
    shape: Shape | None
    # The innermost object around the path, and its type. For an unknown tag there is no type.
    holder: dict[str, Json] | None = None
    holder_type: ObjectType | None = None

    @property
    def place(self) -> str:
        return path_as_text(self.path)


def path_as_text(path: Path) -> str:
    """Return a path in the form `messages[3].role`."""
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in path]
    return "".join(steps).removeprefix(".")


class Checker:
    """Finds problems, less those that `tolerates` lets pass. A subclass may read JSON more leniently."""

    def __init__(self, tolerates: Callable[[Problem], bool] = lambda problem: False) -> None:
        self._tolerates = tolerates

    def check(self, value: Json, shape: Shape, path: Path = ()) -> list[Problem]:
        if "any" in shape.scalars:
            return []
        if isinstance(value, dict):
            return self._check_dict(value, shape, path)
        if isinstance(value, list) and shape.item:
            problems = []
            for index, item in enumerate(value):
                problems += self.check(item, shape.item, (*path, index))
            return problems
        if self.fits_scalar(value, shape):
            return []
        kind: Kind = "unknown_value" if isinstance(value, str) and shape.values else "wrong_type"
        return [Problem(kind, path, value, shape)]

    def fits_scalar(self, value: Json, shape: Shape) -> bool:
        if _JSON_TYPES.get(type(value)) in shape.scalars:
            return True
        if isinstance(value, str):
            return value in shape.values
        if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
            return False
        # JSON does not tell 1.0 from 1.
        is_whole = isinstance(value, float) and value.is_integer()
        return "number" in shape.scalars or (is_whole and "integer" in shape.scalars)

    def field_name(self, key: str) -> str:
        """Return the name in the table of the field that is sent under this key."""
        return key

    def tags_of(self, shape: Shape) -> list[str]:
        return shape.tags

    def _report(self, problem: Problem) -> list[Problem]:
        return [] if self._tolerates(problem) else [problem]

    def _check_dict(self, value: dict[str, Json], shape: Shape, path: Path) -> list[Problem]:
        if shape.map_value:
            problems = []
            for key, each in value.items():
                problems += self.check(each, shape.map_value, (*path, MapKey(key)))
            if not problems or not shape.objects:
                return problems
        if not shape.objects:
            return [Problem("wrong_type", path, value, shape)]

        candidates = shape.objects
        for tag in self.tags_of(shape):
            if not isinstance(value.get(tag), str):
                continue
            tagged = shape.objects_tagged(tag, value[tag])
            if not tagged and candidates is shape.objects:
                return self._report(Problem("unknown_value", (*path, tag), value[tag], shape.at(tag), value))
            if candidates is shape.objects:
                candidates = tagged
            else:
                candidates = [each for each in candidates if each in tagged] or candidates
        return self._check_against_closest(value, candidates, path)

    def _check_against_closest(
        self, value: dict[str, Json], candidates: list[ObjectType], path: Path
    ) -> list[Problem]:
        """Return the problems with the type that fits best, which is the one that the sender meant."""
        results = []
        for candidate in candidates:
            problems = self._check_object(value, candidate, path)
            if not problems:
                return []
            results.append(problems)

        def distance(problems: list[Problem]) -> tuple[int, int, int]:
            wrong_tags = [problem for problem in problems if problem.holder_type is None]
            own = [problem for problem in problems if len(problem.path) == len(path) + 1]
            return len(wrong_tags), len(own), len(problems)

        return min(results, key=distance)

    def _check_object(self, value: dict[str, Json], expected: ObjectType, path: Path) -> list[Problem]:
        problems = []
        for key, each in value.items():
            name = self.field_name(key)
            shape = expected.fields.get(name)
            if shape is None:
                if not expected.is_open:
                    unknown = Problem("unknown_field", (*path, name), each, None, value, expected)
                    problems += self._report(unknown)
            # Most values are plain strings, which are worth a shortcut.
            elif type(each) is not str or not ("string" in shape.scalars or each in shape.values):
                for problem in self.check(each, shape, (*path, name)):
                    if problem.holder is None:
                        problems += self._report(replace(problem, holder=value, holder_type=expected))
                    else:
                        problems.append(problem)
        for name in expected.required:
            if name not in value:
                shape = expected.fields[name]
                problems += self._report(
                    Problem("missing_field", (*path, name), None, shape, value, expected)
                )
        if expected.has_one_field and sum(each is not None for each in value.values()) != 1 and not problems:
            problems += self._report(Problem("wrong_type", path, value, None, value, expected))
        return problems
