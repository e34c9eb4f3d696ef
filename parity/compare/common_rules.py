"""Bringing the traces of one comparison under the same masks and the same normalizing rules."""

from collections.abc import Sequence

from parity.base import Json
from parity.compare.install_folders import with_installs_alike
from parity.compare.migrations.traces import (
    downgrade_to_oldest_rules,
    with_secrets_hidden,
    without_masked_fractions,
)
from parity.compare.normalize import ensure_masked, ensure_normalized
from parity.trace.masking import Mask
from parity.trace.model import Trace


def normalize_together(
    traces: Sequence[Trace], masks: Sequence[Mask], supplied: Json = None, expected: Json = None
) -> list[Trace]:
    """Return the traces normalized, all through `masks`, and all under the oldest of their rules.

    `supplied` is the scenario's own data, and `expected` is what the scenario expects of a run.
    """
    traces = ensure_normalized(traces, supplied)
    traces = [with_secrets_hidden(trace, supplied) for trace in traces]
    traces = [without_masked_fractions(trace) for trace in ensure_masked(traces, masks, supplied)]
    traces = with_installs_alike(traces, expected)
    return downgrade_to_oldest_rules(traces)
