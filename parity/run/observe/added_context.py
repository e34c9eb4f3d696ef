"""Telling the conversation from the context that an agent adds to it.

Agents put the date, the folder and their rules in system messages, but also in user messages around the
prompt. Those are instructions. Where it is unclear, a message stays in the conversation, which is stricter.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from parity.model.conversation import Item

_STAND_IN = re.compile(r"\[\S+ sha256:[0-9a-f]{16}.*\]")


class ContextSplitter:
    def __init__(self, prompts: list[str], replies: list[str], *, shows_parting: bool = False) -> None:
        """With `shows_parting`, context that parts a call from its result is in the conversation too.

        Cassettes go without it, since stored ones find their requests by what this gives.
        """
        self._shows_parting = shows_parting
        self._prompts = prompts
        self._replies = [reply for reply in replies if reply.strip()]
        self._context: set[tuple[str, str]] = set()
        self._conversation: set[tuple[str, str]] = set()
        self._turn = -1

    def split(self, items: list[Item], turn: int) -> tuple[list[Item], list[str]]:
        """One request's conversation, and its instructions."""
        opens_turn, self._turn = turn != self._turn, turn
        prompts = self._prompts[: turn + 1]
        items = [piece for item in items for piece in self._pieces(item, prompts)]
        asked = _carriers(items, prompts[-1:]) if opens_turn else []
        first_prompt = min(_carriers(items, prompts[:1]) or asked, default=0)
        # Other text is context only next to the prompt: ahead of it, or in the request that first sends it.
        conversation, instructions = [], []
        parting = _between_call_and_result(items) if self._shows_parting else set()
        for index, item in enumerate(items):
            key = item.kind, item.text
            if (
                item.kind in ("user", "assistant")
                and key not in self._conversation
                and key not in self._context
            ):
                beside_prompt = index < first_prompt or (bool(asked) and item.kind == "user")
                is_context = (
                    beside_prompt and index not in asked and not self._retells(item, turn, opens_turn)
                )
                (self._context if is_context else self._conversation).add(key)
            if item.kind == "system" or key in self._context:
                instructions.append(item.text)
                conversation += [Item("user", item.text)] if index in parting else []
            else:
                conversation.append(item)
        return conversation, [*_counted(text for text in instructions if text)]

    def _pieces(self, item: Item, prompts: list[str]) -> list[Item]:
        """Parts are only spelling, unless one of them is the prompt and the others are context."""
        # Agents join piped input to one end of the prompt.
        ends = tuple(prompt for prompt in prompts if prompt)
        has_prompt = any(
            part in prompts or part.startswith(ends) or part.endswith(ends) for part in item.parts
        )
        if item.kind != "user" or item.text in prompts or not has_prompt:
            return [replace(item, parts=())] if item.parts else [item]
        return [replace(item, text=part, parts=()) for part in item.parts if part]

    def _retells(self, item: Item, turn: int, opens_turn: bool) -> bool:
        """Whether it is history in another form, such as a summary."""
        if turn == 0 and opens_turn:
            return False
        return any(said in item.text for said in [*self._prompts[:turn], *self._replies])


def _between_call_and_result(items: list[Item]) -> set[int]:
    called: dict[str, int] = {}
    between: set[int] = set()
    for index, item in enumerate(items):
        if item.kind == "call":
            called[item.call_id] = index
        elif item.kind == "result":
            between.update(range(called.pop(item.call_id, index), index))
    return between


def _counted(instructions: Iterable[str]) -> Iterator[str]:
    """An instruction that is given twice is one, but an attachment that is sent with two prompts is two."""
    times = Counter[str]()
    for text in instructions:
        times[text] += 1
        is_repeat = times[text] > 1 and _STAND_IN.fullmatch(text)
        yield f'{text[:-1]} {{"time":{times[text]}}}]' if is_repeat else text


def typed_prompts(typed: list[str], requests: list[list[Item]]) -> tuple[list[str], list[int]]:
    """A typed session as turns: the lines that reached the model, and each request's turn."""
    prompts: list[str] = []
    turns: list[int] = []
    seen: set[Item] = set()
    for items in requests:
        new = [item for item in items if item.kind == "user" and item not in seen]
        seen.update(new)
        prompts += [line for line in dict.fromkeys(typed) if any(_holds(item, line) for item in new)]
        # An empty prompt is found in every message, so all of them stay in the conversation.
        if items and not prompts:
            prompts = [""]
        turns.append(max(len(prompts) - 1, 0))
    return prompts, turns


def _holds(item: Item, line: str) -> bool:
    """An answer to a menu, such as `y`, would be found inside any text."""
    return line in item.text if " " in line else line in map(str.strip, [item.text, *item.parts])


def _carriers(items: list[Item], prompts: list[str]) -> list[int]:
    """The user messages that are the prompt, or failing that, those that hold it."""
    users = [(index, item.text) for index, item in enumerate(items) if item.kind == "user"]
    exact = [index for index, text in users if text in prompts]
    return exact or [index for index, text in users if any(prompt in text for prompt in prompts)]
