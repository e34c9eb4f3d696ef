"""Reads the messages that an agent sends in the Agent Client Protocol, from the official library's models."""

import typing
from typing import Any

import pydantic
from acp import schema

from scripts.schemas.python_types import Field, TypeReader

# By method: the result of a client's request, or the parameters of an agent's own message.
_ROOTS = {
    "initialize": schema.InitializeResponse,
    "authenticate": schema.AuthenticateResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/resume": schema.ResumeSessionResponse,
    "session/prompt": schema.PromptResponse,
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "error": schema.Error,
}


class AcpReader(TypeReader):
    def read(self, annotation: Any) -> Any:
        if annotation is pydantic.AnyUrl:
            return "string"
        if isinstance(annotation, type) and issubclass(annotation, pydantic.RootModel):
            annotation = annotation.model_fields["root"].annotation
        return super().read(annotation)

    def name_of(self, cls: type) -> str:
        return cls.__name__

    def fields_of(self, cls: type) -> dict[str, Field]:
        fields = super().fields_of(cls)
        for name, field in fields.items():
            # The library fills in a tag by default, but the wire always has it.
            is_literal = typing.get_origin(field.annotation) is typing.Literal
            if is_literal and len(typing.get_args(field.annotation)) == 1:
                fields[name] = field._replace(is_required=True)
        return fields


def read() -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return the table's roots and its objects."""
    reader = AcpReader()
    roots = {method: reader.read(model) for method, model in _ROOTS.items()}
    for entry in reader.objects.values():
        # The protocol lets any object have more fields.
        entry["open"] = True
    return roots, reader.objects
