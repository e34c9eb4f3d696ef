"""Finds the credentials in a logged text. Scenarios get shared, so a doubtful value counts as a secret."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from parity.base.secret_detection import NOT_A_SECRET, assigned_spans, is_secret_name, known_format_spans

_SECRET_NAME = (
    r"(?i:(?:api|access|secret|private|auth|account|signing)[_-]?key|key_base|token|secret|credential)"
)
_PASSWORD = r"(?i:passw(?:or)?d|passphrase|_pwd|_pass)"
_SECRET_OR_PASSWORD = f"(?:{_SECRET_NAME}|{_PASSWORD})"
# A shell word, quoted or bare. One that starts with `$` names a variable, and is no secret.
_SHELL_WORD = r"""(?:'([^'\n]+)'|"([^"$\n][^"\n]*)"|([^\s'"$-][^\s'";|&]*))"""
# Further arguments of the same command, up to the start of a word.
_MORE_ARGS = r"(?:\\\n|[^\n|;&]){0,1000}?(?<=\s)"
# Each group that matches is a credential.
_CREDENTIAL_PATTERNS = [
    re.compile(pattern, re.ASCII | re.MULTILINE)
    for pattern in (
        r"\b((?:[spr]k[-_]|npm_|lsv2_)(?=[\w-]{0,200}[\dA-Z])[\w-]{16,})",
        # In prose, code and settings.
        rf"{_SECRET_NAME}[\"']?(?: ?[:=] ?| is )[\"']?"
        rf"((?=[\w.+/=-]{{0,200}}\d)[\w+/=-]{{8,}}+(?:\.[\w+/=-]++)*+)(?![(\[])",
        rf"{_PASSWORD}[\"']?(?: ?[:=] ?|, )[\"'](?![^\"'\n]*[Pp]assword )"
        rf"([^\"'\s${{<][^\"'\n]{{3,200}})[\"']",
        rf"{_PASSWORD}(?:=|: | is )((?=\S{{0,200}}\d)[^\s\"'${{<(\[]{{4,200}}+)(?![(\[])",
        r"(?:PASS(?:WO?R?D)?|_PWD|SECRET|TOKEN|_KEY)=([^\s\"'${<(\[]{4,200}+)(?![(\[])",
        r"(?i:authorization|x-[\w-]{0,40}(?:key|token|auth))[\"']?: ?[\"']?(?:[A-Za-z]+ )?([\w.~+/=:-]{8,})",
        # In YAML, SQL and .netrc.
        rf"{_PASSWORD}: ((?=\S*\d)[^\s\"'${{<(\[][^\n#=,(]*[^\s#=,(])$",
        rf"{_SECRET_OR_PASSWORD}(?:: [>|][+-]?\r?\n *|[\"']?\r?\n +value: ){_SHELL_WORD}",
        r"(?i:with password|identified by) '([^'\n]+)'",
        r"\bmachine \S+\s+login \S+\s+password (\S+)",
        # In commands.
        rf"\b(?:mysql\w*|mariadb[\w-]*) {_MORE_ARGS}-p{_SHELL_WORD}",
        rf"\b(?:sshpass|(?:docker|podman) login) {_MORE_ARGS}-p ?{_SHELL_WORD}",
        rf"\bredis-cli {_MORE_ARGS}-a {_SHELL_WORD}",
        rf" --(?:[a-z]+-|require)?(?:password|pass|token|secret|api-key)[ =]{_SHELL_WORD}",
        rf"\b(?:curl|wget|https?) {_MORE_ARGS}(?:-[A-Za-z]*[uU] ?|--(?:proxy-)?user[ =]|-a |--auth[ =])"
        r"""(?:'[^':\n]*:([^'\n]+)'|"[^":\n]*:([^"$\n][^"\n]*)"|"""
        r"""[^\s'":]*:([^\s'"$][^\s'";|&]*)|([\w-]{12,}):(?!\S))""",
    )
]
_COOKIES = re.compile(rf"""(?i)(?:cookie["']?: ?|\bcurl {_MORE_ARGS}(?:-b|--cookie)[ =])["']?([^\n"']+)""")
_COOKIE_VALUE = re.compile(r"(?i)(?<![\w-])(?!path=|domain=|expires=|max-age=|samesite=)[\w.-]+=([^;\s]{4,})")
# These detectors of detect-secrets match what is no secret, or only a part of one.
_SKIPPED_DETECTORS = ("Public IP (ipv4)", "Private Key", "NPM tokens", "Basic Auth Credentials")

