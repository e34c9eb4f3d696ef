"""Mutators that put the code's texts and numbers into arguments, files, services and what a user types."""

import copy
import re
from collections.abc import Iterator
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.generate import dictionary
from parity.generate.argument_purposes import WORDS, purpose_of
from parity.generate.code_words import CodeWords
from parity.generate.material import Material, NoPlace
from parity.generate.mutant import Mutant, PlainStep, calls_of, parts_of
from parity.generate.pair import may_take_over_the_run
from parity.generate.schema_values import ModelValues
from parity.scenario.enums import OWN_PREFIX

# A text may be made as long as a number of the code's, up to this.
_LONGEST_TEXT = 100_000
_SHORTEST_LIMIT = 8
_FILE_NAME = re.compile(r"\w[\w-]*\.(md|txt)")
_BRACKETS = (("[", "]"), ("{", "}"), ("<", ">"), ("*", "*"))
_SIGILS = ("", "/", "#", "%", "@")
_MOST_ANSWERS = 4
_SHARE_OF_JSON_PROMPTS = 0.2
# Agents commonly stop at 10 rounds.
_WORDS_AT_ONCE = 5
# How models write a structured answer as text.
_ANSWER_FORMS = ("{0}", "{0}", "```json\n{0}\n```", "Here it is: {0}", "{0}\n{0}")


class _Slot(NamedTuple):
    """Where a plain value stands."""

    holder: Json
    key: str | int
    # The nearest key above it.
    name: str


def change_argument(mutant: Mutant, material: Material) -> None:
    change_argument_in(mutant.replies, material)


def change_argument_in(steps: list[PlainStep], material: Material) -> None:
    _change(material.pick(_argument_slots(steps, material)), material)


def try_words(mutant: Mutant, material: Material) -> None:
    """Repeat a call with the dictionary's next words in one argument. Each argument gets them all in turn."""
    step = material.pick([step for step in mutant.replies if _argument_slots([step], material)])
    slots = _argument_slots([step], material)
    index = material.pick(range(len(slots)))
    holder, key, name = slots[index]
    if isinstance(holder[key], bool):
        raise NoPlace
    is_text = isinstance(holder[key], str)
    code = _words(material)
    sources = {"near": code.near, "far": code.far, "shown": code.shown}
    source = material.pick(["near", "near", *sources])
    words = sources[source]
    options = words.plain_texts if is_text else words.numbers
    deck = (source, is_text, name, *(call["tool"] for call in calls_of(step)))
    copies = []
    for _ in range(min(_WORDS_AT_ONCE, len(options))):
        copies.append(copy.deepcopy(step))
        slot = _argument_slots(copies[-1:], material)[index]
        slot.holder[slot.key] = material.deal(deck, lambda: options)
    mutant.insert_before(step, copies)


def _argument_slots(steps: list[PlainStep], material: Material) -> list[_Slot]:
    slots = []
    shell = material.toolbox.with_role("bash")
    for call in (call for step in steps for call in calls_of(step)):
        tool = call["tool"]
        if not (may_take_over_the_run(tool) or (shell and tool == shell.name)):
            chosen_by_user = material.toolbox.values.get(tool, {})
            slots += [each for each in _slots(call.get("args"), "") if each.name not in chosen_by_user]
    # A path, a command or an address stays what it is.
    return [each for each in slots if purpose_of(each.name) == "text"]


def change_service_reply(mutant: Mutant, material: Material) -> None:
    routes = [each for each in mutant.settings.get("services", {}).values() if isinstance(each, dict)]
    reply = material.pick([reply for each in routes for replies in each.values() for reply in replies])
    slots = [each for each in _slots(reply, "") if each.holder is not reply or each.key in ("text", "json")]
    _change(material.pick([each for each in slots if each.holder is not reply.get("headers")]), material)


def change_file(mutant: Mutant, material: Material) -> None:
    file = mutant.files[material.pick(_generated_files(mutant))]
    if "text" not in file:
        raise NoPlace
    file["text"] = _other_text(file["text"], material)


def rename_file(mutant: Mutant, material: Material) -> None:
    name = material.pick(_generated_files(mutant))
    slots = [each for step in mutant.replies for call in calls_of(step) for each in _slots(call, "")]
    naming = [each for each in slots if each.holder[each.key] == name]
    word = _words(material).plain_text(material.chance)
    # A command that names the file would not find it.
    is_named_elsewhere = jsontext.dumps(mutant.turns).count(jsontext.dumps(name)[1:-1]) > len(naming)
    if not (naming and word) or is_named_elsewhere or "\n" in word:
        raise NoPlace
    new_name = material.pick([word + name, name + word, name.replace(".", f"{word}.")])
    mutant.files[new_name] = mutant.files.pop(name)
    for slot in naming:
        slot.holder[slot.key] = new_name


