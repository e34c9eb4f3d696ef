"""The step down to the rules under which an agent's other requests to its provider were not recorded."""

from parity.model.provider_calls import PROVIDER
from parity.trace.model import Trace


def without_provider_calls(trace: Trace) -> Trace:
    # A service that the user has given the same name has its calls in batches.
    calls = [call for call in trace.service_calls or [] if call.service != PROVIDER or call.batch is not None]
    return trace.model_copy(update={"service_calls": calls or None})
