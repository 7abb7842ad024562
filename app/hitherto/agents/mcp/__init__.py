"""The MCP edge: actions as tools, over HTTP and over standard input."""
