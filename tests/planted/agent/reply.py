"""One reply of the model, as a dialect puts it together."""

from .switches import on


class Reply:
    def __init__(self):
        self.text = ""
        self.reasoning = ""
        # For each block of thinking, where it ends in the reasoning, and its signature.
        self.signatures = []
        self.calls = []
        # "stop", "tool_calls" or "length"; None until the model has said that the reply is whole.
        self.finish = None
        self.input_tokens = 0

    def add_text(self, delta):
        if delta.strip() or not on("blank-deltas-skipped"):
            self.text += delta

    def add_reasoning(self, delta):
        if on("reasoning-in-answer"):
            self.text += delta
        else:
            self.reasoning += delta

    def add_call(self, call_id, name="", args=""):
        self.calls.append({"id": call_id, "name": name, "args": args})
        return self.calls[-1]

    def join_surrogates(self):
        """Deltas may split an escaped pair, which Python leaves as two lone halves."""
        if on("surrogates-not-joined"):
            return
        self.text, self.reasoning = _joined(self.text), _joined(self.reasoning)
        for call in self.calls:
            call["args"] = _joined(call["args"])


def _joined(text):
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
