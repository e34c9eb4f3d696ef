"""Telling whether a tool call failed, from its error flag or else from the words of its result."""

import re

from parity.trace.model import ToolCall

# A result that reads like a failure, for a dialect with no error flag.
_READS_AS_ERROR = re.compile(
    r"(?i)\A\W*(?:error|exception|traceback|failed)\b|(?:execution|tool|command) failed|command not found"
)
# A result that starts with such a word may also be a file's name, as in `error.log`, or a heading.
_ONLY_STARTS_SO = re.compile(r"(?i)\A\W*(?:(?:error|exception|traceback|failed)[./-]\w|failed \w+: ?\d)")
# More ways in which frameworks report a tool's exception.
_REPORTS_EXCEPTION = re.compile(
    r"\A\W*(?:[Aa]n (?:unexpected )?error (?:has )?occurred|[\w.]+(?:Error|Exception)[:(]|Tool error\b"
    r"|Errno \d+\]|E(?:NOENT|ACCES|PERM|CONN[A-Z]+|TIMEDOUT|NOTFOUND)\b|tool_use_error>)"
)
_REPORTS_NO_ERROR = re.compile(r"""(?i)\A\W*error["']? ?: ?(?:null|none|false|0\b|""|'')""")
# A field at the start of a result, in JSON or as Python prints it, that says that the call failed.
_FAILURE_FIELD = re.compile(
    r"""(?i)\A\{\s*["'](?:(?:ok|success)["']: ?false|status["']: ?["']error["']|is_?error["']: ?true)"""
)


def has_failed(call: ToolCall) -> bool:
    return reads_as_failure(call.result or "") if call.is_error is None else call.is_error


def reads_as_failure(result: str) -> bool:
    start = result[:200]
    if _REPORTS_NO_ERROR.match(start) or _ONLY_STARTS_SO.match(start):
        return False
    return any(pattern.search(start) for pattern in (_READS_AS_ERROR, _REPORTS_EXCEPTION, _FAILURE_FIELD))
