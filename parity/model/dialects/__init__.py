"""The providers' protocols, one file each."""

from parity.model.dialects.base import Dialect
from parity.model.dialects.chat import Chat

# The first one also words the errors that belong to no dialect.
DIALECTS: list[type[Dialect]] = [Chat]
