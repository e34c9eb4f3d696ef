"""From two traces to findings and a verdict. Nothing here does I/O."""
