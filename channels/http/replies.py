"""The two shapes of a JSON reply."""

import json
from collections.abc import Mapping

from aiohttp import web

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Refusal(Exception):
    def __init__(
        self, status: int, error: str, headers: Mapping[str, str] | None = None, **fields: object
    ) -> None:
        super().__init__(error)
        self.response = web.json_response(
            {"ok": False, "error": error, **fields}, status=status, headers=headers, dumps=to_json
        )


def ok(**fields: object) -> web.Response:
    return web.json_response({"ok": True, **fields}, dumps=to_json)
