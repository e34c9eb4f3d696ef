"""The step down to the rules under which an agent's other requests to its provider were not recorded."""

from parity.config.services import EMBEDDINGS
from parity.model.provider_calls import PROVIDER
from parity.trace.model import Trace


def without_provider_calls(trace: Trace) -> Trace:
    """Return the trace without those calls, and without the Azure deployment of its embeddings."""
    calls = []
    for call in trace.service_calls or []:
        if call.service == EMBEDDINGS:
            sent = {key: value for key, value in call.sent.items() if key != "deployment"}
            calls.append(call.model_copy(update={"sent": sent}))
        # A service that the user has given the same name has its calls in batches.
        elif call.service != PROVIDER or call.batch is not None:
            calls.append(call)
    return trace.model_copy(update={"service_calls": calls or None})
