// An MCP server of 2025-11-25, with sessions and event streams. Its tool "forget" ends all sessions.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const sessions = new Map();
let calls = 0;

async function newSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  const server = new McpServer({ name: "older", version: "1" });
  server.registerTool("forget", {}, async (extra) => {
    await extra.sendNotification({ method: "notifications/progress", params: { progressToken: 1, progress: 1 } });
    sessions.clear();
    return { content: [{ type: "text", text: `call ${++calls}` }] };
  });
  await server.connect(transport);
  return transport;
}

createServer(async (request, response) => {
  const id = request.headers["mcp-session-id"];
  const transport = id ? sessions.get(id) : await newSession();
  if (transport) await transport.handleRequest(request, response);
  else response.writeHead(404).end();
}).listen({ fd: Number(process.argv[2]) });
