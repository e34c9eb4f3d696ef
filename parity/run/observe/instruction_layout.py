"""How each request sends its instructions: in which order, how often, under which role and where."""

from parity.base import Json
from parity.run.observe.added_context import Instruction


class LayoutTracker:
    """Takes the masked instructions of one request after another, and gives each `instruction_layout`."""

    def __init__(self) -> None:
        # The texts as the trace gives them: the first request's, less those dropped and then those added.
        self._texts: list[str] = []
        self._layout: list[dict[str, Json]] = []

    def changed_layout(self, instructions: list[Instruction]) -> list[dict[str, Json]] | None:
        """Return a request's layout, or None if it is that of the request before.

        The layout is empty where each text is sent once and in order, as a system message at the start.
        """
        sent = [each.text for each in instructions]
        kept = [text for text in self._texts if text in sent]
        self._texts = kept + [text for text in sent if text not in kept]
        layout = [{"index": self._texts.index(each.text)} | _details(each) for each in instructions]
        if layout == [{"index": index} for index in range(len(self._texts))]:
            layout = []
        if layout == self._layout:
            return None
        self._layout = layout
        return layout


def _details(instruction: Instruction) -> dict[str, Json]:
    details = instruction.item.labels
    if instruction.item.kind != "system":
        details["role"] = instruction.item.kind
    if instruction.place:
        details["place"] = instruction.place
    return details
