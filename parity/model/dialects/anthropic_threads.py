"""What Anthropic's server holds of a thread, whose requests send only the new messages.

From the Python SDK: anthropic/lib/threads/_thread_state.py
"""

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest
from parity.model.dialects.content import array

# The flag that switches threads on. Like them, it is only a way of sending the history.
BETA = "message-threads-"
# A later request takes these from the first.
_HELD = ("system", "tools")


class Threads:
    def __init__(self) -> None:
        self._held: dict[str, dict[str, Json]] = {}

    def whole(self, body: dict[str, Json]) -> dict[str, Json]:
        """The request as it would be without a thread."""
        thread = body.get("thread") or {}
        if thread.get("type") != "continue":
            return body
        if (held := self._held.get(thread["previous_message_id"])) is None:
            raise BadRequest("No thread holds that previous_message_id.")
        return held | body | {"messages": held["messages"] + array(body["messages"], "messages")}

    def keep(self, whole: dict[str, Json], reply: dict[str, Json]) -> None:
        if whole.get("thread"):
            # As a client would read it, since a reply holds arguments as they were typed.
            said = {"role": "assistant", "content": jsontext.loads(jsontext.dumps(reply["content"]))}
            kept = {key: whole[key] for key in _HELD if key in whole}
            self._held[reply["id"]] = kept | {"messages": [*whole["messages"], said]}
