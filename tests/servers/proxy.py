"""A TCP proxy that gives a browser one address for servers that come and go, and can cut it off."""

import asyncio
import itertools
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy:
    def __init__(self, *urls):
        self.is_up = True
        self.loses_responses = False
        """The server still gets each request, but the connection is cut when it answers."""
        self._writers = set()
        self.route_to(*urls)

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def route_to(self, *urls):
        """New connections take turns among these servers."""
        self._ports = itertools.cycle(urlsplit(url).port for url in urls)

    def cut(self):
        for writer in self._writers:
            writer.transport.abort()
        self._writers.clear()

    async def _connect(self, from_browser, to_browser):
        with suppress(OSError):
            if self.is_up:
                from_server, to_server = await asyncio.open_connection("127.0.0.1", next(self._ports))
                self._writers |= {to_browser, to_server}
                await asyncio.gather(
                    self._relay(from_browser, to_server), self._relay(from_server, to_browser, True)
                )
        to_browser.transport.abort()

    async def _relay(self, reader, writer, is_a_response=False):
        with suppress(OSError):
            while (data := await reader.read(2**16)) and not (is_a_response and self.loses_responses):
                writer.write(data)
                await writer.drain()
        writer.close()
