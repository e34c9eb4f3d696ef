"""Guesses on output shaped like that of Gemini CLI and Qwen Code."""

import json

import jmespath

from parity.compare.facets.shared.findings import Finding
from parity.doctor.guesses import guess_final_text, without_reorderings


def varies(path: str, first: str, second: str) -> Finding:
    return Finding(facet="tool_schemas", level="note", path=path, reference=first, candidate=second)


def events(*texts: str) -> list[object]:
    said = [{"type": "assistant", "message": {"content": [{"text": text}]}} for text in texts]
    return [{"type": "system"}, *said, {"type": "result", "duration_ms": 21, "result": texts[-1]}]


def test_the_answer_is_found_in_an_array_of_events() -> None:
    guess = guess_final_text(json.dumps(events("Hello.")), "Hello.")

    assert guess is not None
    assert jmespath.search(guess["jmespath"], [events("Wait.", 'Say "hi".\nDone.')]) == 'Say "hi".\nDone.'


def test_values_that_only_change_places_get_no_mask() -> None:
    noise = [
        varies("tool_schemas.skill.description", "One of 'plan', 'review'.", "One of 'review', 'plan'."),
        varies("tool_schemas.skill.enum[0]", "plan", "review"),
        varies("tool_schemas.skill.enum[1]", "review", "plan"),
    ]

    assert without_reorderings(noise) == []


def test_a_fresh_value_still_gets_a_mask() -> None:
    noise = [varies("tool_schemas.shell.description", "Session 03aa8e.", "Session 91bc07.")]

    assert without_reorderings(noise) == noise
