"""Keeping a user's keys out of what is stored or printed."""

import os
import re
from collections.abc import Callable, Sequence

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"(?:sk|pk|gh[pousr]|xox[a-z])[-_][\w-]{8,}|(?=.*\d)(?=.*[A-Za-z])[\w+=.-]{24,}")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
# Hiding a shorter value would also hide ordinary words.
MIN_SECRET_LENGTH = 8


def redactor(passed: Sequence[str], passwords: Sequence[str] = ()) -> Callable[[str], str]:
    """Hides the values passed through `pass_env` that look like keys."""
    secrets = set(passwords)
    for name in passed:
        value = os.environ.get(name, "")
        if SECRET_NAME.search(name) or _SECRET_VALUE.fullmatch(value):
            secrets.add(value)
        secrets.update(_URL_PASSWORD.findall(value))
    # A line at a time, so that a key of several lines is also found inside JSON.
    lines = {line for secret in secrets for line in secret.splitlines() if len(line) >= MIN_SECRET_LENGTH}
    if not lines:
        return str
    pattern = re.compile("|".join(map(re.escape, sorted(lines, key=len, reverse=True))))
    return lambda text: pattern.sub("<SECRET>", text)
