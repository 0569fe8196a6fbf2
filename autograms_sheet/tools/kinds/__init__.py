"""Tools that the author brings: web addresses, MCP servers and Python files."""
