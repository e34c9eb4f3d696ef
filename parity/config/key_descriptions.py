"""Reading the description of each key of a config or a scenario, from the string that follows its field.

pydantic can read these itself, but it would parse the source of every model each time `parity` starts.
"""

import ast
import inspect
from itertools import pairwise

from pydantic import BaseModel

# These two are resolved before an agent's table is loaded, so they are no fields.
INHERITANCE_DESCRIPTIONS = {
    "like": "Takes the keys of the agent with this name. Its own keys go on top.",
    "profile": "Takes the keys of this well-known program. Its own keys go on top.",
}


def describe_keys(model: type[BaseModel]) -> dict[str, str]:
    """Return the description of each of the model's keys, by the key as it is written in a file."""
    found: dict[str, str] = {}
    for base in model.__bases__:
        if getattr(base, "__pydantic_fields__", None):
            found |= describe_keys(base)
    [definition] = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name.removesuffix("_")] = " ".join(text.split())
    return found