# A line such as `NAME=value`. It may start with a line number, or with a file's name as grep prints it.
_ASSIGNMENT_LINE = re.compile(
    r"(?m)^(?:[ \t]*\d+[\t→:|] ?|[\w./-]+:(?:\d+:)?)?[ \t+#-]*(?:export |declare -x )?"
    r"""(?P<whole>(?P<name>[A-Za-z]\w+)(?P<gap> ?= ?)"""
    r"""(?:"((?:[^"\\]|\\.){1,5000})"|'([^']{1,5000})'|([^\s"'=](?:[^\r\n]{0,5000}?\S)??)))"""
    r"[ \t]*(?:[ \t]#[^\n]*)?\r?$"
)
_MIN_VARIABLES_IN_A_LISTING = 2
_VARIABLE_REFERENCE = re.compile(r"\$[{(\w]")
_SHOWS_VARIABLES = re.compile(r"\.env\b|\b(?:print)?env\b")
_SHOWS_CODE = re.compile(r"\.(?:py|sh|bash|mk|rb|[cm]?[jt]s)\b|Makefile|Dockerfile|os-release")
_SHOWS_ONE_VARIABLE = re.compile(r"""(?:printenv |echo "?\$\{?)(\w+)""")


class Variable(NamedTuple):
    name: str
    value: str
    # The name and the value, as they are written.
    assignment: str


def credentials_in(text: str) -> Iterator[str]:
    """Yield each credential in the text. One value may come more than once."""
    for start, end in [*known_format_spans(text), *assigned_spans(text)]:
        if not NOT_A_SECRET.fullmatch(text[start:end]):
            yield text[start:end]
    for pattern in _CREDENTIAL_PATTERNS:
        for match in pattern.finditer(text):
            yield from (group for group in match.groups() if group)
    for cookies in _COOKIES.findall(text):
        yield from _COOKIE_VALUE.findall(cookies)
    for pattern in _detect_secrets_patterns():
        for match in pattern.finditer(text):
            # In some of these patterns a group is the secret, and in others only its prefix.
            longest_group = max(match.groups(""), key=len, default="")
            is_prefix = longest_group in match[0][:9]
            yield match[0].strip(' \t\n=:"') if is_prefix else longest_group


def listed_variables(text: str, source: str) -> list[Variable]:
    """Return the variables of a text that lists an environment, such as a `.env` file.

    `source` is the command or the path that the text came from. Unless it shows that the text is a listing,
    the text must not be code, and must have several lines of the form `UPPER_CASE=value`.
    """
    is_known_listing = bool(_SHOWS_VARIABLES.search(source))
    if not is_known_listing and (_SHOWS_CODE.search(source) or text.startswith("#!")):
        return []
    # The pattern is slow, and this rules out most texts.
    if "=" not in text:
        return []
    matches = list(_ASSIGNMENT_LINE.finditer(text))
    if not is_known_listing:
        matches = [match for match in matches if match["name"].isupper() and match["gap"] == "="]
        if len(matches) < _MIN_VARIABLES_IN_A_LISTING:
            return []
    variables = []
    for match in matches:
        # The three unnamed groups are the value in double quotes, in single quotes and bare.
        value = match[4] or match[5] or match[6]
        if not _VARIABLE_REFERENCE.match(value):
            variables.append(Variable(match["name"], value, match["whole"]))
    return variables


def prints_a_secret(command: str) -> bool:
    """Return whether the command prints a variable with the name of a secret, as `echo $API_KEY` does."""
    match = _SHOWS_ONE_VARIABLE.match(command)
    return bool(match and is_secret_name(match[1]))


@cache
def _detect_secrets_patterns() -> list[re.Pattern[str]]:
    """Return the patterns of detect-secrets. Its own scan would also send each secret to its provider."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    patterns: list[re.Pattern[str]] = []
    for kind, detector in detectors.items():
        if kind not in _SKIPPED_DETECTORS:
            patterns += getattr(detector, "denylist", ())
    return patterns
