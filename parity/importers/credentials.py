"""Finding the credentials in a logged text. A scenario is for sharing, so a doubt counts against a value."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from parity.base.credentials import NO_SECRET, assigned_spans, is_secret_name, shaped_spans

_SECRET_NAME = (
    r"(?i:(?:api|access|secret|private|auth|account|signing)[_-]?key|key_base|token|secret|credential)"
)
_PASSWORD = r"(?i:passw(?:or)?d|passphrase|_pwd|_pass)"
_EITHER = f"(?:{_SECRET_NAME}|{_PASSWORD})"
# A shell's word: in either kind of quotes, or bare. A variable's name is no secret.
_WORD = r"""(?:'([^'\n]+)'|"([^"$\n][^"\n]*)"|([^\s'"$-][^\s'";|&]*))"""
# More of one command, up to the start of a word.
_ON = r"(?:\\\n|[^\n|;&]){0,1000}?(?<=\s)"
# The groups are the values.
_PATTERNS = [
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
        rf"{_EITHER}(?:: [>|][+-]?\r?\n *|[\"']?\r?\n +value: ){_WORD}",
        r"(?i:with password|identified by) '([^'\n]+)'",
        r"\bmachine \S+\s+login \S+\s+password (\S+)",
        # In commands.
        rf"\b(?:mysql\w*|mariadb[\w-]*) {_ON}-p{_WORD}",
        rf"\b(?:sshpass|(?:docker|podman) login) {_ON}-p ?{_WORD}",
        rf"\bredis-cli {_ON}-a {_WORD}",
        rf" --(?:[a-z]+-|require)?(?:password|pass|token|secret|api-key)[ =]{_WORD}",
        rf"\b(?:curl|wget|https?) {_ON}(?:-[A-Za-z]*[uU] ?|--(?:proxy-)?user[ =]|-a |--auth[ =])"
        r"""(?:'[^':\n]*:([^'\n]+)'|"[^":\n]*:([^"$\n][^"\n]*)"|"""
        r"""[^\s'":]*:([^\s'"$][^\s'";|&]*)|([\w-]{12,}):(?!\S))""",
    )
]
_COOKIES = re.compile(rf"""(?i)(?:cookie["']?: ?|\bcurl {_ON}(?:-b|--cookie)[ =])["']?([^\n"']+)""")
_COOKIE_VALUE = re.compile(r"(?i)(?<![\w-])(?!path=|domain=|expires=|max-age=|samesite=)[\w.-]+=([^;\s]{4,})")
# These find what is no secret, or only a part of one.
_OTHER_DETECTORS = ("Public IP (ipv4)", "Private Key", "NPM tokens", "Basic Auth Credentials")

# A tool that reads a file may number its lines, and grep names the file.
_VARIABLE = re.compile(
    r"(?m)^(?:[ \t]*\d+[\t→:|] ?|[\w./-]+:(?:\d+:)?)?[ \t+#-]*(?:export |declare -x )?"
    r"""(?P<whole>(?P<name>[A-Za-z]\w+)(?P<gap> ?= ?)"""
    r"""(?:"((?:[^"\\]|\\.){1,5000})"|'([^']{1,5000})'|([^\s"'=](?:[^\r\n]{0,5000}?\S)??)))"""
    r"[ \t]*(?:[ \t]#[^\n]*)?\r?$"
)
_FEWEST_IN_A_LISTING = 2
_REFERENCE = re.compile(r"\$[{(\w]")
_SHOWS_VARIABLES = re.compile(r"\.env\b|\b(?:print)?env\b")
_SHOWS_CODE = re.compile(r"\.(?:py|sh|bash|mk|rb|[cm]?[jt]s)\b|Makefile|Dockerfile|os-release")
_SHOWS_ONE_VARIABLE = re.compile(r"""(?:printenv |echo "?\$\{?)(\w+)""")


class Variable(NamedTuple):
    name: str
    value: str
    # The name and the value, as they are written.
    whole: str


def credentials_in(text: str) -> Iterator[str]:
    for start, end in [*shaped_spans(text), *assigned_spans(text)]:
        if not NO_SECRET.fullmatch(text[start:end]):
            yield text[start:end]
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            yield from filter(None, match.groups())
    for cookies in _COOKIES.findall(text):
        yield from _COOKIE_VALUE.findall(cookies)
    for pattern in _providers_patterns():
        for match in pattern.finditer(text):
            # In some of them a group is the secret, and in others only a prefix.
            longest = max(match.groups(""), key=len, default="")
            yield longest if longest not in match[0][:9] else match[0].strip(' \t\n=:"')


def listed_variables(text: str, source: str) -> list[Variable]:
    """Those of a listing such as `.env`. `source` is the command or path that the text came from."""
    is_known = bool(_SHOWS_VARIABLES.search(source))
    if not is_known and (_SHOWS_CODE.search(source) or text.startswith("#!")):
        return []
    matches = [*_VARIABLE.finditer(text)] if "=" in text else []
    if not is_known:
        matches = [match for match in matches if match["name"].isupper() and match["gap"] == "="]
    variables = [Variable(each["name"], "".join(each.groups("")[3:]), each["whole"]) for each in matches]
    if len(variables) < _FEWEST_IN_A_LISTING and not is_known:
        return []
    return [variable for variable in variables if not _REFERENCE.match(variable.value)]


def prints_a_secret(command: str) -> bool:
    """Whether all that it prints is the value of a variable whose name says that it is one."""
    found = _SHOWS_ONE_VARIABLE.match(command)
    return bool(found and is_secret_name(found[1]))


@cache
def _providers_patterns() -> list[re.Pattern[str]]:
    """Those of detect-secrets. Its own scan would also try each find on its provider."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    return [
        pattern
        for kind, detector in detectors.items()
        if kind not in _OTHER_DETECTORS
        for pattern in getattr(detector, "denylist", ())
    ]
