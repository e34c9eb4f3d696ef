"""Where a text holds a credential, as far as its form or the name ahead of it shows."""

import re
from collections.abc import Iterator

Span = tuple[int, int]
# A shorter value counts only where its place shows what it is, since it may also be an ordinary word.
MIN_SECRET_LENGTH = 8
RANDOM_RUN = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}")
# What stands in a credential's place and is none. To see it is often to see the bug.
NO_SECRET = re.compile(
    r"(?i)undefined|null|none|true|false|bearer|basic|password|postgres(ql)?|changeme|required|optional|string"
    r"|(en|dis)abled|localhost|same-origin|include|parity-dummy-key"
)

# How the name of a header, a parameter, a field or a variable ends.
_PASSWORD_NAME = re.compile(
    r"(?i)(pass(wd|words?|phrase|code)|(^|[_.-])(pass|pw)|[_.-]pwd|secrets?|authorization|cookie)\]?$"
)
_KEY_NAME = re.compile(
    r"(?i)(key|api_?keys|key_base|token|credentials?|signature|jwt|authentication"
    r"|(^|[_.\[-])(auth|sig|salt|session))\]?$"
)
_OTHER_KEY_NAME = re.compile(
    r"(?i)(idempotency|cache|sort|primary|foreign|partition|object|public|dedup\w*|page|next|sync|continuation)"
    r"[_.-]?(key|token)\]?$"
)

_PREFIXES = (
    "sk- sk_live_ sk_test_ rk_live_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ xox glpat- hf_ whsec_ gsk_ xai-"
)
# Each comes after some texts, one of which every match holds. The group is the credential.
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
    """Whatever has such a name is a credential, however it looks."""
    return bool(_PASSWORD_NAME.search(name))


def is_secret_name(name: str) -> bool:
    return is_password_name(name) or bool(_KEY_NAME.search(name) and not _OTHER_KEY_NAME.search(name))


def is_plain_word(value: str) -> bool:
    """One that is likely to come elsewhere with another meaning."""
    return value.isalpha() and value.islower() and len(value) < 12


def spans_under(name: str, text: str) -> list[Span]:
    """Where a header or field of that name has its credentials."""
    if not is_secret_name(name):
        return []
    lowered = name.lower()
    if lowered.endswith("cookie"):
        return [match.span(1) for match in re.finditer(rf"=([^;]{{{MIN_SECRET_LENGTH},}})", text)]
    scheme = re.match(r"[A-Za-z][\w-]* +" if lowered.endswith("ation") else "Bearer ", text)
    start = scheme.end() if scheme else 0
    if not is_password_name(name):
        if len(text) - start < MIN_SECRET_LENGTH or re.search(r"\s(?![^<]*>)", text[start:]):
            return []
        # A bare `key` is more often a name, as in a cache or a table.
        if lowered in ("key", "session") and not re.search(r"[A-Za-z0-9]{12}|\d[A-Za-z]+\d", text):
            return []
    return [(start, len(text))]


def shaped_spans(text: str) -> list[Span]:
    patterns = (pattern for triggers, pattern in _SHAPES if any(trigger in text for trigger in triggers))
    return sorted(match.span(1) for pattern in patterns for match in pattern.finditer(text))


def assigned_spans(text: str) -> Iterator[Span]:
    for match in _ASSIGNED.finditer(text):
        before = _NAME_BEFORE.search(text[max(0, match.start() - 40) : match.start("gap")])
        name, value = before[0] if before else "", match["value"].rstrip(".")
        end = match.start("value") + len(value)
        if spans_under(name, value) and _is_literal(name, match, text[end : end + 1]):
            yield match.start("value"), end


def _is_literal(name: str, match: re.Match[str], after: str) -> bool:
    """Whether what is assigned is a value, and not a word of some code or prose."""
    value = match["value"]
    if re.search(r"\d", value) and re.search("[A-Za-z]", value):
        return True
    if not is_password_name(name):
        return False
    if match["quote"]:
        return after != " "
    return (
        match["gap"] == ">" or name.isupper() or after in (";", "&") or bool(re.search("[a-z][A-Z]", value))
    )
