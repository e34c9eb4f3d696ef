"""A chat page on Gradio: a streamed reply, one tool, a Stop button, and a history that outlasts a reload."""

import json

import gradio as gr
from openai import AsyncOpenAI

client = AsyncOpenAI()
WEATHER = {
    "name": "weather",
    "description": "The weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}


def said(message):
    return "".join(part["text"] for part in message["content"])


async def respond(prompt, history):
    messages = [{"role": each["role"], "content": said(each)} for each in history if not each.get("metadata")]
    messages.append({"role": "user", "content": prompt})
    shown = []
    while True:
        async with client.chat.completions.stream(
            model="gpt-4o", messages=messages, tools=[{"type": "function", "function": WEATHER}]
        ) as stream:
            async for event in stream:
                if event.type == "content.delta" and event.snapshot:
                    yield [*shown, gr.ChatMessage(event.snapshot)]
            reply = (await stream.get_final_completion()).choices[0].message
        if not reply.tool_calls:
            return
        messages.append({"role": "assistant", "tool_calls": [call.to_dict() for call in reply.tool_calls]})
        for call in reply.tool_calls:
            result = f"Sunny in {json.loads(call.function.arguments)['city']}, 21 degrees."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            shown.append(gr.ChatMessage(result, metadata={"title": "Used the tool weather"}))
            yield shown


def save(history, was_filled):
    # The chat reports a change before it is first filled, and saving that could wipe the history unread.
    return (history, True) if history or was_filled else gr.skip()


with gr.Blocks(title="Weather chat") as page:
    chatbot = gr.Chatbot(label="Conversation")
    gr.ChatInterface(respond, chatbot=chatbot, submit_btn="Send", stop_btn="Stop")
    saved = gr.BrowserState([], storage_key="history", secret="not a secret")
    # When two queued events overlap as the page loads, Gradio can lose the result of one.
    directly = {"queue": False, "show_progress": "hidden"}
    was_filled = gr.State(False)
    chatbot.change(save, [chatbot, was_filled], [saved, was_filled], **directly)
    page.load(lambda history: history, saved, chatbot, **directly)

page.launch()
