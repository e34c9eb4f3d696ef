"""`{name}` placeholders in commands, environments and tool mappings."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w-]*)\}")


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace known placeholders in one pass, so that braces inside a value stay text."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)