def add_instructions(mutant: Mutant, material: Material) -> None:
    named_in_change = filter(_FILE_NAME.fullmatch, _words(material).near.plain_texts)
    for name in (*dictionary.INSTRUCTION_FILES, *named_in_change):
        if material.chance.random() < 0.5:
            mutant.files.setdefault(name, {"text": _other_text("alpha\n", material)})


def change_console_answers(mutant: Mutant, material: Material) -> None:
    turn = material.pick([turn for turn in mutant.turns if any(map(calls_of, turn["model"]))])
    word = _words(material).plain_text(material.chance) or ""
    options = [*dictionary.CONSOLE_ANSWERS, *filter(str.isalnum, [word])]
    turn["stdin"] = material.chance.choices(options, k=_MOST_ANSWERS)


def change_structured_answer(mutant: Mutant, material: Material) -> None:
    """Give an answer that is nearly right, or one that is right in another form than was asked for."""
    assert material.output is not None
    schema, tool = material.output.schema, material.output.tool
    value = ModelValues(schema, material.text()).make(schema)
    if isinstance(value, dict) and value and material.chance.random() < 0.4:
        key = material.pick(list(value))
        without_key = {name: each for name, each in value.items() if name != key}
        value = material.pick([without_key, value | {key: None}, value | {"extra": 1}])
    answer = jsontext.dumps(value)
    parts = parts_of(material.pick(mutant.replies))
    parts[:] = [part for part in parts if "text" not in part]
    if tool and material.chance.random() < 0.5:
        parts.append({"call": {"tool": tool, "raw_args": answer}})
    else:
        text = material.pick(_ANSWER_FORMS).format(answer)
        parts.append({"text": text})
        if text != answer:
            mutant.settings.pop("fit_answers", None)


def change_prompt(mutant: Mutant, material: Material) -> None:
    turn = mutant.turn_of(material.pick(mutant.open_steps))
    if not turn["prompt"]:
        raise NoPlace
    if material.chance.random() < _SHARE_OF_JSON_PROMPTS:
        turn["prompt"] = material.deal("prompts", lambda: dictionary.JSON_PROMPTS)
        return
    word = _markup(material) if material.words and material.chance.random() < 0.5 else material.text()
    # A prompt that starts with a sign may be read as an option, or as a command of the agent's own.
    turn["prompt"] = word if word[:1].isalnum() and material.chance.random() < 0.5 else f"Go {word}"


def _markup(material: Material) -> str:
    """Return text that a console or a template may take for tags of its own."""
    depth = material.chance.randint(1, 2)
    tags = [
        start * depth + material.pick(_SIGILS) + material.pick(WORDS) + end * depth
        for start, end in _BRACKETS
    ]
    return " ".join(tags)


def _generated_files(mutant: Mutant) -> list[str]:
    """A setup may need any other file as it is."""
    return [name for name in mutant.files if OWN_PREFIX in name or "setup" not in mutant.settings]


def _words(material: Material) -> CodeWords:
    assert material.words is not None
    return material.words


def _slots(value: Json, name: str) -> Iterator[_Slot]:
    entries = (
        value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else [])
    )
    for key, inner in entries:
        inner_name = key if isinstance(key, str) else name
        if isinstance(inner, dict | list):
            yield from _slots(inner, inner_name)
        elif inner is not None:
            yield _Slot(value, key, inner_name)


def _change(slot: _Slot, material: Material) -> None:
    old = slot.holder[slot.key]
    if isinstance(old, bool):
        slot.holder[slot.key] = not old
    elif isinstance(old, str):
        slot.holder[slot.key] = _other_text(old, material)
    else:
        number = _words(material).number(material.chance)
        slot.holder[slot.key] = material.pick([0, -1, 1000]) if number is None else number


def _other_text(old: str, material: Material) -> str:
    words = _words(material)
    word = words.plain_text(material.chance) or material.fixed_text()
    options = [word, word, word, word + old, old + word, material.fixed_text()]
    length = words.whole_number(material.chance, _SHORTEST_LIMIT, _LONGEST_TEXT)
    if length:
        options += [str(length), "z" * length]
    return str(material.pick(options))
