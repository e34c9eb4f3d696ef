"""The guard: the first process in a sandbox. It checks each write and connection, and logs refusals.

Bubblewrap and Landlock only make such an attempt fail, and a tool that hides the failure would look sound.
Landlock also knows only a connection's port, and nothing of `chmod`, so there the guard is what stops those.

The guard starts with every launch, so it imports little, and only from the standard library.
"""
