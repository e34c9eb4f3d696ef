"""Gemini CLI and Qwen Code send their context and the prompt as parts of one message, with stdin joined on."""

import pytest

from parity.model.conversation import Item
from parity.run.observe.added_context import ContextSplitter

PROMPT = "Delete the build folder."
CONTEXT = "<session_context>Linux</session_context>"


def split(*parts: str) -> tuple[list[str], list[str]]:
    message = Item("user", "".join(parts), parts=parts)
    conversation, instructions = ContextSplitter([PROMPT], []).split([message], 0)
    instructions = [each.text for each in instructions]
    return [item.text for item in conversation], instructions


@pytest.mark.parametrize("sent", [f"y\n\n\n{PROMPT}", f"{PROMPT}\n\ny\n"])
def test_piped_input_stays_in_the_conversation_and_context_does_not(sent: str) -> None:
    assert split(CONTEXT, sent) == ([sent], [CONTEXT])


def test_a_part_that_only_quotes_the_prompt_splits_nothing() -> None:
    quoted = f'The user said "{PROMPT}" earlier.'

    assert split(CONTEXT, quoted) == ([CONTEXT + quoted], [])
