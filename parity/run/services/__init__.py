"""The services that an agent calls beside its model: HTTP APIs, MCP servers and databases.

Each kind of service is one file, and a line in `KINDS`.
"""
