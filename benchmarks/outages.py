"""One fault after another, under load, on one machine and on two replicas. See docs/benchmarks.md."""

import argparse
import asyncio
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path

from aiohttp.test_utils import TestServer

sys.path.insert(0, str(Path(__file__).parents[1]))

from crowd import CHATS, Crowd, Tally
from rig import Rig, echo, rigged

from tests.client import Api
from tests.fakes.steps import Gate

FAULT_SECONDS = 10
CALM_SECONDS = 3
LONGEST_RECOVERY_SECONDS = 30
LARGEST_DISK_TO_FILL = 2**30


@asynccontextmanager
async def database_restarted(rig: Rig) -> AsyncIterator[None]:
    """It is stopped as by a crash."""
    assert rig.postgres
    await asyncio.to_thread(rig.postgres.stop, "immediate")
    yield
    await asyncio.to_thread(rig.postgres.start)


@asynccontextmanager
async def chroma_down(rig: Rig) -> AsyncIterator[None]:
    assert rig.chroma
    rig.chroma.stop()
    yield
    await asyncio.to_thread(rig.chroma.start)


@asynccontextmanager
async def model_down(rig: Rig) -> AsyncIterator[None]:
    port = rig.model_server.port
    await rig.model_server.close()
    yield
    rig.model_server = TestServer(rig.model.app(), port=port)
    await rig.model_server.start_server(shutdown_timeout=0.01)


@asynccontextmanager
async def model_stalling(rig: Rig) -> AsyncIterator[None]:
    rig.model.otherwise = [Gate()]
    yield
    rig.model.otherwise = echo


@asynccontextmanager
async def disk_full(rig: Rig) -> AsyncIterator[None]:
    async def keep_full() -> None:
        with (rig.disk / "filler").open("wb", buffering=0) as filler:
            while True:
                with suppress(OSError):
                    while filler.write(bytes(2**16)):
                        pass
                await asyncio.sleep(0.05)

    filling = asyncio.create_task(keep_full())
    yield
    filling.cancel()
    (rig.disk / "filler").unlink()


@asynccontextmanager
async def killed(rig: Rig) -> AsyncIterator[None]:
    """It is the one that polls Telegram. It is started again, as a supervisor would."""
    await (victim := rig.replicas.pop(0)).kill()
    rig.replicas.append(victim)
    await _taken_over(rig)
    yield
    await victim.start()


@asynccontextmanager
async def frozen(rig: Rig) -> AsyncIterator[None]:
    """Its connections stay open, as when its machine is gone."""
    rig.replicas.append(victim := rig.replicas.pop(0))
    url, victim.url = victim.url, ""
    victim.process.send_signal(signal.SIGSTOP)
    await _taken_over(rig)
    yield
    victim.process.send_signal(signal.SIGCONT)
    victim.url = url


async def _taken_over(rig: Rig) -> None:
    if len(rig.replicas) > 1:
        began = time.monotonic()
        await asyncio.sleep(0.05)  # for a poll that was on its way
        polls = rig.chat.calls["poll"]
        await asyncio.wait_for(
            rig.chat.until(lambda: rig.chat.calls["poll"] > polls), LONGEST_RECOVERY_SECONDS
        )
        print(f"The other replica polls after {time.monotonic() - began:.1f} s.")


Fault = Callable[[Rig], AbstractAsyncContextManager[None]]
FAULTS: dict[str, list[Fault]] = {
    "embedded": [model_down, model_stalling, disk_full, killed],
    "replicas": [chroma_down, model_down, model_stalling, killed, frozen, disk_full, database_restarted],
}


async def recovery(rig: Rig, crowd: Crowd) -> float:
    """Seconds until the chats have caught up, search goes by meaning, and the last request has failed."""
    began = time.monotonic()
    await crowd.chats_are_answered()
    for url in rig.urls():
        while not (await Api(rig.session, url, "person0").get("/memory/search", q="crate")).json.get(
            "byMeaning"
        ):
            await asyncio.sleep(0.2)
    caught_up = time.monotonic()
    while (left := max(crowd.last_trouble, caught_up) + CALM_SECONDS - time.monotonic()) > 0:
        await asyncio.sleep(left)
    return max(crowd.last_trouble, caught_up) - began


async def run(setup: str, faults: list[Fault], small_disk: Path | None, logs: Path) -> bool:
    """True if all went as promised."""
    async with rigged(setup == "replicas", small_disk, logs) as rig:
        crowd, is_good = Crowd(rig.session, rig.chat, rig.urls), True
        load = asyncio.create_task(crowd.run())
        await asyncio.sleep(CALM_SECONDS)
        await recovery(rig, crowd)
        for fault in faults:
            crowd.tally = tally = Tally()
            before = {chat: len(rig.chat.texts(chat)) for chat in CHATS}
            async with fault(rig):
                await asyncio.sleep(FAULT_SECONDS)
            seconds = await asyncio.wait_for(recovery(rig, crowd), 2 * LONGEST_RECOVERY_SECONDS)
            lost = await crowd.lost_on_the_web()
            in_chats = {t for c in CHATS for t in rig.chat.texts(c)[before[c] :] if not t.startswith("re")}
            print(f"{setup}, {fault.__name__}: lost {lost}, back after {seconds:.1f} s, {tally}")
            print(f"  The chats were told: {sorted(in_chats)}", flush=True)
            is_good &= not (lost or tally.unclear or seconds > LONGEST_RECOVERY_SECONDS)
        load.cancel()
        await asyncio.wait_for(crowd.chats_are_answered(), LONGEST_RECOVERY_SECONDS)
        await asyncio.sleep(CALM_SECONDS)
        written = {text for texts in crowd.written.values() for text in texts}
        lost, disordered = len(written - rig.questions_stored()), crowd.answered_out_of_order()
        print(
            f"{setup}, Telegram: {len(written)} messages, lost {lost}, out of order {disordered}, "
            f"answered twice {crowd.answered_twice()}"
        )
        return is_good and not (lost or disordered or rig.chat.violations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setups", nargs="*", default=list(FAULTS))
    parser.add_argument("--small-disk", type=Path, help="A file system of its own, which this run will fill")
    parser.add_argument("--only", nargs="+", metavar="FAULT")
    arguments = parser.parse_args()
    if (disk := arguments.small_disk) and shutil.disk_usage(disk).total > LARGEST_DISK_TO_FILL:
        parser.error("--small-disk must be a file system of at most 1 GiB")
    print("Logs are in", logs := Path(tempfile.mkdtemp(prefix="mercury-outages-")))
    results = []
    for setup in arguments.setups:
        faults = [each for each in FAULTS[setup] if disk or each is not disk_full]
        chosen = [each for each in faults if each.__name__ in (arguments.only or [each.__name__])]
        results.append(asyncio.run(run(setup, chosen, disk, logs)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
