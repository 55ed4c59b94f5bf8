// Usage: client.js VERSION_MODE (URL | COMMAND...). Lists the tools and makes two refunds with the
// official client. Over HTTP it finds the issuer from the gate's 401, and gets its own token.
import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, command, ...args] = process.argv.slice(2);
const authProvider = new ClientCredentialsProvider({
  clientId: "support-bot",
  clientSecret: "secret",
  expectedIssuer: process.env.ISSUER,
});
const transport = command.startsWith("http://")
  ? new StreamableHTTPClientTransport(new URL(command), { authProvider })
  : new StdioClientTransport({ command, args, env: process.env });
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport);
const { tools } = await client.listTools();
const refund = (amount) => client.callTool({ name: "refund", arguments: { order_id: "ord_1", amount } });
const results = [await refund(42), await refund(60)];
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), tools, results }));
await client.close();
