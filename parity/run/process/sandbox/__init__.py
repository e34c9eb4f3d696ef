"""The sandbox: which one works here, how a command is put into it, and what it refused."""
