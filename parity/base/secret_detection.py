"""Finding the credentials in a text, by their shape or by the name that stands ahead of them."""

import re
from collections.abc import Iterator

Span = tuple[int, int]
# A shorter value counts only where its place shows what it is, since it may also be an ordinary word.
MIN_SECRET_LENGTH = 8
RANDOM_RUN = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}")
# Values that stand where a credential would, and are none. They stay visible, since they often show the bug.
NOT_A_SECRET = re.compile(
    r"(?i)undefined|null|none|true|false|bearer|basic|password|postgres(ql)?|changeme|required|optional|string"
    r"|(en|dis)abled|localhost|same-origin|include|parity-dummy-key"
)

# These three match the end of the name of a header, a parameter, a field or a variable.
_PASSWORD_NAME = re.compile(
    r"(?i)(pass(wd|words?|phrase|code)|(^|[_.-])(pass|pw)|[_.-]pwd|secrets?|authorization|cookie"
    r"|connection_?string)\]?$"
)
_KEY_NAME = re.compile(
    r"(?i)(key|api_?keys|api_?key_?string|key_base|token|credentials?|signature|jwt|authentication"
    r"|(^|[_.\[-])(auth|sig|salt|session))\]?$"
)
_HARMLESS_KEY_NAME = re.compile(
    r"(?i)(idempotency|cache|sort|primary|foreign|partition|object|public|dedup\w*|page|next|sync|continuation)"
    r"[_.-]?(key|token)\]?$"
)

_PREFIXES = (
    "sk- sk_live_ sk_test_ rk_live_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ xox glpat- hf_ whsec_ gsk_ xai-"
)
# Pairs of triggers and a pattern. Every match holds one of the triggers, which are quicker to look for.
# The pattern's group is the credential.
_SHAPES = [
    (triggers, re.compile(pattern, re.ASCII))
    for triggers, pattern in (
        (["PRIVATE KEY-"], r"-----BEGIN [A-Z ]*PRIVATE KEY-----((?:[A-Za-z0-9+/=\s]|\\+[nr/]){20,})"),
        (
            _PREFIXES.split(),
            rf"(?:\b|(?<=\\[nrt]))((?:{_PREFIXES.replace(' ', '|')})(?=[\w-]{{0,200}}[\dA-Z])[\w-]{{16,}})",
        ),
        (
            ["AKIA", "ASIA", "AIza", "ya29.", ".eyJ"],
            r"\b(A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]*)",
        ),
        (["Bearer ", "Basic "], r"(?:Bearer|Basic) ((?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{12,})"),
        (["://"], r"://[^/:@\s\"\\]{0,200}:([^/\s${<\"\\]{1,200})@"),
        (["/bot"], r"/bot\d{6,12}:([\w-]{30,})"),
    )
]
# `api_key=…`, `"password": "…"` or `<secret>…` in any text.
_ASSIGNED = re.compile(
    r"(?:key|Key|KEY|token|Token|TOKEN|secret|Secret|SECRET|pass|Pass|PASS|_pwd|_PWD|sig|Sig)[A-Za-z]{0,6}+\]?"
    r"(?P<gap>[\\\"']{0,4}(?: ?[:=] ?|>)(?P<quote>\\{0,3}[\"'])?)"
    r"(?P<value>[^\s\"'\\;,&<>(){}\[\]$=*][^\s\"'\\;,&<>(){}\[\]]{3,}+)(?![(\[])"
)
_NAME_BEFORE = re.compile(r"[\w.\[\]-]*$")


def is_password_name(name: str) -> bool:
    """Return whether any value under this name is a credential, however the value looks."""
    return bool(_PASSWORD_NAME.search(name))


def is_secret_name(name: str) -> bool:
    if is_password_name(name):
        return True
    return bool(_KEY_NAME.search(name)) and not _HARMLESS_KEY_NAME.search(name)


def is_plain_word(value: str) -> bool:
    """Return whether `value` is an ordinary word, which is likely to show elsewhere with another meaning."""
    return value.isalpha() and value.islower() and len(value) < 12


def field_spans(name: str, text: str) -> list[Span]:
    """Return the spans of the credentials in `text`, the value of a header or field called `name`."""
    if not is_secret_name(name):
        return []
    lowered = name.lower()
    if lowered.endswith("cookie"):
        return [match.span(1) for match in re.finditer(rf"=([^;]{{{MIN_SECRET_LENGTH},}})", text)]
    # The value of `authorization` or `authentication` may start with any scheme.
    scheme_pattern = r"[A-Za-z][\w-]* +" if lowered.endswith("ation") else "Bearer "
    scheme = re.match(scheme_pattern, text)
    start = scheme.end() if scheme else 0
    if not is_password_name(name):
        value = text[start:]
        # A space inside a placeholder does not make the value prose.
        if len(value) < MIN_SECRET_LENGTH or re.search(r"\s(?![^<]*>)", value):
            return []
        # A bare `key` is more often a name, as in a cache or a table.
        if lowered in ("key", "session") and not re.search(r"[A-Za-z0-9]{12}|\d[A-Za-z]+\d", text):
            return []
    return [(start, len(text))]


def known_format_spans(text: str) -> list[Span]:
    """Return the spans of the credentials that have a well-known shape, such as `sk-...`, in order."""
    spans: list[Span] = []
    for triggers, pattern in _SHAPES:
        if any(trigger in text for trigger in triggers):
            spans.extend(match.span(1) for match in pattern.finditer(text))
    return sorted(spans)


def assigned_spans(text: str) -> Iterator[Span]:
    """Yield the spans of the values that are assigned to a credential's name, as in `api_key=...`."""
    for match in _ASSIGNED.finditer(text):
        before_gap = text[max(0, match.start() - 40) : match.start("gap")]
        name_match = _NAME_BEFORE.search(before_gap)
        name = name_match[0] if name_match else ""
        value = match["value"].rstrip(".")
        start = match.start("value")
        end = start + len(value)
        if field_spans(name, value) and _is_literal(name, match, text[end : end + 1]):
            yield start, end


def _is_literal(name: str, match: re.Match[str], next_character: str) -> bool:
    """Return whether the assigned text is a literal value, and not a word of some code or prose."""
    value = match["value"]
    if re.search(r"\d", value) and re.search("[A-Za-z]", value):
        return True
    if not is_password_name(name):
        return False
    if match["quote"]:
        return next_character != " "
    is_in_xml = match["gap"] == ">"
    is_variable = name.isupper()
    is_parameter = next_character in (";", "&")
    has_mixed_case = bool(re.search("[a-z][A-Z]", value))
    return is_in_xml or is_variable or is_parameter or has_mixed_case
