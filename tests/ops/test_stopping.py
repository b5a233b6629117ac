import signal

from mercury_bot.ops.health import Drain
from mercury_bot.ops.server import Server
from tests.actions import another_try
from tests.fakes.steps import Gate


async def stopping(process, api):
    process.send_signal(signal.SIGTERM)
    while (await api.get("/readyz")).status == 200:
        await another_try()


async def test_turns_finish_and_new_work_waits_for_the_next_start(command, model, open_fake, start):
    chat = await open_fake("slack")
    command.environ |= chat.environ
    model.script(["Half", web := Gate(), " and half"], [slack := Gate(), "First answer"], ["Part", Gate()])
    async with command.serving() as (process, alice):
        stream = await (await alice.start("one")).until("text")
        await chat.write("ann", "first")
        await slack.reached.wait()
        unwanted = await (await alice.start("two", "d")).until("text")
        await stopping(process, alice)

        assert (await alice.get("/livez")).status == 200
        refused = await alice.call("POST", "/turn", {"text": "three"})
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        await alice.say("/stop", "d")
        assert (await unwanted.rest()).final == "Part"
        await chat.write("ann", "second")
        await chat.until(lambda: not chat.unacknowledged)
        web.opened.set()
        assert (await stream.rest()).final == "Half and half"
        slack.opened.set()
        assert await process.wait() == 0
    assert (chat.texts("ann"), len(model.requests)) == (["First answer"], 3)
    await start()
    await chat.hears("ann", "ok")


async def test_a_second_signal_does_not_wait(command, model, start):
    command.environ["MERCURY_STOP_GRACE_MS"] = "3600000"
    model.script(["Part", Gate()])
    async with command.serving() as (process, alice):
        stream = await (await alice.start("hi")).until("text")
        await stopping(process, alice)
        process.send_signal(signal.SIGINT)
        assert ("shutting down" in (await stream.rest()).error, await process.wait()) == (True, 0)
    assert (await (await start()).alice.transcript())[-1] == ("assistant", "Part", "interrupted")


async def test_the_grace_period_ends(start, model, caplog):
    model.script(["Part", Gate()])
    app = await start(MERCURY_STOP_GRACE_MS=1)
    stream = await (await app.alice.start("hi")).until("text")
    await Server(app.url, app.web, app.mercury, Drain()).finish_work()
    assert "Turns to interrupt: 1." in caplog.text
    await app.stop()
    assert "shutting down" in (await stream.rest()).error
