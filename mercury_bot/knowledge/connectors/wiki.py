"""Lists the pages of the curated wiki, which is a source from the start."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from functools import partial

from sqlalchemy import Connection

from mercury_bot.knowledge import documents, sources
from mercury_bot.knowledge.contract import Connector, SourceDocument, SyncRequest
from mercury_bot.store.vault_folder import Folder, Version, is_page_path


def connector(curated: Folder) -> Connector:
    def read(path: str) -> bytes:
        return curated.read(path).encode()

    async def pages(_request: SyncRequest) -> AsyncGenerator[SourceDocument, None]:
        for path, version in _as_stored(await asyncio.to_thread(curated.versions)).items():
            yield SourceDocument(path, version, partial(asyncio.to_thread, read, path))

    return Connector(sources.WIKI, lambda _address: False, pages)


def differs_from_stored(connection: Connection, versions: Mapping[str, Version]) -> bool:
    source = sources.called(connection, sources.WIKI)
    stored = documents.stored(connection, source.id) if source else {}
    return {path: each.version for path, each in stored.items()} != _as_stored(versions)


def _as_stored(versions: Mapping[str, Version]) -> dict[str, str]:
    return {path: str(tuple(version)) for path, version in versions.items() if is_page_path(path)}
