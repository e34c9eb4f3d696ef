"""The script that derives the tables."""

import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import IO, Literal, Required

import pytest
from typing_extensions import TypedDict

from parity.scenario import provider_schemas
from scripts.schemas.python_types import TypeReader

TABLES = sorted(Path(provider_schemas.__file__).parent.glob("*.json"))


class Block(TypedDict, total=False):
    type: Required[Literal["text", "image"]]
    model: Literal["an-example"] | str
    data: IO[bytes] | None
    blocks: "list[Block] | list[int]"
    labels: dict[str, object]


def test_a_typed_dict_becomes_its_facts():
    reader = TypeReader()
    name = reader.read(Block)
    fields = {
        "type": {"enum": ["image", "text"]},
        "model": "string",
        "data": ["string", "null"],
        "blocks": {"list": [name, "integer"]},
        "labels": {"map": "any"},
    }
    assert reader.objects == {name: {"fields": fields, "required": ["type"]}}


@pytest.mark.slow
def test_the_tables_are_what_the_script_makes_of_their_sdks(tmp_path):
    for path in TABLES:
        source = json.loads(path.read_text())["source"]
        if metadata.version(source["sdk"]) != source["version"]:
            pytest.skip(f"another version of {source['sdk']} is installed")
    subprocess.run(
        [sys.executable, "-m", "scripts.schemas", tmp_path], cwd=Path(__file__).parents[3], check=True
    )
    assert [path.name for path in TABLES if path.read_text() != (tmp_path / path.name).read_text()] == []
