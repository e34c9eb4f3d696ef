"""Test doubles and tools for unit tests of your own agent. They work with or without pytest."""

from parity.testkit.fakes import CaptureView, EndOfInput, FakeAgent
from parity.testkit.golden_files import golden_json, golden_text
from parity.testkit.memory_screen import MemoryScreen
from parity.testkit.scripted_model import ScriptedModel
from parity.testkit.temp_workspace import TempWorkspace
from parity.testkit.transcript_server import TranscriptServer

__all__ = [
    "CaptureView",
    "EndOfInput",
    "FakeAgent",
    "MemoryScreen",
    "ScriptedModel",
    "TempWorkspace",
    "TranscriptServer",
    "golden_json",
    "golden_text",
]
