"""The first process in a sandbox. It sees each attempt to write or connect, and notes those that it refuses.

Bubblewrap and Landlock only make such an attempt fail, and a tool that hides the failure would look sound.
Landlock also knows only a connection's port, and nothing of `chmod`, so there the guard is what stops those.

It starts with every launch, so it imports little, and nothing that is not in the standard library.
"""
