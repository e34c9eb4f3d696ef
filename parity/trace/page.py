"""A page as a trace stores it: its accessibility tree, a line for each node."""

from pydantic import StrictBool

from parity.base.userfile import Strict


class Page(Strict):
    # The first is the document, with its title. Children are indented below their parent.
    lines: list[str]
    # The uncaught errors since the capture before.
    errors: list[str] = []
    # Over WebDriver, those thrown while a page loads cannot be seen.
    lacks_early_errors: StrictBool = False
    # Since the capture before, the agent hung up on a reply during which something was clicked or pressed.
    hung_up: StrictBool = False
    # The action at which the run stopped. The page is then what showed in place of the capture.
    stopped_at: str | None = None
    # The lines that were still changing when the time to settle was over.
    unsettled: list[int] = []
    # It was still waiting for its server, and no wait had shown that it was ready all the same.
    is_loading: StrictBool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def is_blank(self) -> bool:
        """Roles without a name or text, such as an empty `main` or a canvas, show nothing."""
        return not any('"' in line or ": " in line for line in self.lines[1:])
