"""The log formats that can be imported, one in each file."""

from parity.importers.formats.atif import Atif
from parity.importers.formats.base import Importer
from parity.importers.formats.claude_code import ClaudeCode
from parity.importers.formats.codex import Codex
from parity.importers.formats.gemini_cli import GeminiCli
from parity.importers.formats.langfuse import Langfuse
from parity.importers.formats.langsmith import LangSmith
from parity.importers.formats.otel import OpenTelemetry

IMPORTERS: list[type[Importer]] = [OpenTelemetry, Langfuse, LangSmith, Atif, Codex, ClaudeCode, GeminiCli]
