"""Probes, which read the state that an agent leaves behind."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from parity.base import jsontext
from parity.base.validation import InsidePath, JmesPath, Sql, StrictModel

# The value of a probe whose files are too large, or may not be read.
UNREADABLE = "<UNREADABLE>"
# The start of the value of a probe whose command failed.
FAILED = "<THE COMMAND FAILED: "


def _refuse_shell_string(command: Any) -> Any:
    if isinstance(command, str):
        raise ValueError("there is no shell, so give each command as a list, such as [git, init]")
    return command


def _check_characters(words: list[str]) -> list[str]:
    if any("\0" in word or jsontext.SURROGATE.search(word) for word in words):
        raise ValueError("a command cannot hold NUL or a lone surrogate")
    return words


CommandLine = Annotated[
    list[str], Field(min_length=1), BeforeValidator(_refuse_shell_string), AfterValidator(_check_characters)
]


class Probe(StrictModel):
    """A file or glob in the workspace, or in the home after `~/`, or a command, and what to read from it."""

    file: InsidePath | None = None
    """Reads this path or glob in the workspace, or in the home after `~/`. Several files give a list, oldest
    first."""
    jmespath: JmesPath | None = None
    """Searches what was read as JSON. JSON lines are searched as a list."""
    sql: Sql | None = None
    """Queries the file as SQLite. The result is a lone value, a list for one column, or a list of rows."""
    command: CommandLine | None = None
    """Reads what this command prints, in the place of a file."""

    short_form = "file"

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.file is None) == (self.command is None):
            raise ValueError('give one of "file" and "command"')
        if self.command and self.sql:
            raise ValueError('"sql" needs a "file", and cannot read what a command prints')
        if self.jmespath and self.sql:
            raise ValueError('give "jmespath" or "sql", not both')
        return self
