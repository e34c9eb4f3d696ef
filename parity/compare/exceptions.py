"""The table of differences that do not fail, each with its reason. Any other difference fails.

The manual's table is made from this one, and the tests change every field of real requests to check it.
"""

from enum import Enum
from typing import Literal


class Allowed(Enum):
    """A kind of difference that is shown as a note, or that is no difference at all."""

    def __init__(self, level: Literal["equal", "note"], what: str, reason: str) -> None:
        self.level = level
        self.what = what
        self.reason = reason

    JSON_FORM = (
        "equal",
        "The spacing, key order and number forms of JSON, and Gemini's camelCase against snake_case",
        "The receiver parses both to the same value.",
    )
    VOLATILE_VALUE = (
        "equal",
        "Times, measured durations, random ids and the run's folders",
        "They differ between two runs of one agent. Each has [a placeholder](traces.md#normalizing).",
    )
    CALL_ID = (
        "equal",
        "The id of a call or an item, as long as each result still finds its call",
        "Agents make up their own ids.",
    )
    STORED_REASONING = (
        "equal",
        "Reasoning that is sent back whole, or only by its signature or id",
        "The provider gets the text from either.",
    )
    RACING_EVENTS = (
        "equal",
        "The order of those events of an HTTP agent that the reference's own runs send in either order",
        "The reference does not decide that order either.",
    )
    TOOL_ORDER = (
        "equal",
        "The order of tools, and of `required`, `enum` and `anyOf` in a schema",
        "Each is a set, and libraries list it as it comes.",
    )
    SCHEMA_LABEL = (
        "equal",
        "`title`, `$schema` and `$id` in a schema",
        "Libraries make them up from the names in the code.",
    )
    SCHEMA_FORM = (
        "equal",
        "`$ref` against inline, a definition that nothing refers to, `const` against an `enum` of one, "
        "the ways to allow null, a keyword at its default, and Zod's bounds of a safe integer",
        "Both schemas allow the same values and have the same descriptions.",
    )
    IMPLIED_FIELD = (
        "equal",
        "A `type` or `role` that is left out where it is implied, and the `role` of a `systemInstruction`",
        "It can have only one meaning. Where the provider requires it, [its rules](provider-rules.md) fail.",
    )
    TRACEBACK_WORDING = (
        "equal",
        "The message of a traceback that both agents print, and between two runtimes also its class",
        "Each library and language words an error in its own way.",
    )
    HANG_UP_ERROR = (
        "equal",
        "A traceback of `BrokenPipeError` against one of `ConnectionResetError`",
        "When the other end has hung up, timing decides which of them a write raises.",
    )
    PROVIDER_READ = (
        "equal",
        "Reading from the provider, as with a list of models or a count of tokens, creating an empty "
        "conversation, and how writes to a conversation are batched",
        "The provider ends up holding the same.",
    )
    WARM_UP = (
        "equal",
        "A warm-up's tools and settings, and those of its messages that a request for a reply also holds",
        "It generates nothing, and only fills a cache.",
    )
    WEBSOCKET_HEADER = (
        "equal",
        "The keys of Codex's `client_metadata` that stand for HTTP headers on a WebSocket",
        "Over HTTP they are a client's own headers.",
    )
    CONNECTION_HEADER = (
        "equal",
        "A service call's headers of the connection, such as `content-length`, `accept-encoding` and "
        "`proxy-*`, and a `content-type` with no body",
        "The HTTP library writes them, and the service's code gets the same request.",
    )
    LIBRARY_HEADER = (
        "equal",
        "A service call's `user-agent`, `sec-fetch-*` and `x-stainless-*`, an `accept` that takes JSON or "
        "anything, a UTF-8 `charset` and a multipart boundary",
        "Each HTTP library has its own, which the agent's author did not choose.",
    )
    TRACING_HEADER = (
        "equal",
        "`traceparent`, `baggage` and their kin, in a service call's headers or MCP's `_meta`",
        "They hold ids that are new in each run, and only a tracing system reads them.",
    )
    FIELD_ORDER = (
        "equal",
        "The order of differently named fields in a query or a form, and their percent-encoding",
        "Services read them by name. The order of a repeated field's values counts.",
    )
    MCP_PLUMBING = (
        "equal",
        "MCP's transport, handshake, listings, pings, log level, progress tokens and protocol headers",
        "The client's library decides them. What the model is offered as a result is compared.",
    )
    INPUT_BATCHING = (
        "equal",
        "How texts to embed or moderate are batched or split into parts, and the encoding of the vectors",
        "Each text gets the same answer either way.",
    )
    CLOCK_ERROR = (
        "equal",
        "Two steady durations within 25 ms or one step of a stopwatch, and two times whose offsets the "
        "length of a run can explain",
        "A stopwatch or a clock can give both. See [chosen durations and "
        "expiries](../how-to/services.md#durations-and-expiries).",
    )
    SCHEMA_NAME = (
        "equal",
        "In a database: the order of rows and columns, the names of indexes and constraints, a unique index"
        " against a unique constraint, and the spacing of SQL",
        "Migration tools choose these, and a query that names its columns gets the same.",
    )
    DATABASE_STORAGE = (
        "equal",
        "In a database: statistics, temporary objects, SQLite's journal mode and page size, and reads and "
        "writes that leave nothing behind",
        "No later reader can see them.",
    )
    REDIS_BOOKKEEPING = (
        "equal",
        "In Redis: a stream's ids that are the time, consumers with nothing pending, a script that was run,"
        " and the seconds of an expiry past one hour",
        "They follow from the clock, the process or the client's library. The effects are compared.",
    )
    ACP_IDENTITY = (
        "equal",
        "In ACP: ids, `_meta`, `agentInfo`, the order of options, and a capability that is false or absent",
        "Ids are made up, the protocol forbids assumptions about `_meta`, and a name or version is bound to"
        " differ.",
    )
    ACP_TIMING = (
        "equal",
        "In ACP: how text is cut into chunks, which update carries a field, the order between kinds of "
        "updates, and updates between turns other than commands, modes and options",
        "They depend on timing, and the editor ends up showing the same.",
    )

    DIALECT = (
        "note",
        "The dialect, with the signatures, citation fields and wrappers that only one dialect has",
        "Settings and messages are compared by what they ask for. Mind that Responses, unlike Chat, stores "
        "requests and makes tools strict unless it is told otherwise.",
    )
    TRANSPORT = (
        "note",
        "Streaming, a WebSocket, and history that is sent whole or stored at the provider",
        "The model is given the same either way.",
    )
    CONTENT_FORM = (
        "note",
        "Content as a string or as parts, `system` against `developer`, and the name of the output limit",
        "The model is given the same either way.",
    )
    BLANK_FIELD = (
        "note",
        "A field that is null or absent, and content or a list of calls that is empty or absent",
        "Providers read them alike, though a compatible one may refuse one form.",
    )
    ECHOED_FIELD = (
        "note",
        "An item's `id` and `status`, a call's `index`, and the tool's name on its result, sent or left out",
        "They repeat what the provider knows. A wrong name fails.",
    )
    SPELLED_DEFAULT = (
        "note",
        "A setting that is spelled out at its default, such as `n: 1` or `tool_choice: auto`",
        "The provider documents that default for every model. `top_p` and `thinking` have no such default.",
    )
    FORCED_BY_DIALECT = (
        "note",
        "Between two dialects: the way to ask for caching, the `max_tokens` that Anthropic requires, and a "
        "`store: false` or an output schema's `strict` that only one of them needs",
        "A port has no choice in these.",
    )
    OUTPUT_SCHEMA_NAME = (
        "note",
        "The name of an output schema",
        "Libraries make it up, as they do a title.",
    )
    SESSION_LABEL = (
        "note",
        "The value of `prompt_cache_key`, and a hexadecimal id of ten digits or more in `user`, "
        "`safety_identifier`, `metadata` or `labels`",
        "Agents make these anew for each session, and the model never sees them. Losing the field fails.",
    )
    IDLE_CHANGE = (
        "note",
        "A change in a later request that leaves the two agents' settings alike at every step",
        "The model is given the same at each step of the script.",
    )
    CLIENT_HEADER = (
        "note",
        "The start of the path of a request for a reply, and a header or query field that no provider acts "
        "on",
        "The path follows from the scripted model's address. Of the others only the name is kept, since the "
        "value may be a key. An HTTP library's own headers are left out.",
    )
    RESPELLED_RESULT = (
        "note",
        "A tool result that is the same one-line JSON in other spacing",
        "Each language prints an object in its own way.",
    )
    MOVED_LIBRARY_CODE = (
        "note",
        "In a stack trace within a tool result, the line in a library of the agent's, and in Node its file",
        "They move with each release of the library. The error, the functions and their order are compared.",
    )
    ONE_SIDED_EVIDENCE = (
        "note",
        "An error flag or a wait that only one trace can show",
        "There is nothing to compare it with.",
    )
    CONCURRENCY = (
        "note",
        "Work that one agent does at the same time, and the other in turn",
        "What overlaps in one run depends on timing.",
    )
    LOST_TRACEBACK = (
        "note",
        "A traceback that only the reference prints",
        "How each run ended is compared apart from it.",
    )
    PART_OF_A_FAILURE = (
        "note",
        "The traceback of a run that ends otherwise, and the settings of a request that only one agent sent",
        "The ending or the request already fails. If you waive that, these fail in its place.",
    )
