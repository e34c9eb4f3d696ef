"""`Refusal`, the error for a request that the server turns down, with its codes and its JSON body."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from parity.base.errors import ParityError
from parity.base.validation import StrictModel

Code = Literal[
    "malformed",
    "unauthorized",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "timeout",
    "wrong_turn",
    "project",
    "too_large",
    "not_json",
    "invalid",
    "unplayable",
    "too_many_runs",
    "bug",
]
STATUSES: dict[Code, int] = {
    "malformed": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "timeout": 408,
    "wrong_turn": 409,
    "project": 409,
    "too_large": 413,
    "not_json": 415,
    "invalid": 422,
    "unplayable": 422,
    "too_many_runs": 429,
    "bug": 500,
}


class ErrorReason(StrictModel):
    code: Code
    message: str


class Error(StrictModel):
    """In the shape of the providers' errors, so that an agent's SDK shows the message too."""

    error: ErrorReason


class Refusal(Exception):
    """Raised anywhere in a handler to answer the request with an error."""

    def __init__(self, code: Code, message: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(message)
        self.code = code
        self.headers = headers

    @property
    def status(self) -> int:
        return STATUSES[self.code]

    @property
    def body(self) -> Error:
        return Error(error=ErrorReason(code=self.code, message=str(self)))


@contextmanager
def refused_as(code: Code) -> Iterator[None]:
    """Turn a ParityError in the block into a Refusal. `code` blames the request or the project."""
    try:
        yield
    except ParityError as error:
        raise Refusal(code, str(error)) from None
