"""`warm = true`: launches that are forked from a Python process which has imported their libraries."""
