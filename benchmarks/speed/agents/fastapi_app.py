"""The order desk of pydantic_ai_agent.py as a service, which keeps each session's history in memory."""

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic_ai_agent import desk

app = FastAPI()
histories = {}


class Question(BaseModel):
    session: str
    message: str


@app.post("/chat")
async def chat(question: Question):
    result = await desk.run(question.message, message_history=histories.get(question.session))
    histories[question.session] = result.all_messages()
    return {"reply": result.output}
