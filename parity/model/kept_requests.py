"""Puts a run's requests into the scenario's terms, and limits how much of them is kept."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.base.storage import MB
from parity.model.conversation import Item, ModelRequest
from parity.model.tool_mapping import ToolMap

# The limit on all that is new in a run's requests. A trace that held more could not be read again.
_MAX_KEPT_BYTES = 128 * MB


class KeptRequests:
    """Every request repeats the history and the tools. Sharing those keeps memory linear in the run."""

    def __init__(self, tools: ToolMap) -> None:
        self._tools = tools
        self._bytes = 0
        # From an item as sent to the item in the scenario's terms.
        self.items: dict[Item, Item] = {}
        self._declarations: dict[str, Json] = {}
        self._declarations_json = "{}"

    @property
    def is_full(self) -> bool:
        return self._bytes > _MAX_KEPT_BYTES

    def count(self, data: bytes) -> None:
        """Count a body that is kept elsewhere."""
        self._bytes += len(data)

    def keep(self, request: ModelRequest) -> ModelRequest:
        """Return the request with the scenario's tool names and arguments, and count the bytes it adds."""
        declarations: dict[str, Json] = dict(self._tools.text_calls.declarations)
        for agent_name, declaration in request.tools.items():
            for name in self._tools.scenario_names(agent_name):
                # A mapping can give one tool the name that another has of its own.
                other = declarations.get(name)
                declarations[name] = declaration | {"namesake": other} if other else declaration
        declarations_json = jsontext.dumps(declarations)
        if declarations_json != self._declarations_json:
            self._declarations = declarations
            self._declarations_json = declarations_json
            self._bytes += len(declarations_json)
        self._bytes += len(jsontext.dumps(request.params)) + len(request.items)
        self._bytes += sum(len(place) + len(way) for place, way in request.spelling)
        items = [self.keep_item(item) for item in request.items]
        return replace(request, items=items, tools=self._declarations, body={})

    def keep_item(self, item: Item) -> Item:
        mapped = self.items.get(item)
        if mapped is not None:
            return mapped
        texts = (item.text, item.name, item.call_id, item.author, item.phase, item.extra)
        self._bytes += sum(len(text) for text in texts)
        mapped = item
        if item.kind == "call":
            name, args = self._tools.to_scenario(item.call_id, item.name, item.text)
            flaw = "not as served" if self._tools.skips_mapping(item.name, item.text) else item.flaw
            mapped = replace(item, name=name, text=args, flaw=flaw)
        self.items[item] = mapped
        return mapped
