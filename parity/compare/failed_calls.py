"""Telling whether a tool call failed, from its error flag or else from the words of its result."""

import re

from parity.trace.model import ToolCall

# A result that reads like a failure, for a dialect with no error flag.
READS_AS_ERROR = re.compile(
    r"(?i)\A\W*(?:error|exception|traceback|failed)\b|(?:execution|tool|command) failed|command not found"
)
# More ways in which frameworks report a tool's exception, and a JSON result that only says there was none.
_REPORTS_EXCEPTION = re.compile(
    r"\A\W*(?:[Aa]n (?:unexpected )?error (?:has )?occurred|[\w.]+(?:Error|Exception)[:(])"
)
_REPORTS_NO_ERROR = re.compile(r"""(?i)\A\W*error["']? ?: ?(?:null|none|false|0\b|""|'')""")


def has_failed(call: ToolCall) -> bool:
    if call.is_error is not None:
        return call.is_error
    start = (call.result or "")[:200]
    if _REPORTS_NO_ERROR.match(start):
        return False
    return bool(READS_AS_ERROR.search(start) or _REPORTS_EXCEPTION.match(start))
