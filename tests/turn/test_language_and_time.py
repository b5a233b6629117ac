from datetime import UTC, datetime, timedelta

import pytest

from tests.fakes.steps import Call, Fail


@pytest.mark.parametrize(
    ("saved", "header", "stamp"),
    [
        (None, None, "[Wednesday 2026-10-21 08:32 America/New_York]"),
        (None, "+02:00", "[Wednesday 2026-10-21 08:32 America/New_York]"),
        (None, "../../etc/passwd", "[Wednesday 2026-10-21 08:32 America/New_York]"),
        (None, "europe/rome", "[Wednesday 2026-10-21 14:32 Europe/Rome]"),
        ("Pacific/Auckland", "Europe/Rome", "[Thursday 2026-10-22 01:32 Pacific/Auckland]"),
    ],
)
async def test_the_stamp_uses_the_saved_zone_then_the_clients_then_the_instances(
    start, model, time_machine, saved, header, stamp
):
    time_machine.move_to(datetime(2026, 10, 21, 12, 32, tzinfo=UTC), tick=False)
    alice = (await start(MERCURY_TIME_ZONE="America/New_York")).alice
    if saved:
        await alice.call("PATCH", "/me", {"timeZone": saved})
    await alice.say("hello", headers={"X-Time-Zone": header} if header else {})
    assert model.last_chat == [{"role": "user", "content": f"{stamp}\nhello"}]
    first = (await alice.get("/conversation", id="c"))["messages"][0]
    assert first == {"role": "user", "content": "hello", "timestamp": "2026-10-21T12:32:00.000Z"}


@pytest.mark.parametrize(
    ("saved", "header", "language"),
    [
        (None, "", "de"),
        (None, "it-IT", "it"),
        (None, "en;q=0.3, ja, FR-ca;q=0.8", "fr"),
        (None, "it;q=0, *", "de"),
        (None, ";;;q=,q=nan,it;q=x", "de"),
        ("es", "it", "es"),
        ("ja", "it", "it"),
    ],
)
async def test_the_language_is_the_saved_then_the_clients_then_the_instances(start, saved, header, language):
    alice = (await start(MERCURY_LANGUAGE="de")).alice
    if saved:
        await alice.call("PATCH", "/me", {"language": saved})
    stream = await alice.say("hi", headers={"Accept-Language": header})
    assert stream.response.headers["Content-Language"] == language


async def test_a_language_saved_by_the_model_applies_at_once(alice, model):
    model.script(
        Call("set_preferred_language", language="it"), Call("set_preferred_name", name="Ada"), Fail(401)
    )
    stream = await alice.say("parla italiano")
    assert [data["label"] for data in stream.of("tool")] == ["Saving your language", "Salvo il tuo nome"]
    assert stream.error.startswith("Il fornitore")
    await alice.say("ciao", "another")
    assert "Always answer in Italian." in model.last_system
    assert '"Ada"' in model.last_system


async def test_each_request_extends_the_last_even_across_a_restart(start, model, time_machine):
    alice = (await start()).alice
    await alice.say("one", headers={"X-Time-Zone": "Asia/Tokyo"})
    time_machine.move_to(timedelta(minutes=20))
    await alice.say("two")
    await (await start()).alice.say("three")
    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert after["tools"] == before["tools"]
