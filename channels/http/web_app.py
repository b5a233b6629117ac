"""Routes for the web app's static files and its translated strings."""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable

from aiohttp import web

from mercury_bot.channel import client_of

from .api_call import STATE
from .responses import ApiError, language_header, ok

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}
PAGE = "index.html"
KEPT = {"Cache-Control": "max-age=31536000, immutable"}
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


@dataclass(frozen=True)
class Asset:
    body: bytes
    content_type: str
    etag: str


ASSETS = web.AppKey("web_assets", dict[str, Asset])

routes = web.RouteTableDef()


def read_assets() -> dict[str, Asset]:
    """Returns the web app's files by path. This blocks.

    The page names them under their version, so a browser keeps them and need not ask again at each load.
    """
    assets = _files_in(files("mercury_bot.web"))
    version = _digest("".join(path + assets[path].etag for path in sorted(assets)).encode())
    page = assets[PAGE].body.replace(b'"app/', f'"app/@{version}/'.encode())
    versioned = {f"@{version}/{path}": asset for path, asset in assets.items()}
    return assets | versioned | {PAGE: Asset(page, "text/html", f'"{version}"')}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _files_in(folder: Traversable) -> dict[str, Asset]:
    assets: dict[str, Asset] = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            assets |= {f"{entry.name}/{path}": asset for path, asset in _files_in(entry).items()}
        elif content_type := _TYPES.get(entry.name.rpartition(".")[2]):
            body = entry.read_bytes()
            assets[entry.name] = Asset(body, content_type, f'"{_digest(body)}"')
    return assets


@routes.get("/")
@routes.get("/app/{path:.+}")
async def serve(request: web.Request) -> web.Response:
    assets, path = request.app[ASSETS], request.match_info.get("path", PAGE)
    if path.startswith("@") and path not in assets:  # The page came from a replica of another version.
        path = path.partition("/")[2]
    if not (asset := assets.get(path)):
        raise ApiError(404, "not found")
    headers = HEADERS | {"ETag": asset.etag} | (KEPT if path.startswith("@") else {})
    if request.headers.get("If-None-Match") == asset.etag:
        return web.Response(status=304, headers=headers)
    return web.Response(body=asset.body, content_type=asset.content_type, charset="utf-8", headers=headers)


@routes.get("/strings")
async def strings(request: web.Request) -> web.Response:
    mercury = request.app[STATE].mercury
    catalog = mercury.people.locale_defaults.catalog(client_of(request), request.query.get("language"))
    names = mercury.language_names()
    return ok(language_header(catalog), language=catalog.language, languages=names, strings=catalog.strings)
