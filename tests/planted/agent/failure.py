"""How a tool says that it failed."""


class ToolError(Exception):
    """A failure that the model is told of, and that does not end the run."""
