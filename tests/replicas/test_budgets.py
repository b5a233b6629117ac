import asyncio

import pytest

from tests.admin.actions import set_budget, usage

CALL, AT_ONCE, ALLOWED = 37, 20, 30


@pytest.mark.parametrize("whose", [{}, {"account": "static:bob"}])
async def test_a_budget_holds_to_within_the_turns_in_flight(replica, whose):
    pair = [await replica(MERCURY_ADMINS="static:alice", MERCURY_EMBEDDING_MODEL="none") for _ in range(2)]
    await pair[0].bob.get("/me")
    await set_budget(pair[0].alice, ALLOWED * CALL, **whose)

    async def until_refused(app):
        answered = 0
        while (final := (await app.bob.say("hi", None)).final) == "ok":
            answered += 1
        assert "has used" in final or "have used" in final
        return answered

    answered = sum(await asyncio.gather(*map(until_refused, pair * (AT_ONCE // 2))))
    assert ALLOWED <= answered < ALLOWED + AT_ONCE
    assert await usage(pair[1].alice, "person", "turns", "tokens") == {
        "static:bob": (answered, answered * CALL)
    }
    await pair[0].mercury.scheduler.fire_due()
    assert ["80%" in text for _, text in await pair[1].alice.transcript("reminders")] == [True]
