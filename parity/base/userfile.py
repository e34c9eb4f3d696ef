"""The base of every file format that people write, and the wording of its errors."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import CoreSchema, ErrorDetails, PydanticCustomError, core_schema

from parity.base import Json, jsontext, yamltext
from parity.base.errors import ParityError, suggestion
from parity.base.storage import lookalike_hint
from parity.base.yamltext import Location

M = TypeVar("M", bound=BaseModel)

# At the top of a JSON file it tells editors where the file's JSON Schema is, and means nothing to us.
EDITOR_KEY = "$schema"
_MAX_ERRORS = 10
_MAX_EXPONENT = 400
_SCALARS = frozenset((str, int, bool, type(None)))
_EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


class Strict(BaseModel):
    """A model in which an unknown key is an error, since a typo that is ignored can hide a difference."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # The key that bare text stands for, as `cut: close` does for `cut: {how: close}`.
    short_form: ClassVar[str | None] = None
    # What to do about a file that does not load as this model.
    advice: ClassVar[str] = ""

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn a short form into the long one. Unlike a union, this keeps errors about one type."""
        return {cls.short_form: data} if cls.short_form and isinstance(data, str) else data

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        data = cls.expand(data)
        if isinstance(data, dict) and not data.keys() <= cls.__pydantic_fields__.keys():
            known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
            for key in data:
                if key not in known:
                    word = ascii(str(key)[:100])[1:-1]
                    context = {"key": word, "hint": suggestion(word, known)}
                    raise PydanticCustomError("unknown_key", 'unknown key "{key}". {hint}', context)
        if isinstance(data, dict) and Decimal in map(type, data.values()):
            cls._check_exponents(data)
        return data

    @classmethod
    def _check_exponents(cls, data: dict[str, Any]) -> None:
        """For a whole number, pydantic would write out every digit of 1e999999999."""
        for name, field in cls.__pydantic_fields__.items():
            value = data.get(key := field.alias or name)
            is_vast = isinstance(value, Decimal) and abs(value.adjusted()) > _MAX_EXPONENT
            if is_vast and field.annotation is not Any:
                raise ValueError(f'the number under "{key}" is out of range')


class Text(str):
    """A type that users and stored files see as plain text."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(
            lambda value, check: value if isinstance(value, cls) else cls(check(value)),
            core_schema.str_schema(),
        )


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
        raise ValueError(f"not a valid JMESPath: {str(error).splitlines()[0].rstrip(':')}") from None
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


def inside(path: str) -> str:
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
InsidePath = Annotated[str, AfterValidator(inside)]
JsonValue = Annotated[Any, BeforeValidator(_json_value)]


def parse_json(text: str, source: str) -> Json:
    if not text.strip():
        raise ParityError(f"{source}: the file is empty. Restore it, or make it again.")
    try:
        # Traces and results hold agent data of the full depth inside a few levels of their own.
        return jsontext.loads(text, jsontext.MAX_DEPTH + 10)
    except json.JSONDecodeError as error:
        hint = lookalike_hint(text, error.lineno)
        raise ParityError(
            f"{source}:{error.lineno}: not valid JSON: {error.msg}.{hint} Mend that line."
        ) from None
    except ValueError as error:
        raise ParityError(f"{source}: {error}. Check that it is the right file.") from None


def validate(model: type[M], data: Json, source: str, lines: Mapping[Location, int] | None = None) -> M:
    """Build `model`, or raise an error that names the file, the line or key, and what to write."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        details = error.errors(include_url=False)
        problems = [_describe(detail, source, lines or {}) for detail in details[:_MAX_ERRORS]]
        if len(details) > _MAX_ERRORS:
            problems.append(f"... and {len(details) - _MAX_ERRORS} more.")
        if (advice := getattr(model, "advice", "")) and not problems[-1].endswith("?"):
            problems.append(advice)
        raise ParityError("\n".join(problems)) from None


def plain(value: Any, *, defaults: bool = False) -> Json:
    """A model as plain data. `model_dump` would refuse a key with a lone surrogate."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, list):
        return [plain(item, defaults=defaults) for item in value]
    if isinstance(value, dict):
        return {key: plain(item, defaults=defaults) for key, item in value.items()}
    if not isinstance(value, BaseModel):
        return value
    fields = value.__pydantic_fields__
    return {
        # A field cannot be called `json`, which is a method of every model.
        name.removesuffix("_"): item if type(item) in _SCALARS else plain(item, defaults=defaults)
        for name, item in vars(value).items()
        if defaults or item != fields[name].default
    }


def key_path(location: Location) -> str:
    """`("model", 0, "a.b")` as `model[0]["a.b"]`."""
    path = ""
    for part in location:
        if isinstance(part, str) and re.fullmatch(r"[A-Za-z_][\w-]*", part):
            path += f".{part}"
        else:
            path += f"[{jsontext.dumps(part)}]"
    return path


def _describe(detail: ErrorDetails, source: str, lines: Mapping[Location, int]) -> str:
    location = tuple(part for part in detail["loc"] if part != "[key]")
    kind, context, given = detail["type"], detail.get("ctx", {}), detail["input"]
    place = (*location, context["key"]) if kind == "unknown_key" else location
    if kind == "missing":
        location, problem = location[:-1], f'the key "{location[-1]}" is missing'
    elif kind == "literal_error" and "'" not in context["expected"]:
        problem = f"expected the number {context['expected']}, found {_brief(given)}"
    elif kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        problem = f"unknown value {_brief(given)}. {suggestion(str(given)[:100], choices)}"
    elif kind in _EXPECTED:
        problem = f"expected {_EXPECTED[kind]}, found {_brief(given)}"
    elif kind in ("value_error", "unknown_key"):
        problem = detail["msg"].removeprefix("Value error, ")
    else:
        problem = f"{detail['msg'].replace('Input should', 'it should')}, found {_brief(given)}"
    line = next((f":{lines[place[:n]]}" for n in range(len(place), 0, -1) if place[:n] in lines), "")
    parts = [source + line, key_path(location).removeprefix("."), problem]
    return ": ".join(filter(None, parts)) + ("" if problem.endswith((".", "?")) else ".")


def _brief(value: object) -> str:
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "keys and values"
    if value is None:
        return "nothing"
    return jsontext.dumps(value[:60]) if isinstance(value, str) else str(value)[:60]
