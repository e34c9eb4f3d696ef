"""The history that a Responses or Interactions server stores: conversations and output items, by id."""

from typing import TypeAlias

from parity.model.conversation import BadRequest, Item

# An item, or the JSON text of a list of tools that the input added.
Entry: TypeAlias = Item | str
_ROOT = -1
PREVIOUS_NOT_FOUND = "Previous response with id"


class ResponseStore:
    """Stores conversations as a tree, so that memory stays linear even if each request repeats them."""

    def __init__(self) -> None:
        # A node is its parent's position in this list, and an entry.
        self._nodes: list[tuple[int, Entry]] = []
        self._positions: dict[tuple[int, Entry], int] = {}
        # By response id, the position of its last entry.
        self._last_nodes: dict[str, int] = {}
        self._items: dict[str, list[Entry]] = {}
        self._reasoning_ids: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def conversation(self, response_id: str) -> list[Entry]:
        """Return every entry up to the end of that response. An empty id gives none."""
        entries = []
        position = self._last_node(response_id)
        while position != _ROOT:
            position, entry = self._nodes[position]
            entries.append(entry)
        entries.reverse()
        return entries

    def item(self, item_id: str) -> list[Entry] | None:
        return self._items.get(item_id)

    def reasoning_id_for(self, item_id: str) -> str:
        """Return the id of the reasoning item that led to that item, or "" if none did."""
        return self._reasoning_ids.get(item_id, "")

    def store_item(self, item_id: str, entries: list[Entry], reasoning_id: str) -> None:
        if item_id:
            self._items[item_id] = entries
            self._reasoning_ids[item_id] = reasoning_id

    def store_response(self, response_id: str, previous_id: str, entries: list[Entry]) -> None:
        position = self._last_node(previous_id)
        for entry in entries:
            node = (position, entry)
            if node not in self._positions:
                self._positions[node] = len(self._nodes)
                self._nodes.append(node)
            position = self._positions[node]
        self._last_nodes[response_id] = position

    def forget(self, response_id: str) -> None:
        """Let no later request continue that response. Those that have continued it keep their history."""
        self._last_nodes.pop(response_id, None)

    def _last_node(self, response_id: str) -> int:
        if not response_id:
            return _ROOT
        if response_id not in self._last_nodes:
            raise BadRequest(f"{PREVIOUS_NOT_FOUND} '{response_id}' not found.")
        return self._last_nodes[response_id]
