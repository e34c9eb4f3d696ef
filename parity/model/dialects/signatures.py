"""Signs the reasoning that is served, and checks that the agent sends it back unchanged."""

import hashlib
import re
from base64 import b64encode

from parity.base import jsontext
from parity.model.conversation import Item
from parity.model.dialects.content import media_placeholder, standard_base64
from parity.model.reply import ProviderItem, Reasoning, Reply

_SIGNATURE_FIELD = re.compile(r'"(?:signature|encrypted_content|thoughtSignature)"\s*:\s*"([^"]+)"')


def sign(reasoning: str) -> str:
    """Return a hash that stands in for a provider's signature of the reasoning."""
    digest = hashlib.sha256(reasoning.encode("utf-8", "surrogatepass")).digest()
    return b64encode(digest).decode()


class Signatures:
    """The signatures that one dialect has served in a run."""

    def __init__(self) -> None:
        # The reasoning behind each signature. None for a signature that a real provider made.
        self._served: dict[str, str | None] = {}

    def sign_reply(self, reply: Reply) -> dict[str, str]:
        """Return and remember the signature of each of a reply's reasoning texts."""
        signatures = {part.text: sign(part.text) for part in reply.parts_of(Reasoning)}
        for text, signature in signatures.items():
            self._served[standard_base64(signature)] = text
        for item in reply.parts_of(ProviderItem):
            self.remember_raw(jsontext.dumps(item.fields))
        return signatures

    def remember_raw(self, raw: str) -> None:
        for signature in _SIGNATURE_FIELD.findall(raw):
            self._served.setdefault(standard_base64(signature), None)

    def was_served(self, signature: str) -> bool:
        return standard_base64(signature) in self._served

    def read_signed(self, text: str, signature: str) -> Item:
        """Return the item for reasoning that was sent back, with a flaw if its signature does not fit."""
        if not signature:
            return Item("reasoning", text, flaw="signature missing")
        key = standard_base64(signature)
        is_from_real_provider = key in self._served and self._served[key] is None
        if is_from_real_provider or key == standard_base64(sign(text)):
            return Item("reasoning", text)
        return Item("reasoning", text, flaw="signature altered")

    def read_encrypted(self, summary: str, signature: str) -> Item:
        """Like `read_signed`, where the signature contains the reasoning and the text may be left out."""
        if summary or not signature:
            return self.read_signed(summary, signature)
        text = self._served.get(standard_base64(signature))
        if text is None:
            text = media_placeholder("reasoning", signature)
        return self.read_signed(text, signature)
