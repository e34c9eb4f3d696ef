"""Starting and ending an agent's processes: the launch, the sandbox and warm starts."""
