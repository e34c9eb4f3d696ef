"""From what the scripted model saw to the parts of a trace that describe it."""

from dataclasses import replace
from functools import cache

from parity.base import Json
from parity.base.patterns import finds
from parity.config.agent import Traits
from parity.model.conversation import Item
from parity.model.player import Exchange
from parity.run.observe.added_context import ContextSplitter, typed_prompts
from parity.run.observe.message_history import History
from parity.scenario.model import Scenario
from parity.scenario.terminal import typed_lines
from parity.trace.masking import Masker
from parity.trace.model import Trace
from parity.trace.settings import Settings

# A shorter text could be in any system prompt.
_SHORTEST_QUOTE = 8


def trace_exchanges(exchanges: list[Exchange], scenario: Scenario, agent: Traits, masker: Masker) -> Trace:
    # Turns that overlap are traced one after the other, however their requests were mixed.
    ordered = sorted(exchanges, key=lambda exchange: exchange.turn)
    main, *others = (
        _traced([each for each in ordered if each.conversation == name], scenario, agent, masker)
        for name in ["", *scenario.conversations]
    )
    if not others:
        return main
    held = {name: trace for name, trace in zip(scenario.conversations, others, strict=True) if trace.requests}
    refusals = {
        rule: f"conversations.{name}.{objection}"
        for name, trace in held.items()
        for rule, objection in (trace.provider_refuses or {}).items()
    }
    unused = dict.fromkeys(["session_node_count", "session_node_source", "provider_refuses"])
    conversations = {name: trace.model_copy(update=unused) for name, trace in held.items()}
    return main.model_copy(
        update={"conversations": conversations, "provider_refuses": refusals | (main.provider_refuses or {})}
    )


def _traced(exchanges: list[Exchange], scenario: Scenario, agent: Traits, masker: Masker) -> Trace:
    """Masked as it is built, so that a clock in a message that is sent again does not count as a rewrite."""

    @cache
    def masked(item: Item) -> Item:
        if item.kind == "call":
            return replace(item, text=masker.arguments(item.text))
        if item.kind != "result":
            return replace(item, text=masker.text(item.text, "requests"))
        flag = item.is_error
        if flag is None and agent.tool_error:
            flag = finds(agent.tool_error, item.text)
        return replace(item, text=masker.text(item.text, "tool_results"), is_error=flag)

    prompts, turns = [turn.prompt for turn in scenario.all_turns], [each.turn for each in exchanges]
    if scenario.actions:
        requests = [each.request.items if each.request else [] for each in exchanges]
        prompts, turns = typed_prompts(typed_lines(scenario.actions), requests)
    splitter = ContextSplitter(prompts, [step.said or "" for step in scenario.steps], shows_parting=True)
    sessions = [turn.session for turn in scenario.all_turns]
    has_sessions = len(set(sessions)) > 1
    refusals: dict[str, str] = {}
    history, settings = History(), Settings()
    # Requests share their tools while those stay the same, and masking them is slow.
    masked_tools: dict[int, Json] = {}
    for index, exchange in enumerate(exchanges):
        conversation = None
        if request := exchange.request:
            items, instructions = splitter.split(request.items, turns[index])
            if has_sessions:
                # Another user's words are no mere wording, wherever they are put.
                leaks = _leaks(instructions, scenario, exchange.turn)
                instructions = [text for text in instructions if text not in leaks]
                items = [*(Item("user", text) for text in leaks), *items]
            conversation = [masked(item) for item in items]
            if id(request.tools) not in masked_tools:
                masked_tools[id(request.tools)] = masker.value(request.tools, "tool_schemas")
            params, settings.request = {"dialect": exchange.dialect} | request.params, index
            settings.state("instructions", [masker.text(text, "instructions") for text in instructions])
            settings.state("tool_schemas", masked_tools[id(request.tools)])
            settings.state("request_params", masker.value(params, "request_params"))
            settings.is_first = False
        history.add(
            conversation,
            turn=exchange.turn,
            served=exchange.served,
            waited=exchange.waited,
            empty_replies=request.empty_replies if request else 0,
            session=sessions[exchange.turn] if has_sessions else None,
        )
        for rule, objection in exchange.objections.items():
            refusals.setdefault(rule, f"requests[{index}]: {masker.text(objection, None)}")
    # The last reply is part of the conversation although no request carries it.
    answered = bool(exchanges) and exchanges[-1].served.is_answer
    return Trace(
        tool_calls=history.tool_calls,
        requests=history.requests,
        session_node_count=history.message_count + (1 if answered else 0),
        session_node_source="conversation",
        provider_refuses=refusals,
        **{"instructions": [], "tool_schemas": {}, "request_params": {}} | settings.fields(),
    )


def _leaks(instructions: list[str], scenario: Scenario, turn: int) -> list[str]:
    """Those that quote a prompt or an answer which only another session had."""
    turns = scenario.all_turns
    said = [
        (each.session, text)
        for each in turns
        for text in [each.prompt, *(s.said for s in each.model)]
        if text
    ]
    own = "\n".join(text for session, text in said if session == turns[turn].session)
    foreign = [text for _, text in said if text not in own and len(text) >= _SHORTEST_QUOTE]
    return [text for text in instructions if any(quote in text for quote in foreign)]
