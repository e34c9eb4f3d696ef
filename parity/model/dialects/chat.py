"""The dialect of OpenAI Chat Completions, as OpenAI and the many compatible providers speak it."""

from dataclasses import replace

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, chat_input, chat_output, mock_provider
from parity.model.dialects.openai_base import OpenAIDialect, context_length_error, parse_openai_usage
from parity.model.reply import Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply


class Chat(OpenAIDialect):
    name = "chat"

    def handles(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        return chat_input.read_request(path, body)

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        return chat_output.completion(request, reply)

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return chat_output.events(request, reply)

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        choices = []
        usage: Json = {}
        for document in documents:
            choices += document["choices"]
            usage = document.get("usage") or usage
        [finish] = {choice.get("finish_reason") for choice in choices} - {None}
        if finish not in ("stop", "tool_calls", "length"):
            raise ValueError(finish)
        texts = []
        thoughts = []
        call_fragments: list[Json] = []
        for choice in choices:
            message = choice.get("message") or choice.get("delta") or {}
            if message.get("refusal"):
                raise ValueError("refusal")
            texts.append(message.get("content") or "")
            thoughts.append(message.get("reasoning_content") or message.get("reasoning") or "")
            call_fragments += message.get("tool_calls") or []
        return assemble_reply(
            texts=texts,
            thoughts=thoughts,
            calls=_join_call_fragments(call_fragments),
            is_cut_short=finish == "length",
            usage=parse_openai_usage(usage, "prompt_tokens", "completion_tokens"),
        )

    def context_overflow_body(self) -> Json:
        message = (
            f"This model's maximum context length is {mock_provider.CONTEXT_TOKENS} tokens. However, your "
            f"messages resulted in {mock_provider.TOO_MANY_TOKENS} tokens. "
            "Please reduce the length of the messages."
        )
        return context_length_error(message, "messages")


def _join_call_fragments(fragments: list[dict[str, Json]]) -> list[ReplyCall]:
    calls: list[ReplyCall] = []
    # From the index that the provider gives a call to that call's position in `calls`.
    positions: dict[int | None, int] = {}
    for fragment in fragments:
        index = fragment.get("index")
        call_id = fragment.get("id") or ""
        function = fragment["function"]
        # Some providers give every call the same index, or none, and tell the calls apart by id.
        continues_call = index in positions and call_id in ("", calls[positions[index]].id)
        if not continues_call:
            positions[index] = len(calls)
            calls.append(ReplyCall(call_id, function["name"], ""))
        position = positions[index]
        args = calls[position].args + arguments.as_text(function.get("arguments"))
        calls[position] = replace(calls[position], args=args)
    return calls
