"""Code that has nothing to do with agents: lossless JSON and YAML, alignment, safe text, atomic writes."""

from typing import Any, TypeAlias

Json: TypeAlias = Any
