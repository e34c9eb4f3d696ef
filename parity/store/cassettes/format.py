"""The cassette format."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB, read_text, shown
from parity.base.userfile import JsonValue, Strict, parse_json, plain, validate
from parity.run.services.learning import with_routes
from parity.scenario.model import Scenario
from parity.scenario.services import Routes
from parity.scenario.step import Step
from parity.store.cassettes.reply_shape import Shape
from parity.store.cassettes.request_matching import Content

SCHEMA = 1


class Sent(Strict):
    """A request as it went upstream, kept for the drift check."""

    dialect: str
    path: str = Field(pattern="^/")
    stream: bool
    headers: dict[str, str]
    body: str


class CassetteEntry(Strict):
    """One request and its reply."""

    reply: Step
    request: Content
    shape: Shape
    sent: Sent


class Cassette(Strict):
    format: Literal[1] = Field(default=1, alias="schema")
    entries: list[CassetteEntry] = Field(alias="takes")
    # What each `take` of the replies found when they were recorded.
    taken: dict[str, JsonValue] = {}
    # What the real services answered.
    services: dict[str, Routes] = {}

    advice = "Restore that cassette, or delete it and run: parity cassette record"

    def script(self, scenario: Scenario) -> Scenario:
        """The scenario with the recorded replies as its steps."""
        turns = range(len(scenario.all_turns))
        steps = [[each.reply for each in self.entries if each.request.turn == turn] for turn in turns]
        return with_routes(scenario.with_steps(steps), self.services)

    def to_json(self) -> str:
        document = plain(self)
        return (
            jsontext.dumps({"schema": SCHEMA, "takes": document.pop("entries")} | document, indent=True)
            + "\n"
        )


def load_cassette(path: Path) -> Cassette:
    document = parse_json(read_text(path, max_bytes=256 * MB), shown(path))
    if isinstance(document, dict) and type(version := document.get("schema")) is int and version > SCHEMA:
        raise ParityError(f"{shown(path)}: schema {version} is newer than this parity reads. Upgrade it.")
    return validate(Cassette, document, shown(path))
