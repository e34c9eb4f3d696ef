"""The providers' schemas: what each API takes and gives, as its official SDK has it.

`make schemas` derives the tables beside this file, one for each API. Each names the SDK that it is from, and
has `roots` such as `request`, `response` and `event`, and the `objects` that they lead to. A type is one of:

- `"string"`, `"integer"`, `"number"`, `"boolean"`, `"null"` or `"any"`
- the name of an object, which has `fields`, and may have `required`, `open` and `one_field`
- `{"enum": [...]}`, `{"list": type}` or `{"map": type}`
- a list of those, for a union
"""

import json
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

from parity.scenario.provider_schemas.checker import Checker, MapKey, Problem
from parity.scenario.provider_schemas.shape import ObjectType, Shape, Table

__all__ = ["Api", "Checker", "MapKey", "ObjectType", "Problem", "Shape", "Table", "table"]

Api: TypeAlias = Literal[
    "chat",
    "responses",
    "responses_beta",
    "anthropic",
    "anthropic_beta",
    "gemini",
    "vertex",
    "interactions",
    "bedrock",
    "acp",
]


@cache
def table(api: Api) -> Table:
    """Return the table of an API, which is read when it is first asked for."""
    return Table(json.loads(Path(__file__).with_name(f"{api}.json").read_bytes()))
