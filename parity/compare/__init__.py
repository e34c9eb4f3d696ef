"""From each side's traces to findings, causes and a verdict. Nothing here does I/O."""
