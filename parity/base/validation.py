"""Validating the files that people write: the strict base model, shared field types, and loading."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from parity.base import Json, jsontext, yamltext
from parity.base.errors import ParityError, suggestion
from parity.base.storage import lookalike_hint
from parity.base.validation_errors import describe_errors
from parity.base.yamltext import Location

M = TypeVar("M", bound=BaseModel)

# This key tells editors where a JSON file's JSON Schema is. We ignore it.
EDITOR_KEY = "$schema"
_MAX_EXPONENT = 400
_SCALARS = frozenset((str, int, bool, type(None)))


class StrictModel(BaseModel):
    """A model in which an unknown key is an error, since a typo that is ignored can hide a difference."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # The key that bare text stands for, as `cut: close` does for `cut: {how: close}`.
    short_form: ClassVar[str | None] = None
    # The last line of the error for a file that does not load as this model.
    advice: ClassVar[str] = ""

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn a short form into the long one. A union would report an error for each of its types."""
        if cls.short_form and isinstance(data, str):
            return {cls.short_form: data}
        return data

    @model_validator(mode="before")
    @classmethod
    def _expand_and_check(cls, data: Any) -> Any:
        data = cls.expand(data)
        if isinstance(data, dict):
            if not data.keys() <= cls.__pydantic_fields__.keys():
                cls._refuse_unknown_keys(data)
            if Decimal in map(type, data.values()):
                cls._refuse_huge_exponents(data)
        return data

    @classmethod
    def _refuse_unknown_keys(cls, data: dict[str, Any]) -> None:
        known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
        for key in data:
            if key not in known:
                printable_key = ascii(str(key)[:100])[1:-1]
                context = {"key": printable_key, "hint": suggestion(printable_key, known)}
                raise PydanticCustomError("unknown_key", 'unknown key "{key}". {hint}', context)

    @classmethod
    def _refuse_huge_exponents(cls, data: dict[str, Any]) -> None:
        """Refuse a number such as 1e999999999, of which pydantic would compute every digit for an int."""
        for name, field in cls.__pydantic_fields__.items():
            key = field.alias or name
            value = data.get(key)
            is_huge = isinstance(value, Decimal) and abs(value.adjusted()) > _MAX_EXPONENT
            if is_huge and field.annotation is not Any:
                raise ValueError(f'the number under "{key}" is out of range')


class StrSubclass(str):
    """The base of a `str` subclass that can be a model's field. Users and stored files see plain text."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        def convert(value: Any, validate_as_str: core_schema.ValidatorFunctionWrapHandler) -> StrSubclass:
            if isinstance(value, cls):
                return value
            return cls(validate_as_str(value))

        return core_schema.no_info_wrap_validator_function(convert, core_schema.str_schema())


def valid_regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a valid regular expression: {error}") from None
    return pattern


def _valid_jmespath(expression: str) -> str:
    import jmespath

    try:
        jmespath.compile(expression)
    except (ValueError, RecursionError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise ValueError(f"not a valid JMESPath: {reason}") from None
    return expression


def _valid_sql(query: str) -> str:
    import sqlite3
    from contextlib import closing

    with closing(sqlite3.connect(":memory:")) as empty:
        try:
            empty.execute(f"explain {query}")
        except sqlite3.Error as error:
            # The tables are in the agent's database, so only the syntax can be judged here.
            if "no such" not in str(error):
                raise ValueError(f"not valid SQL: {error}") from None
    return query


def valid_relative_path(path: str) -> str:
    """Return the relative `path` in its normal form. Raise ValueError if it could leave its folder."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts or not parts or "\0" in path:
        raise ValueError(f"{json.dumps(path)} must be a relative path that stays inside its folder")
    if jsontext.SURROGATE.search(path) or any(len(part.encode()) > 255 for part in parts):
        raise ValueError(f"{json.dumps(path[:60])} cannot be the name of a file")
    return "/".join(parts)


def _json_value(value: Json) -> Json:
    value = yamltext.typed(value)
    jsontext.dumps(value)  # Refuses what JSON cannot hold, such as a TOML date.
    return value


Regex = Annotated[str, AfterValidator(valid_regex)]
JmesPath = Annotated[str, AfterValidator(_valid_jmespath)]
Sql = Annotated[str, AfterValidator(_valid_sql)]
InsidePath = Annotated[str, AfterValidator(valid_relative_path)]
JsonValue = Annotated[Any, BeforeValidator(_json_value)]


def parse_json(text: str, source: str) -> Json:
    """Parse the text of a JSON file, or raise a ParityError that names `source` and the line."""
    if not text.strip():
        raise ParityError(f"{source}: the file is empty. Restore it, or make it again.")
    try:
        # Traces and results hold agent data of the full depth inside a few levels of their own.
        return jsontext.loads(text, jsontext.MAX_DEPTH + 10)
    except json.JSONDecodeError as error:
        hint = lookalike_hint(text, error.lineno)
        raise ParityError(
            f"{source}:{error.lineno}: not valid JSON: {error.msg}.{hint} Fix that line."
        ) from None
    except ValueError as error:
        raise ParityError(f"{source}: {error}. Check that it is the right file.") from None


def validate(model: type[M], data: Json, source: str, lines: Mapping[Location, int] | None = None) -> M:
    """Build `model`, or raise an error that names the file, the line or key, and what to write."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = describe_errors(error, source, lines or {})
        advice = getattr(model, "advice", "")
        ends_with_suggestion = problems[-1].endswith("?")
        if advice and not ends_with_suggestion:
            problems.append(advice)
        raise ParityError("\n".join(problems)) from None


def to_plain_data(value: Any, *, defaults: bool = False) -> Json:
    """Return `value` with each model turned into a dict. Default values are kept only with `defaults`.

    pydantic's `model_dump` would refuse a key with a lone surrogate.
    """
    if type(value) in _SCALARS:
        return value
    if isinstance(value, list):
        return [to_plain_data(item, defaults=defaults) for item in value]
    if isinstance(value, dict):
        return {key: to_plain_data(item, defaults=defaults) for key, item in value.items()}
    if not isinstance(value, BaseModel):
        return value
    fields = value.__pydantic_fields__
    data = {}
    for name, item in vars(value).items():
        if defaults or item != fields[name].default:
            # The field for the key `json` is called `json_`, since every model has a method `json`.
            key = name.removesuffix("_")
            # Most fields are scalars, and skipping the call for them is faster.
            data[key] = item if type(item) in _SCALARS else to_plain_data(item, defaults=defaults)
    if value.__pydantic_extra__:
        data |= value.__pydantic_extra__
    return data
