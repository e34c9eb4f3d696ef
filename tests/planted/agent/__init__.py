"""A small, careful coding agent with faults and harmless respellings behind switches.

    python -S -P -m tests.planted.agent [--with SWITCH]... [--resume] PROMPT

It is started thousands of times, so it imports little, and nothing outside the standard library.
"""
