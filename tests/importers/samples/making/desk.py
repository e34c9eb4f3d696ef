"""A small agent on OpenAI's client, under the tracing that its first argument names."""

import json
import sys
import uuid

import openai

tracing, prompt = sys.argv[1:]
client, traced = openai.OpenAI(), lambda kind: lambda function: function
if tracing == "langsmith":
    from langsmith import traceable, wrappers

    client, traced = wrappers.wrap_openai(client), lambda kind: traceable(run_type=kind)
elif tracing == "langfuse":
    from langfuse import observe
    from langfuse.openai import OpenAI

    client, traced = OpenAI(), lambda kind: observe(as_type=kind)
elif tracing != "none":
    import tracer

    if tracing == "openinference":
        from openinference.instrumentation.openai import OpenAIInstrumentor
    else:
        from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    OpenAIInstrumentor().instrument()
    traced = tracer.provider.get_tracer("desk").start_as_current_span
tickets = {}


@traced("tool")
def open_ticket(email):
    tickets[ticket := str(uuid.uuid4())] = email
    return {"id": ticket}


@traced("tool")
def close_ticket(ticket):
    return {"told": tickets.pop(ticket, "nobody")}


@traced("chain")
def answer(prompt):
    tools = [{"type": "function", "function": {"name": name}} for name in ("open_ticket", "close_ticket")]
    messages = [{"role": "system", "content": "You are a help desk."}, {"role": "user", "content": prompt}]
    while True:
        reply = client.chat.completions.create(model="gpt-4.1", messages=messages, tools=tools).choices[0]
        messages.append(reply.message.model_dump(exclude_none=True))
        if not reply.message.tool_calls:
            return reply.message.content
        for call in reply.message.tool_calls:
            result = globals()[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


print(answer(prompt))
