"""An MCP server that misbehaves on request. It runs over stdio, or lends its answers to one on HTTP."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

ODD_SCHEMA = {
    "type": "object",
    "oneOf": [{"properties": {"ids": {"type": "array"}}}, {"properties": {"any": True}}],
}
MEDIA = [
    {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "inside"}},
    {"type": "resource_link", "name": "b", "uri": "file:///b.txt"},
]
NAMES = [
    "write",
    "echo",
    "hidden",
    "a.b",
    "a/b",
    "x" * 90,
    "media",
    "fail",
    "flood",
    "exit",
    "freeze",
    "grow",
]
TOOLS = [
    *(
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        for name in NAMES
    ),
    {"name": "odd", "inputSchema": ODD_SCHEMA},
    {"name": "invalid", "inputSchema": {"type": "object", "properties": {"a": {"type": "text"}}}},
]
# Each of these makes the SDK refuse the whole listing, or some provider the whole request.
MALFORMED = [
    {"name": "untyped", "inputSchema": {"properties": {"a": "string"}, "required": True}, "description": 5},
    {"name": "bare", "outputSchema": {"type": "array"}, "annotations": {"readOnlyHint": "perhaps"}},
    {"name": "quoted", "inputSchema": '{"type": "object", "properties": {"a": {"type": "integer"}}}'},
    {"name": "scalar", "inputSchema": {"type": "string"}},
    {"inputSchema": {"type": "object"}},
    {
        "name": "mail",
        "inputSchema": {
            "type": "object",
            "properties": {"to[]": {"$ref": "#/definitions/to"}},
            "definitions": {"to": {"type": "array", "items": {"type": "string", "pattern": "(?!a)"}}},
        },
    },
]


def answer(request, tools, call):
    match request["method"]:
        case "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "unruly", "version": "1"},
            }
        case "tools/list":
            start = int((request.get("params") or {}).get("cursor") or 0)
            more = {"nextCursor": str(start + 10)} if tools[start + 10 :] else {}
            result = {"tools": tools[start : start + 10], **more}
        case "tools/call":
            result = call(request["params"]["name"], request["params"].get("arguments"))
        case _:
            return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "Unknown"}}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def call(name, arguments):
    match name:
        case "media":
            return {"content": MEDIA}
        case "fail":
            return text("no such thing", isError=True)
        case "flood":
            return text("x" * arguments["size"])
        case "echo" if "data" in arguments:
            return text(arguments["words"], structuredContent=arguments["data"])
        case "exit":
            sys.exit()
        case "freeze":
            Path(arguments["marker"]).touch()
            threading.Event().wait()
        case "grow":
            TOOLS.append({"name": "grown", "inputSchema": {"type": "object"}})
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
    return text(json.dumps({"tool": name, "pid": os.getpid(), "env": dict(os.environ), **arguments}))


if __name__ == "__main__":
    if "--mute" in sys.argv:
        signal.pause()
    if "--malformed" in sys.argv:
        TOOLS += MALFORMED
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps(answer(request, TOOLS, call)), flush=True)
