"""Offers an agent's capabilities to an MCP client, over standard input and output.

The user's bearer token for the API comes from the environment variable WRITGATE_TOKEN.
"""

import argparse
import asyncio
import os
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server

from writgate import Agent, Error, Key, Writ
from writgate.mcp import McpTransport, signing_server


async def _serve(options: argparse.Namespace, key: Key, writ: Writ | None) -> None:
    token = os.environ.get("WRITGATE_TOKEN", "").strip() or None
    async with AsyncExitStack() as stack:
        target = options.url
        if options.mcp:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60))
            client = Client(streamable_http_client(options.url, http_client=http))
            target = McpTransport(await stack.enter_async_context(client))
        agent = Agent(
            target,
            name=options.agent,
            key=key,
            audience=options.audience,
            user=options.user,
            token=token,
            writ=writ,
        )
        server = signing_server(stack.enter_context(agent), wait=options.wait)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())


def main() -> None:
    parser = argparse.ArgumentParser("python -m writgate.mcp", description=__doc__)
    parser.add_argument("url", help="where the API takes envelopes")
    parser.add_argument("--mcp", action="store_true", help="the URL is a guarded MCP server")
    parser.add_argument("--agent", required=True, help="the agent's name")
    parser.add_argument("--key", required=True, help="its private key: a file or a pkcs11: URI")
    parser.add_argument("--audience", required=True, help="the gate's audience")
    parser.add_argument("--user", help="the id of the user whom the agent acts for")
    parser.add_argument("--writ", type=Path, help="the file of the task's writ")
    parser.add_argument("--wait", type=float, default=0, help="seconds to wait for an approval")
    options = parser.parse_args()
    try:
        key = Key(options.key)
        writ = options.writ and Writ.read(options.writ.read_text(encoding="utf-8"))
    except (Error, OSError, UnicodeError) as error:
        parser.error(str(error))
    asyncio.run(_serve(options, key, writ))


if __name__ == "__main__":
    main()
