"""From what the scripted model saw to the parts of a trace that describe it."""

from dataclasses import replace
from functools import cache
from itertools import groupby

from parity.base import Json, jsontext
from parity.base.patterns import has_match
from parity.config.agent import AgentTraits
from parity.model.conversation import Item
from parity.model.exchange import Exchange
from parity.run.observe.added_context import ContextSplitter, Instruction, typed_prompts
from parity.run.observe.instruction_layout import LayoutTracker
from parity.run.observe.message_history import History
from parity.scenario.model import Scenario
from parity.scenario.terminal_actions import typed_lines
from parity.trace.masking import Masker
from parity.trace.model import Trace
from parity.trace.request_settings import SettingsTracker

# A shorter text could be in any system prompt.
_SHORTEST_QUOTE = 8


def trace_exchanges(
    exchanges: list[Exchange], scenario: Scenario, agent: AgentTraits, masker: Masker
) -> Trace:
    """Return the trace of the main conversation, with those of the named conversations inside it."""
    # Turns that overlap are traced one after the other, however their requests were mixed.
    ordered = sorted(exchanges, key=lambda exchange: exchange.turn)

    def trace_of(name: str) -> Trace:
        own_exchanges = [exchange for exchange in ordered if exchange.conversation == name]
        return _trace_conversation(own_exchanges, scenario, agent, masker)

    main = trace_of("").model_copy(update={"spelling": masker.value(_spelling(exchanges), "spelling")})
    if not scenario.conversations:
        return main
    only_for_main = dict.fromkeys(["session_node_count", "session_node_source", "provider_refuses"])
    conversations = {}
    refusals = {}
    asked = {exchange.conversation for exchange in exchanges} - {""}
    names = [name for name in scenario.conversations if name in asked]
    for name in names + sorted(asked.difference(names)):
        trace = trace_of(name)
        conversations[name] = trace.model_copy(update=only_for_main)
        for rule, objection in (trace.provider_refuses or {}).items():
            refusals[rule] = f"conversations.{name}.{objection}"
    refusals |= main.provider_refuses or {}
    return main.model_copy(update={"conversations": conversations, "provider_refuses": refusals})


def _spelling(exchanges: list[Exchange]) -> dict[str, Json]:
    """Return the ways in which the requests spell each of their places."""
    found: set[tuple[str, str]] = set()
    for exchange in exchanges:
        if exchange.request:
            found |= exchange.request.spelling
    ways_by_place = groupby(sorted(found), key=lambda pair: pair[0])
    return {place: ", ".join(way for _, way in pairs) for place, pairs in ways_by_place}


def _trace_conversation(
    exchanges: list[Exchange], scenario: Scenario, agent: AgentTraits, masker: Masker
) -> Trace:
    """Return the trace of one conversation.

    It is masked as it is built, so that a clock in a message that is sent again does not count as a rewrite.
    """

    @cache
    def masked(item: Item, facet: str = "requests") -> Item:
        if item.extra:
            item = replace(item, extra=jsontext.canonical(masker.value(jsontext.loads(item.extra), facet)))
        if item.kind == "call":
            return replace(item, text=masker.arguments(item.text))
        if item.kind != "result":
            return replace(item, text=masker.text(item.text, facet))
        is_error = item.is_error
        if is_error is None and agent.tool_error:
            is_error = has_match(agent.tool_error, item.text)
        return replace(item, text=masker.text(item.text, "tool_results"), is_error=is_error)

    prompts = [turn.prompt for turn in scenario.all_turns]
    turns = [exchange.turn for exchange in exchanges]
    if scenario.actions:
        requests = [each.request.items if each.request else [] for each in exchanges]
        prompts, turns = typed_prompts(typed_lines(scenario.actions), requests)
    splitter = ContextSplitter(
        prompts, [step.said or "" for step in scenario.steps], keeps_interruptions=True
    )
    sessions = [turn.session for turn in scenario.all_turns]
    has_sessions = len(set(sessions)) > 1
    refusals: dict[str, str] = {}
    history = History()
    settings = SettingsTracker()
    layouts = LayoutTracker()
    # Requests share their tools while those stay the same, and masking them is slow.
    masked_tools: dict[int, Json] = {}
    for index, exchange in enumerate(exchanges):
        conversation = None
        layout = None
        request = exchange.request
        if request:
            items, instructions = splitter.split(request.items, turns[index])
            if has_sessions:
                # Another user's words are a leak of history, wherever they are put.
                leaks = _leaked_instructions(instructions, scenario, exchange.turn)
                instructions = [each for each in instructions if each not in leaks]
                items = [*(Item("user", each.text) for each in leaks), *items]
            conversation = [masked(item) for item in items]
            instructions = [each._replace(item=masked(each.item, "instructions")) for each in instructions]
            layout = layouts.changed_layout(instructions)
            if id(request.tools) not in masked_tools:
                masked_tools[id(request.tools)] = masker.value(request.tools, "tool_schemas")
            params = {"dialect": exchange.dialect} | request.params
            settings.request = index
            settings.state("instructions", [each.text for each in instructions])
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
            instruction_layout=layout,
        )
        for rule, objection in exchange.objections.items():
            refusals.setdefault(rule, f"requests[{index}]: {masker.text(objection, None)}")
    # The last reply is part of the conversation although no request carries it.
    answered = bool(exchanges) and exchanges[-1].served.is_answer
    defaults: dict[str, Json] = {"instructions": [], "tool_schemas": {}, "request_params": {}}
    setting_fields = defaults | settings.fields()
    return Trace(
        tool_calls=history.tool_calls,
        requests=history.requests,
        session_node_count=history.message_count + (1 if answered else 0),
        session_node_source="conversation",
        provider_refuses=refusals,
        **setting_fields,
    )


def _leaked_instructions(instructions: list[Instruction], scenario: Scenario, turn: int) -> list[Instruction]:
    """Return the instructions that quote a prompt or an answer which only another session had."""
    session = scenario.all_turns[turn].session
    own_texts: list[str] = []
    other_texts: list[str] = []
    for each in scenario.all_turns:
        texts = [each.prompt, *(step.said for step in each.model)]
        collected = own_texts if each.session == session else other_texts
        collected.extend(text for text in texts if text)
    own = "\n".join(own_texts)
    foreign = [text for text in other_texts if text not in own and len(text) >= _SHORTEST_QUOTE]
    return [each for each in instructions if any(quote in each.text for quote in foreign)]
