"""The support example, with Pydantic AI's tracing turned on."""

import os

import tracer  # noqa: F401
from pydantic_ai import Agent, InstrumentationSettings
from service import app  # noqa: F401

Agent.instrument_all(InstrumentationSettings(include_content="NO_CONTENT" not in os.environ))
