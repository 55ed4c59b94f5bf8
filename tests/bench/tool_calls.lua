-- For wrk. Sends refunds that all differ as MCP tool calls, and counts the answers that hold the
-- upstream's result. Arguments: the first order's number, the tool, the revision, a file of tokens.
local threads = {}

function setup(thread) table.insert(threads, thread) end

function init(args)
  order, tool, version, tokens, good, bad = tonumber(args[1]), args[2], args[3], {}, 0, 0
  for line in io.lines(args[4]) do table.insert(tokens, "Bearer " .. line) end
  meta = version < "2026" and "" or ',"_meta":{"io.modelcontextprotocol/protocolVersion":"'
    .. version .. '","io.modelcontextprotocol/clientCapabilities":{}}'
end

function request()
  order = order + 1
  return wrk.format("POST", nil, {
    ["Authorization"] = tokens[order % #tokens + 1],
    ["Accept"] = "application/json, text/event-stream",
    ["Content-Type"] = "application/json",
    ["MCP-Protocol-Version"] = version,
    ["Mcp-Method"] = "tools/call",
    ["Mcp-Name"] = tool,
  }, string.format(
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":'
      .. '{"order_id":"ord_%d","amount":%d,"currency":"EUR","reason":"The parcel came crushed."}%s}}',
    tool, order, order % 49 + 1, meta))
end

function response(status, _, body)
  if status == 200 and body:find("txn_3PqR8c2e", 1, true) then
    good = good + 1
  else
    bad, example = bad + 1, status .. " " .. body
  end
end

function done(summary, latency)
  local thread = threads[1]
  if thread:get("example") then io.stderr:write(thread:get("example"), "\n") end
  print(string.format('{"good":%d,"bad":%d,"seconds":%f,"p50_ms":%f,"p99_ms":%f}',
    thread:get("good"), thread:get("bad"), summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
