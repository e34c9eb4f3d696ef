"""The request that puts a prompt to an agent that is an HTTP service, and the well-known forms of it."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from parity.base import Json
from parity.base.validation import JmesPath, JsonValue, Regex, StrictModel
from parity.scenario.step import Headers


class Form(NamedTuple):
    """The request of a protocol that many services speak, and where its reply has the answer."""

    path: str
    json: Json
    # The JMESPath of the answer.
    final_text: str
    # How `{messages}` spells each message of the session.
    message: Json = {"role": "{role}", "content": "{text}"}
    headers: dict[str, str] = {}
    # The body of a session's later turns, if that is another, and the JMESPath of each value that it needs.
    next_json: Json = None
    keep: dict[str, str] = {}


_CHATKIT_INPUT = {
    "content": [{"type": "input_text", "text": "{prompt}"}],
    "attachments": [],
    "inference_options": {},
}
FormName = Literal["openai", "ai-sdk", "ag-ui", "a2a", "chatkit"]
FORMS: dict[FormName, Form] = {
    "openai": Form(
        "/v1/chat/completions",
        {"model": "agent", "messages": "{messages}", "user": "{session}"},
        "[0].choices[0].message.content || join('', [].choices[0].delta.content)",
    ),
    "ai-sdk": Form(
        "/api/chat",
        {"id": "{session}", "messages": "{messages}", "trigger": "submit-message"},
        "join('', [?type=='text-delta'].delta)",
        {"id": "{id}", "role": "{role}", "parts": [{"type": "text", "text": "{text}"}]},
    ),
    "ag-ui": Form(
        "/",
        {"threadId": "{session}", "runId": "run-{turn}", "messages": "{messages}"}
        | {"state": {}, "tools": [], "context": [], "forwardedProps": {}},
        "join('', [?type=='TEXT_MESSAGE_CONTENT' || type=='TEXT_MESSAGE_CHUNK'].delta)",
        {"id": "{id}", "role": "{role}", "content": "{text}"},
        {"accept": "text/event-stream"},
    ),
    "a2a": Form(
        "/",
        {
            "jsonrpc": "2.0",
            "id": "{turn}",
            "method": "SendMessage",
            "params": {
                "message": {
                    "messageId": "message-{turn}",
                    "contextId": "{session}",
                    "role": "ROLE_USER",
                    "parts": [{"text": "{prompt}"}],
                }
            },
        },
        "join('', [].result.[message, task.artifacts, artifactUpdate.artifact][][].parts[].text"
        " || ([].result.[task, statusUpdate][].status | [?state!='TASK_STATE_WORKING'] | [-1]"
        ".message.parts[].text) || `[]`)",
        headers={"a2a-version": "1.0"},
    ),
    "chatkit": Form(
        "/chatkit",
        {"type": "threads.create", "params": {"input": _CHATKIT_INPUT}},
        "join('', [?type=='thread.item.done' && item.type=='assistant_message'].item.content[].text)",
        next_json={
            "type": "threads.add_user_message",
            "params": {"thread_id": "{thread}", "input": _CHATKIT_INPUT},
        },
        keep={"thread": "[?type=='thread.created'].thread.id | [0]"},
    ),
}
_NO_FORM = Form("", {}, "")


class TurnRequest(StrictModel):
    """The HTTP request of a turn. With a `form`, the other keys are laid over the form's."""

    form: FormName | None = None
    """Starts from the request of a well-known protocol. The other keys are laid over its own."""
    method: Literal["GET", "POST", "PUT", "PATCH"] = "POST"
    """Sets the HTTP method."""
    path: str | None = Field(default=None, pattern="^/")
    """Sets the path, which may have a query."""
    headers: Headers = {}
    """Adds these headers."""
    json_: JsonValue = Field(default=None, alias="json")
    """Sets the body. It can use `{prompt}`, `{session}`, `{turn}`, the names under `keep` and `{messages}`.
    The path and the headers can use all but the last."""

    short_form = "form"

    @model_validator(mode="after")
    def _check_form_or_path(self) -> Self:
        if not (self.form or self.path):
            raise ValueError(f'give "path", or one of these as "form": {", ".join(FORMS)}')
        if self.form and not isinstance(self.json_, dict | None):
            raise ValueError('beside "form", "json" holds keys to add to the body')
        return self

    @property
    def resolved(self) -> Form:
        """The named form, if there is one, with this request's own keys laid over it."""
        if self.form:
            form = FORMS[self.form]
            body = _deep_merge(form.json, self.json_ or {})
        else:
            form = _NO_FORM
            body = self.json_
        return form._replace(path=self.path or form.path, json=body, headers=form.headers | self.headers)

    @property
    def for_later_turns(self) -> Self:
        """The request for a session's later turns, where the config names none."""
        form = self.resolved
        if form.next_json is None:
            return self
        return self.model_copy(update={"json_": _deep_merge(form.next_json, self.json_ or {})})


class Keep(StrictModel):
    """Where a response has a value that later requests of the session need."""

    jmespath: JmesPath | None = None
    """Searches the list of the events' data, or a list that holds the one JSON document."""
    regex: Regex | None = None
    """Takes the last match of this regex, or that match's first group. It applies after `jmespath`."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.regex or self.jmespath):
            raise ValueError('give "jmespath" or "regex"')
        return self


def _deep_merge(base: Json, override: Json) -> Json:
    """Merge tables at every depth, since A2A has the prompt and its settings under one key."""
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: _deep_merge(base.get(key), value) for key, value in override.items()}
    return override
