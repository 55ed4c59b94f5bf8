"""An MCP server over stdio that misbehaves as its call's arguments say, as no real one will."""

import json
import os
import sys

print("A banner, which is no message.", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message or "method" not in message:
        continue
    reply = {"error": {"code": -32601, "message": "No such method."}}
    if message["method"] == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18"}}
    elif message["method"] == "tools/call":
        args = message["params"]["arguments"]
        with open("calls", "a") as calls:
            calls.write(line)
        if "exit" in args:
            sys.exit()
        if "silent" in args:
            continue
        print("\x1b[2J", os.environ.get("TOKEN"), file=sys.stderr, flush=True)
        text = "x" * (8 << 20) if "huge" in args else json.dumps(dict(os.environ)) + "\ud800"
        reply = args.get("reply", {"result": {"content": [{"type": "text", "text": text}]}})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "method": "ping"}))
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
