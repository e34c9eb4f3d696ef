"""The format of a cassette file, and how it is read and written."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB, display_path, read_text
from parity.base.validation import JsonValue, StrictModel, parse_json, to_plain_data, validate
from parity.model.request_bodies import object_in
from parity.run.services.route_learner import with_routes
from parity.scenario.model import Scenario
from parity.scenario.services import Routes
from parity.scenario.step import Step
from parity.store.cassettes.reply_shape import ReplyShape
from parity.store.cassettes.request_matching import RequestContent

SCHEMA = 1


class SentRequest(StrictModel):
    """A request as it went upstream, kept for the drift check."""

    dialect: str
    path: str = Field(pattern="^/")
    stream: bool
    headers: dict[str, str]
    body: str


class CassetteEntry(StrictModel):
    """One request and its reply."""

    reply: Step
    request: RequestContent
    shape: ReplyShape
    sent: SentRequest


class Cassette(StrictModel):
    format: Literal[1] = Field(default=1, alias="schema")
    entries: list[CassetteEntry] = Field(alias="takes")
    # What each `take` of the replies found when they were recorded.
    taken: dict[str, JsonValue] = {}
    # What the real services answered.
    services: dict[str, Routes] = {}

    advice = "Restore that cassette, or delete it and run: parity cassette record"

    @property
    def has_upstream_conversation(self) -> bool:
        """Whether the real model held the history in a conversation, as earlier releases let it."""
        bodies = [entry.sent.body for entry in self.entries if "conversation" in entry.request.request_params]
        return any("conversation" in (object_in(body.encode(errors="replace")) or {}) for body in bodies)

    def script(self, scenario: Scenario) -> Scenario:
        """Return the scenario with the recorded replies as its steps, and the recorded routes."""
        steps_by_turn = []
        for turn in range(len(scenario.all_turns)):
            steps_by_turn.append([entry.reply for entry in self.entries if entry.request.turn == turn])
        return with_routes(scenario.with_steps(steps_by_turn), self.services)

    def to_json(self) -> str:
        fields = to_plain_data(self)
        entries = fields.pop("entries")
        document = {"schema": SCHEMA, "takes": entries} | fields
        return jsontext.dumps(document, indent=True) + "\n"


def load_cassette(path: Path) -> Cassette:
    document = parse_json(read_text(path, max_bytes=256 * MB), display_path(path))
    version = document.get("schema") if isinstance(document, dict) else None
    if type(version) is int and version > SCHEMA:
        raise ParityError(
            f"{display_path(path)}: schema {version} is newer than this parity reads. Upgrade it."
        )
    return validate(Cassette, document, display_path(path))
