"""A TCP relay on loopback that holds each reply back, as a network between two machines would."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import uvloop
from launch import launched


@contextmanager
def slow_network(port: int, delay: float) -> Iterator[int]:
    """Gives the port to connect to in place of `port`. Each round trip takes `delay` seconds longer."""
    with launched(__file__, str(port), str(delay)) as relay:
        yield int(relay.url.rpartition(":")[2])


class Side(asyncio.Protocol):
    """One of a relay's two connections. It holds what it is to send until it is connected."""

    other: "Side"

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._transport: asyncio.Transport | None = None
        self._unsent = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.send(self._unsent)

    def data_received(self, data: bytes) -> None:
        if self._delay:
            asyncio.get_running_loop().call_later(self._delay, self.other.send, data)
        else:
            self.other.send(data)

    def connection_lost(self, _error: Exception | None) -> None:
        asyncio.get_running_loop().call_later(2 * self._delay, self.other.close)

    def send(self, data: bytes) -> None:
        if not self._transport:
            self._unsent += data
        elif not self._transport.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        if self._transport:
            self._transport.close()


async def relay(port: int, delay: float) -> None:
    loop = asyncio.get_running_loop()
    async with asyncio.TaskGroup() as connecting:

        def accept() -> Side:
            client, server = Side(0), Side(delay)
            client.other, server.other = server, client
            connecting.create_task(loop.create_connection(lambda: server, "127.0.0.1", port))
            return client

        listener = await loop.create_server(accept, "127.0.0.1", 0)
        print(f"listening on tcp://127.0.0.1:{listener.sockets[0].getsockname()[1]}", flush=True)
        await listener.serve_forever()


if __name__ == "__main__":
    uvloop.run(relay(int(sys.argv[1]), float(sys.argv[2])))
