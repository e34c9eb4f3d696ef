"""Telling the conversation from the context that an agent adds to it.

Agents put the date, the folder and their rules in system messages, but also in user messages around the
prompt. Those are instructions. Where it is unclear, a message stays in the conversation.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from parity.base.printable_text import counted
from parity.model.conversation import Item

_ATTACHMENT_PLACEHOLDER = re.compile(r"\[\S+ sha256:[0-9a-f]{16}.*\]")


class Instruction(NamedTuple):
    item: Item
    # Where it stands in the conversation, in words. Empty at the start.
    place: str

    @property
    def text(self) -> str:
        return self.item.text


class ContextSplitter:
    def __init__(self, prompts: list[str], replies: list[str], *, keeps_interruptions: bool = False) -> None:
        """With `keeps_interruptions`, context between a call and its result is in the conversation too.

        Cassettes go without it, since stored ones find their requests by what `split` returns.
        """
        self._keeps_interruptions = keeps_interruptions
        self._prompts = prompts
        self._replies = [reply for reply in replies if reply.strip()]
        self._context: set[tuple[str, str]] = set()
        self._conversation: set[tuple[str, str]] = set()
        self._turn = -1

    def split(self, items: list[Item], turn: int) -> tuple[list[Item], list[Instruction]]:
        """Split one request's items into its conversation and its instructions."""
        opens_turn = turn != self._turn
        self._turn = turn
        prompts = self._prompts[: turn + 1]
        pieces = []
        for item in items:
            pieces += self._split_parts(item, prompts)
        new_prompt_indexes = _prompt_indexes(pieces, prompts[-1:]) if opens_turn else []
        first_prompt_index = min(_prompt_indexes(pieces, prompts[:1]) or new_prompt_indexes, default=0)
        interruptions = _between_call_and_result(pieces) if self._keeps_interruptions else set()
        conversation: list[Item] = []
        instructions = []
        for index, item in enumerate(pieces):
            key = item.kind, item.text
            is_known = key in self._conversation or key in self._context
            if item.kind in ("user", "assistant") and not is_known:
                # Text is context only next to the prompt: ahead of it, or in the request that first sends it.
                is_beside_prompt = index < first_prompt_index or (
                    bool(new_prompt_indexes) and item.kind == "user"
                )
                is_prompt = index in new_prompt_indexes
                if is_beside_prompt and not is_prompt and not self._repeats_history(item, turn, opens_turn):
                    self._context.add(key)
                else:
                    self._conversation.add(key)
            if item.kind == "system" or key in self._context:
                instructions.append(Instruction(item, _place_after(conversation)))
                if index in interruptions:
                    conversation.append(Item("user", item.text))
            else:
                conversation.append(item)
        return conversation, list(_number_repeated_attachments(each for each in instructions if each.text))

    def _split_parts(self, item: Item, prompts: list[str]) -> list[Item]:
        """Split a message into its parts if one is the prompt. Otherwise parts are only spelling."""
        # Agents join piped input to one end of the prompt.
        ends = tuple(prompt for prompt in prompts if prompt)
        has_prompt = any(
            part in prompts or part.startswith(ends) or part.endswith(ends) for part in item.parts
        )
        if item.kind != "user" or item.text in prompts or not has_prompt:
            return [replace(item, parts=())] if item.parts else [item]
        return [replace(item, text=part, parts=()) for part in item.parts if part]

    def _repeats_history(self, item: Item, turn: int, opens_turn: bool) -> bool:
        """Return whether the item is history in another form, such as a summary."""
        if turn == 0 and opens_turn:
            return False
        return any(text in item.text for text in [*self._prompts[:turn], *self._replies])


def _place_after(conversation: list[Item]) -> str:
    """Describe the place that follows `conversation`. A reply's items are not counted, as dialects differ."""
    kinds = Counter(item.kind for item in conversation)
    passed = []
    if kinds["user"]:
        passed.append(counted(kinds["user"], "user message"))
    if kinds["result"]:
        passed.append(counted(kinds["result"], "result"))
    if conversation and conversation[-1].kind not in ("user", "result"):
        passed.append("a reply")
    return f"after {' and '.join(passed)}" if passed else ""


def _between_call_and_result(items: list[Item]) -> set[int]:
    called: dict[str, int] = {}
    between: set[int] = set()
    for index, item in enumerate(items):
        if item.kind == "call":
            called[item.call_id] = index
        elif item.kind == "result":
            between.update(range(called.pop(item.call_id, index), index))
    return between


def _number_repeated_attachments(instructions: Iterable[Instruction]) -> Iterator[Instruction]:
    """Yield the instructions, with a number on each repeat of an attachment.

    An attachment that is sent with two prompts is thus two instructions, where any other text is one.
    """
    counts = Counter[str]()
    for instruction in instructions:
        text = instruction.text
        counts[text] += 1
        if counts[text] > 1 and _ATTACHMENT_PLACEHOLDER.fullmatch(text):
            numbered = f'{text[:-1]} {{"time":{counts[text]}}}]'
            instruction = instruction._replace(item=replace(instruction.item, text=numbered))
        yield instruction


def typed_prompts(typed: list[str], requests: list[list[Item]]) -> tuple[list[str], list[int]]:
    """Split a typed session into turns. Return the lines that reached the model, and each request's turn."""
    prompts: list[str] = []
    turns: list[int] = []
    seen: set[Item] = set()
    for items in requests:
        new = [item for item in items if item.kind == "user" and item not in seen]
        seen.update(new)
        prompts += [line for line in dict.fromkeys(typed) if any(_contains_line(item, line) for item in new)]
        # An empty prompt is found in every message, so all of them stay in the conversation.
        if items and not prompts:
            prompts = [""]
        turns.append(max(len(prompts) - 1, 0))
    return prompts, turns


def _contains_line(item: Item, line: str) -> bool:
    if " " in line:
        return line in item.text
    # An answer to a menu, such as `y`, would be found inside any text, so one word must match whole.
    return any(text.strip() == line for text in [item.text, *item.parts])


def _prompt_indexes(items: list[Item], prompts: list[str]) -> list[int]:
    """Return the indexes of the user messages that equal a prompt, or else of those containing one."""
    users = [(index, item.text) for index, item in enumerate(items) if item.kind == "user"]
    exact = [index for index, text in users if text in prompts]
    return exact or [index for index, text in users if any(prompt in text for prompt in prompts)]
