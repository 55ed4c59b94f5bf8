"""The Model Context Protocol, on its official SDK.

`Guarded` puts a server's tools behind a gate. `signing_server` offers an agent's capabilities to
any MCP client, and `McpTransport` lets that agent, or any other, call a guarded server.
"""

from writgate.mcp.guarded import Guarded, McpTransport
from writgate.mcp.signing import signing_server

__all__ = ["Guarded", "McpTransport", "signing_server"]
