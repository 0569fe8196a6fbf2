"""What tools do: web requests, Python functions, MCP servers, and the built-ins."""
