import asyncio
import threading

from mercury_bot.util import long_work


async def test_a_flood_takes_one_thread_even_if_its_callers_leave():
    begun, may_end, ran = threading.Event(), threading.Event(), []

    def slow(number):
        ran.append(number)
        begun.set()
        may_end.wait()

    flood = [asyncio.create_task(long_work.on_thread("ann", slow, number)) for number in range(100)]
    try:
        await asyncio.to_thread(begun.wait)
        for task in flood[:-1]:
            task.cancel()
        await asyncio.wait(flood[:-1])
        assert await long_work.on_thread("bob", ran.copy) == [0]
    finally:
        may_end.set()
    await flood[-1]
    assert ran == [0, 99]
