"""How a scenario may be changed to suit an agent's own tools, and the record of such a change."""

from typing import Literal

from parity.base.validation import InsidePath, StrictModel
from parity.scenario.conversations import Conversation
from parity.scenario.step import Step

# A tool name for `requires` and for a call. No agent has it, so the agent's own tools always replace it.
ANY_TOOL = "*"
# The name of the request for a session's later turns.
NEXT_TURN = "next"
Spoil = Literal["missing", "wrong-type", "null", "extra", "as-text", "empty", "null-optionals"]


class OwnTools(StrictModel):
    """Which of the reference's tools take the place of a required one that it lacks."""

    use: Literal["any", "each", "all"] = "any"
    """`any` takes one tool for all such calls. `each` repeats the step for each tool, and `all` calls them
    all in that one step."""
    text: str | None = None
    """This text goes into free strings, and into a file that a call names. Without it, each call gets a plain
    word of its own."""
    spoil: Spoil | None = None
    """`missing`, `wrong-type` and `null` spoil the first argument. `extra` adds one, and `as-text` spells all
    as text. `empty` empties all but paths and commands, and `null-optionals` gives null for each optional
    one."""

    short_form = "use"


class Adaptation(StrictModel):
    """The steps and files with which a scenario was played for an agent.

    It is stored with a run or a baseline, so that neither depends on how a later release would adapt.
    """

    # One list of steps for each turn.
    steps: list[list[Step]]
    files: dict[InsidePath, str] = {}
    # A digest of the keys in the scenario and the config that decided the adaptation.
    basis: str = ""
    # These answer guardrails and the like. They come after the scenario's own.
    conversations: dict[str, Conversation] = {}
    # If it is set, each list of steps is a turn with the scenario's prompt, in a session of its own.
    sessions: Literal["new", "restart"] | None = None
    # By its number, each turn that goes on in the session of the turn before, and the request that it sends.
    sends: dict[str, str] = {}
