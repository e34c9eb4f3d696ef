"""Reads botocore's description of the service `bedrock-runtime`."""

from typing import Any

import botocore.session

_SCALARS = {
    "string": "string",
    "blob": "string",
    "integer": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "boolean": "boolean",
}


class BedrockReader:
    def __init__(self) -> None:
        self.objects: dict[str, dict[str, Any]] = {}
        self.service = botocore.session.get_session().get_service_model("bedrock-runtime")

    def read(self, shape: Any) -> Any:
        if shape.type_name == "list":
            return {"list": self.read(shape.member)}
        if shape.type_name == "map":
            return {"map": self.read(shape.value)}
        if shape.type_name == "structure":
            return self._read_structure(shape)
        if shape.metadata.get("enum"):
            return {"enum": sorted(shape.metadata["enum"])}
        return _SCALARS[shape.type_name]

    def _read_structure(self, shape: Any) -> str:
        if shape.is_document_type:
            return "any"
        if shape.name in self.objects:
            return shape.name
        entry: dict[str, Any] = {}
        self.objects[shape.name] = entry
        # A member with a location travels in the path or in a header.
        names = sorted(
            name for name, member in shape.members.items() if "location" not in member.serialization
        )
        entry["fields"] = {name: self.read(shape.members[name]) for name in names}
        entry["required"] = [name for name in names if name in shape.required_members]
        if shape.is_tagged_union or shape.serialization.get("eventstream"):
            entry["one_field"] = True
        return shape.name
