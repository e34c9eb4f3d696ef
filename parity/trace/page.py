"""A page as a trace stores it: its accessibility tree, a line for each node."""

from pydantic import StrictBool

from parity.base.validation import StrictModel


class Page(StrictModel):
    # The first line is the document, with its title. Children are indented below their parent.
    lines: list[str]
    # The uncaught errors since the capture before.
    errors: list[str] = []
    # Over WebDriver, the errors that are thrown while a page loads cannot be seen.
    lacks_early_errors: StrictBool = False
    # Since the capture before, the agent hung up on a reply during which something was clicked or pressed.
    hung_up: StrictBool = False
    # The action at which the run stopped. The page is then what showed in place of the capture.
    stopped_at: str | None = None
    # The lines that were still changing when the time to settle was over.
    unsettled: list[int] = []
    # The page was still waiting for its server, and no `wait` action had shown that it was ready anyway.
    is_loading: StrictBool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def is_blank(self) -> bool:
        """Whether no node has a name or text. A bare role, such as an empty `main`, shows nothing."""
        return not any('"' in line or ": " in line for line in self.lines[1:])
