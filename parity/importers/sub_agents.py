"""Groups a session's sub-agents into a scenario's conversations, each with the `when` that selects it."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from parity.base.word_diff import literal_regex
from parity.importers.session import LoggedSession, LoggedTurn, SubAgent

# Words with a digit or a slash may be different in each run, so no pattern includes them.
_LINE_END_OR_VOLATILE_WORD = re.compile(r"\n|\S*[\d/]\S*")
# Whole words, up to 59 characters.
_PHRASE = re.compile(r"\S.{0,58}(?<! )(?= |$)")
_SHORT_PHRASE = 12
_MAX_WHOLE_TEXT = 500


class SubAgentConversation(NamedTuple):
    # Patterns for the "system" and the "prompt" of a request.
    when: dict[str, str]
    turns: list[LoggedTurn]


def sub_agent_conversations(session: LoggedSession) -> dict[str, SubAgentConversation]:
    """Return the conversations by name, and add a gap to the session for a sub-agent that none can select."""
    system_counts = Counter(sub_agent.system for sub_agent in session.sub_agents)
    groups: dict[tuple[tuple[str, str], ...], list[SubAgent]] = {}
    for sub_agent in session.sub_agents:
        when = _conditions_for(sub_agent, session, system_counts)
        if when:
            groups.setdefault(tuple(when.items()), []).append(sub_agent)
        else:
            session.gaps.append("A sub-agent's requests cannot be told from the others, and are left out.")

    name_counts: Counter[str] = Counter()
    conversations = {}
    # The first conversation that fits a request answers it, so those with more conditions go first.
    for conditions in sorted(groups, key=len, reverse=True):
        sub_agents = groups[conditions]
        name = re.sub(r"^[^a-z]+|[^a-z0-9_]", "", sub_agents[0].name.lower())[:30] or "helper"
        name_counts[name] += 1
        if name_counts[name] > 1:
            name = f"{name}-{name_counts[name]}"
        turns = [sub_agent.turn for sub_agent in sub_agents]
        conversations[name] = SubAgentConversation(dict(conditions), turns)
    return conversations


def _conditions_for(
    sub_agent: SubAgent, session: LoggedSession, system_counts: Counter[str]
) -> dict[str, str]:
    """Return the patterns that select this sub-agent. The prompt is used only if the instructions fail to."""
    when = {}
    other_systems = [session.system, *(system_counts.keys() - {sub_agent.system})]
    system_pattern = _distinguishing_pattern(sub_agent.system, other_systems)
    if system_pattern:
        when["system"] = system_pattern
        if system_counts[sub_agent.system] == 1:
            return when
    other_prompts = {turn.prompt for turn in session.all_turns} - {sub_agent.turn.prompt}
    if not system_pattern:
        # The prompt is the only condition, so it must not select the main agent even if the two are equal.
        other_prompts |= {turn.prompt for turn in session.turns}
    prompt_pattern = _distinguishing_pattern(sub_agent.turn.prompt, other_prompts)
    if prompt_pattern:
        when["prompt"] = prompt_pattern
    return when


def _distinguishing_pattern(text: str, others: Collection[str]) -> str | None:
    """Return a regex for a few words that are in `text` and in none of the `others`."""
    phrases: list[str] = []
    for piece in _LINE_END_OR_VOLATILE_WORD.split(text):
        phrases += _PHRASE.findall(piece.strip())
    # Short phrases are tried after the others, and the whole text last.
    phrases.sort(key=lambda phrase: len(phrase) < _SHORT_PHRASE)
    if 0 < len(text) < _MAX_WHOLE_TEXT:
        phrases.append(text)
    for phrase in phrases:
        if not any(phrase in other for other in others):
            return literal_regex(phrase)
    return None
