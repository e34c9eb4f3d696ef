"""The history that Anthropic's server stores for a thread, whose requests send only the new messages.

The source is the Python SDK: anthropic/lib/threads/_thread_state.py
"""

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest
from parity.model.dialects.json_fields import expect_array

# The start of the beta flag that switches threads on. A thread is only a way of sending the history, so the
# flag does not count as a setting.
THREADS_BETA = "message-threads-"
# A later request takes these from the first.
_INHERITED_KEYS = ("system", "tools")


class ThreadStore:
    def __init__(self) -> None:
        # By the id of a reply: the thread's messages up to that reply, and its inherited fields.
        self._threads: dict[str, dict[str, Json]] = {}

    def expand(self, body: dict[str, Json]) -> dict[str, Json]:
        """Return the request as it would be without a thread, with the whole history in it."""
        thread = body.get("thread") or {}
        if thread.get("type") != "continue":
            return body
        stored = self._threads.get(thread["previous_message_id"])
        if stored is None:
            raise BadRequest("No thread holds that previous_message_id.")
        messages = stored["messages"] + expect_array(body["messages"], "messages")
        return stored | body | {"messages": messages}

    def store(self, expanded_body: dict[str, Json], message: dict[str, Json]) -> None:
        """Store a request with the message that answered it, if the request belongs to a thread."""
        if not expanded_body.get("thread"):
            return
        # The message holds its arguments as verbatim text. The round trip parses them as a client would.
        blocks = jsontext.loads(jsontext.dumps(message["content"]))
        stored = {key: expanded_body[key] for key in _INHERITED_KEYS if key in expanded_body}
        stored["messages"] = [*expanded_body["messages"], {"role": "assistant", "content": blocks}]
        self._threads[message["id"]] = stored
